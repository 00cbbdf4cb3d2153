"""Trials of a controller. Each replays recorded observations, so that only the thing in question differs."""

import io
import random
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from optgap.choices import Parcel
from optgap.errors import InputError
from optgap.game import Array
from optgap.job import enter, fit, wandering
from optgap.observation import Observation, Policy, as_actions
from optgap.rollout import score
from optgap.seeding import seed_globals
from optgap.task import Task
from optgap.trials.findings import Finding, run_trials, same

_BUDGET, _PATHS = 2_000, 7


def try_controller(scratch: Path, core: str, parcel: Parcel, games: dict[str, Parcel]) -> tuple[str, list[Finding]]:
    """The findings on the first game that the controller supports and whose fields it knows."""
    enter(scratch, core, parcel, *games.values())
    attempts: list[tuple[str, list[Finding]]] = []
    for name, game in games.items():
        scenario = game.open()
        if reason := parcel.open().unsupported(scenario):
            attempts.append((f" on {name}", [("it supports a game to try it on", f"{reason}; name one with -s")]))
            continue
        trial = _Trial(parcel, scenario.game, scratch)
        findings = run_trials(
            {
                "fit returns a policy, within its budget and its access track": trial.fits,
                "actions are finite, and have the right shape for any number of paths": trial.acts,
                "the same seed gives the same policy": trial.repeats,
                "the rows of a batch don't affect each other": trial.keeps_rows_apart,
                "no memory survives reset": trial.forgets,
                "seeds matter if, and only if, it is seeded": trial.minds_seeds,
            }
        )
        attempts.append((f" on {name}", findings))
        if "unknown field" not in (findings[-1][1] or ""):
            return attempts[-1]
    return attempts[0]


class _Trial:
    def __init__(self, parcel: Parcel, game: Any, scratch: Path) -> None:
        self.parcel, self.game, self.scratch, self.controller = parcel, game, scratch, parcel.open()
        self.oracle = self.controller.access == "oracle"
        self.budget = max(_BUDGET, 40 * game.steps)
        self.seen: list[tuple[Array, Array]] = []

        def record(obs: Observation) -> Array:
            self.seen.append((np.array(obs), obs.state))
            return wandering(game)(obs)

        score(game, record, "probe", 2 * _PATHS, oracle=True)
        self.ours, self.others = np.arange(2 * _PATHS).reshape(2, -1)

    def fitted(self, seed: int = 0) -> Policy:
        self.task = Task(self.game, self.controller.access, seed, self.budget, Path(tempfile.mkdtemp(dir=self.scratch)))
        return fit(self.parcel.open(), self.task)

    def replay(self, policy: Any, paths: Array, seed: int = 0) -> Array:
        """The (steps, paths, actions) that the policy gives on these recorded paths."""
        seed_globals("check", seed)
        if hasattr(policy, "reset"):
            policy.reset(len(paths))
        actions = []
        for step, (matrix, state) in enumerate(self.seen):
            obs = Observation(matrix[paths], self.task.fields, step, state[paths] if self.oracle else None)
            actions.append(as_actions(policy(obs), len(paths), len(self.task.action_scale)).copy())
        return np.array(actions)

    def fits(self) -> None:
        self.policy = self.fitted()
        if self.controller.seeded and self.task.remaining == self.budget:  # its first batch may not have fitted in
            self.budget *= 25
            self.policy = self.fitted()
        self.curve = self.task._curve

    def acts(self) -> str | None:
        self.first = self.replay(self.policy, self.ours)
        self.second = self.replay(self.policy, self.ours)
        for paths in (_PATHS, 1):
            try:
                score(self.game, self.policy, "probe", paths, oracle=self.oracle)
            except Exception as error:
                if paths == 1:
                    raise InputError(
                        f"on a batch of 1 after one of {_PATHS}: {error}. A policy must take any number of "
                        "paths; give it a reset(paths) method that sizes and clears its memory"
                    ) from error
                raise
        return None

    def repeats(self) -> None:
        if not same(self.first, self.replay(self.fitted(), self.ours)):
            raise InputError("two fits with one seed differ; seed every generator that you make with task.seed")

    def keeps_rows_apart(self) -> str | None:
        policy, mixed = self.fitted(), np.where(self.ours % 2, self.others, self.ours)
        kept = self.replay(policy, mixed)[:, ::2]
        self.after_others = self.replay(policy, self.ours)
        if same(self.first[:, ::2], kept):
            return None
        return "a path's action changed with the other paths; use no mean, norm or dropout across the batch"

    def forgets(self) -> str | None:
        # A generator of the policy's own moves on between episodes, which does no harm.
        expected = self.second if _holds_generator(self.policy) else self.first
        if same(expected, self.second) and same(expected, self.after_others):
            return None
        return "an episode depends on the one before; clear all memory in a reset(paths) method of the policy"

    def minds_seeds(self) -> str | None:
        differs = not same(self.first, self.replay(self.fitted(1), self.ours, 1))
        if self.controller.seeded and not differs and self.curve == self.task._curve:
            return "seeds 0 and 1 give the same policy; use task.seed, or set seeded = False if nothing is random"
        if differs and not self.controller.seeded:
            return "seeds 0 and 1 give different actions, but only one would be run; set seeded = True"
        return None


def _holds_generator(policy: Policy) -> bool:
    found = []

    class Finder(cloudpickle.Pickler):
        def reducer_override(self, item: Any) -> Any:
            if isinstance(item, np.random.Generator | np.random.RandomState | random.Random) or (
                type(item).__name__ == "Generator" and type(item).__module__.startswith("torch")
            ):
                found.append(item)
            return super().reducer_override(item)

    with suppress(Exception):  # what can't be pickled was still searched up to there
        Finder(io.BytesIO()).dump(policy)
    return bool(found)
