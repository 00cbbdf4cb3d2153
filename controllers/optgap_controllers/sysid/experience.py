"""What the learner keeps of its transitions. A row is (state, scaled action, change in the fields, reward)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from optgap import Array
from optgap_controllers.sysid.policy import History

_KEPT_STEPS = 160
_KEPT_ROWS = 200_000
_KEPT_NUMBERS = 15_000_000


@dataclass
class Experience:
    """grams: the sums of products of the rows, so that memory does not grow with the budget. There is one for each
        step, or for a large game one for all.
    rows: (len(kept), paths, row), the rows themselves at the few steps in `kept`, for the reward's fit.
    """

    history: History
    grams: Array
    paths: int
    kept: list[int]
    rows: Array

    @classmethod
    def empty(cls, history: History, most_paths: int, by_step: bool) -> Self:
        steps = history.task.steps
        width = history.size + history.actions + history.fields + 1
        evenly = np.linspace(0, steps - 1, _KEPT_STEPS * 3 // 4)
        near_the_end = steps - np.geomspace(1, steps, _KEPT_STEPS // 4)
        kept = sorted({round(step) for step in (*evenly, *near_the_end)})
        paths = min(most_paths, min(_KEPT_ROWS, _KEPT_NUMBERS // width) // len(kept))
        return cls(
            history, np.zeros((steps if by_step else 1, width, width)), 0, kept, np.zeros((len(kept), paths, width))
        )

    @property
    def inputs(self) -> int:
        """How many of a row's entries are the state and the action."""
        return self.history.size + self.history.actions

    def add(self, step: int, rows: Array) -> None:
        """A step of the batch that follows the `paths` so far."""
        self.grams[step % len(self.grams)] += rows.T @ rows
        place = np.searchsorted(self.kept, step)
        if self.kept[place] == step:
            room = self.rows[place, self.paths : self.paths + len(rows)]
            room[:] = rows[: len(room)]

    def of_shorter_history(self, has_sums: bool, lags: int) -> Self:
        columns = [*self.history.columns(has_sums, lags), *range(self.history.size, self.rows.shape[2])]
        history = History(self.history.task, has_sums, lags)
        grams = self.grams[:, *np.ix_(columns, columns)]
        return replace(self, history=history, grams=grams, rows=self.rows[:, : self.paths].take(columns, axis=2))
