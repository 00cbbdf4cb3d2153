"""Trials of a controller. Each replays recorded observations, so that only the thing in question differs."""

import copy
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from optgap.contracts.game import Array
from optgap.contracts.observation import Observation, Policy, as_actions, reset
from optgap.contracts.tracks import Grant, allows
from optgap.diagnostics.trials.findings import Finding, run_trials
from optgap.errors import InputError
from optgap.loading.transport import Parcel
from optgap.plugins import Controller
from optgap.running.inside.entering import entered
from optgap.running.inside.messages import Origin
from optgap.scoring.building import build
from optgap.scoring.fitting import fit, unsupported
from optgap.simulation.ledger import Terms, start_job_ledger
from optgap.simulation.offer import Offer, offer_of
from optgap.simulation.openings import carries_over, same
from optgap.simulation.policies import wandering
from optgap.simulation.rollout import score
from optgap.simulation.sample import plain_sample
from optgap.simulation.seeding import seed_globals
from optgap.simulation.streams import Streams
from optgap.simulation.task import Task

_LEAST_BUDGET = 2_000
_EPISODES = 40
_LARGER_BUDGET = 25  # times
_PATHS = 7
_OURS = np.arange(_PATHS)
_HALF_OTHERS = np.where(_OURS % 2, _OURS + _PATHS, _OURS)


def try_controller(
    scratch: Path, origin: Origin, parcel: Parcel, games: dict[str, Parcel]
) -> tuple[str, list[Finding]]:
    """The findings on the first game that the controller supports and whose fields it knows."""
    attempts: list[tuple[str, list[Finding]]] = []
    with entered(scratch, origin, [parcel, *games.values()]):
        for name, game in games.items():
            scenario = game.open(scratch)
            if reason := unsupported(parcel.open(scratch), scenario):
                attempts.append((f" on {name}", [("it supports a game to try it on", f"{reason}; name one with -s")]))
                continue
            findings = _Trial(lambda: parcel.open(scratch), offer_of(build(scenario)), scratch).findings()
            attempts.append((f" on {name}", findings))
            if "unknown field" not in (findings[-1][1] or ""):
                return attempts[-1]
    return attempts[0]


class _Trial:
    def __init__(self, new_controller: Callable[[], Controller], game: Offer, scratch: Path) -> None:
        self.new_controller = new_controller
        self.game = game
        self.scratch = scratch
        self.controller = new_controller()
        self.oracle = allows(self.controller.access, Grant.TRUTH)
        self.budget = max(_LEAST_BUDGET, _EPISODES * game.steps)
        self.recording: list[tuple[Array, Array]] = []

        def record(obs: Observation) -> Array:
            self.recording.append((np.array(obs), obs.state))
            return wandering(game)(obs)

        score(game, record, plain_sample("probe", 2 * _PATHS), oracle=True)

    def findings(self) -> list[Finding]:
        return run_trials(
            {
                "fit returns a policy, within its budget and its access track": self.fits,
                "actions are finite, and have the right shape for any number of paths": self.acts,
                "the same seed gives the same policy": self.repeats,
                "the rows of a batch don't affect each other": self.keeps_rows_apart,
                "no memory survives reset": self.forgets,
                "seeds matter if, and only if, it is seeded": self.minds_seeds,
            }
        )

    def fitted(self, seed: int = 0) -> Policy:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        self.ledger = start_job_ledger(folder / "ledger", Terms(self.controller.access, seed, self.budget))
        self.task = Task(self.game, copy.deepcopy(self.game.source), Streams(self.ledger, seed), folder)
        return fit(self.new_controller(), self.task, self.ledger, self.game)

    def replay(self, policy: Policy, paths: Array = _OURS, seed: int = 0) -> Array:
        """The (steps, paths, actions) that the policy gives on these recorded paths."""
        seed_globals("check", seed)
        reset(policy, len(paths))
        actions = []
        for step, (matrix, state) in enumerate(self.recording):
            obs = Observation(matrix[paths], self.game.fields, step, state[paths] if self.oracle else None)
            actions.append(as_actions(policy(obs), len(paths), len(self.game.actions)).copy())
        return np.array(actions)

    def fits(self) -> None:
        self.policy = self.fitted()
        if self.controller.seeded and self.task.remaining == self.budget:  # its first batch may not have fitted in
            self.budget *= _LARGER_BUDGET
            self.policy = self.fitted()
        self.curves = list(self.ledger.notes("curve"))

    def acts(self) -> None:
        self.first = self.replay(self.policy)
        self.second = self.replay(self.policy)
        score(self.game, self.policy, plain_sample("probe", _PATHS), oracle=self.oracle)
        try:
            score(self.game, self.policy, plain_sample("probe", 1), oracle=self.oracle)
        except Exception as error:
            raise InputError(
                f"on a batch of 1 after one of {_PATHS}: {error}. A policy must take any number of paths; "
                "give it a reset(paths) method that sizes and clears its memory"
            ) from error

    def repeats(self) -> None:
        if not same(self.first, self.replay(self.fitted())):
            raise InputError("two fits with one seed differ; seed every generator that you make with task.seed")

    def keeps_rows_apart(self) -> str | None:
        policy = self.fitted()
        beside_others = self.replay(policy, _HALF_OTHERS)
        self.after_others = self.replay(policy)
        if same(self.first[:, ::2], beside_others[:, ::2]):
            return None
        return "a path's action changed with the other paths; use no mean, norm or dropout across the batch"

    def forgets(self) -> str | None:
        """A generator of the policy's own has moved on equally far in both fits, so only a memory tells them apart."""
        if same(self.second, self.after_others) and not carries_over(self.first, lambda: self.replay(self.policy)):
            return None
        return "an episode depends on the one before; clear all memory in a reset(paths) method of the policy"

    def minds_seeds(self) -> str | None:
        differs = not same(self.first, self.replay(self.fitted(seed=1), seed=1))
        if self.controller.seeded and not differs and self.curves == list(self.ledger.notes("curve")):
            return "seeds 0 and 1 give the same policy; use task.seed, or set seeded = False if nothing is random"
        if differs and not self.controller.seeded:
            return "seeds 0 and 1 give different actions, but only one would be run; set seeded = True"
        return None
