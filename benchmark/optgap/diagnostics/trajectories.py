"""A policy's paths, step by step, as a table."""

from collections import defaultdict

import numpy as np
import pandas as pd

from optgap.contracts.game import Array, Game
from optgap.contracts.observation import Policy
from optgap.simulation.rollout import Transition, score
from optgap.simulation.sample import plain_sample


def trajectories_of(game: Game, policy: Policy, split: str, paths: int, oracle: bool) -> pd.DataFrame:
    recorder = _Recorder(game)
    score(game, policy, plain_sample(split, paths), oracle=oracle, watchers=[recorder])
    columns = {name: np.concatenate(parts) for name, parts in recorder.columns.items()}
    order = np.lexsort([columns["step"], columns["path"]])
    return pd.DataFrame({name: column[order] for name, column in columns.items()})


class _Recorder:
    def __init__(self, game: Game) -> None:
        self.steps = range(game.steps)
        self.columns: dict[str, list[Array]] = defaultdict(list)
        self._game = game
        self._observation = game.quickest("observation")
        self._gives_optimal = game.gives("optimal")
        self._bounds = game.bounds

    def see(self, transition: Transition) -> None:
        game = self._game
        batch = transition.batch
        step = transition.step
        state = transition.state
        _, reward, *realised = game.step(step, state, transition.action, transition.noise)
        index = {"path": np.arange(batch.first, batch.first + batch.size), "step": np.full(batch.size, step)}
        outcome = by_action("action", transition.action.T)
        if self._gives_optimal:
            outcome |= by_action("optimal_action", np.clip(game.optimal(step, state), *self._bounds).T)
        outcome["reward"] = reward
        if game.optimum is not None:
            outcome["regret"] = transition.loss
        if realised:
            outcome["realised"] = realised[0]
        fields = {
            f"field.{name}" if name in index or name in outcome else name: column
            for name, column in zip(("time", *game.fields), self._observation(step, state).T, strict=True)
        }
        for name, column in (index | fields | outcome).items():
            self.columns[name].append(column.copy())  # a view would keep the whole step's arrays alive


def by_action(name: str, rows: Array) -> dict[str, Array]:
    """A column for each action: `name` alone for one, and `name_0`, `name_1`, … for several."""
    return {name: rows[0]} if len(rows) == 1 else {f"{name}_{action}": row for action, row in enumerate(rows)}
