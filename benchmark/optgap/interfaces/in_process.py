"""Tasks and policies in the user's own process, outside any run."""

import copy
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from optgap.contracts.game import Array, Game
from optgap.contracts.observation import Observation, Policy, reset, suits_any_grid
from optgap.contracts.tracks import Grant, allows
from optgap.errors import InputError
from optgap.loading.component import Component
from optgap.plugins import Scenario
from optgap.scoring.building import build
from optgap.scoring.fitting import fit, unsupported
from optgap.simulation.ledger import Ledger, Terms, job_ledger, temporary_ledger
from optgap.simulation.offer import Offer, offer_of
from optgap.simulation.seeding import globals_restored
from optgap.simulation.streams import Streams
from optgap.simulation.task import Task
from optgap.wording import one_line


def built(scenario: Component) -> Scenario:
    """An instance whose game is solved, from the same seed as in a run."""
    instance = scenario.instance()
    with scenario.modules_in_place(), globals_restored():
        try:
            build(instance)
        except InputError as error:
            raise InputError(f"scenario {scenario.name}: {one_line(error)}") from error
    return instance


def new_task(game: Game, terms: Terms, directory: Path | None = None) -> tuple[Task, Ledger]:
    """Inside a job, its steps are charged to that job."""
    ledger = job_ledger()
    streams = Streams(ledger, ledger.terms.seed, "a task of its own") if ledger else None
    ledger = ledger or temporary_ledger(terms)
    directory = directory or Path(tempfile.mkdtemp(dir=ledger.folder))
    return Task(offer_of(game), copy.deepcopy(game), streams or Streams(ledger, terms.seed), directory), ledger


def fitted_again(
    scenario: Component,
    controller: Component,
    name: str,
    seed: int = 0,
    *,
    files: Path | None = None,
    loads: bool = False,
    reach: list[float] | None = None,
) -> Restored:
    """If it `loads`, from its files. Otherwise it learns nothing, and is simply fitted. `reach` is its training's."""
    instance = built(scenario)
    game = offer_of(instance.game)
    task, ledger = new_task(instance.game, Terms(controller.cls.access, seed, 0), files)
    if reach:
        ledger.note_reach(reach)
    with controller.modules_in_place(), globals_restored():
        if loads:
            return Restored(controller.instance().load(task), task, game, name)
        if reason := unsupported(controller.instance(), instance):
            raise InputError(f"{name} is n/a on {scenario.name}: {reason}")
        return Restored(fit(controller.instance(), task, ledger, game), task, game, name)


class Restored:
    """A policy that also takes a plain array or a dict of columns, and starts its memory at the first call."""

    def __init__(self, policy: Policy, task: Task, fitted_on: Offer, name: str) -> None:
        self.policy = policy
        self.task = task
        self.name = name
        self.fitted_on = fitted_on
        self.suits_any_grid = suits_any_grid(policy)
        self._paths = 0

    def reset(self, paths: int) -> None:
        self._paths = paths
        reset(self.policy, paths)

    def __call__(self, obs: Any) -> Array:
        if not isinstance(obs, Observation):
            obs = self._observation(obs)
        if len(obs) != self._paths:
            self.reset(len(obs))
        return self.policy(obs)

    def _observation(self, given: Any) -> Observation:
        fields = self.task.fields
        if hasattr(given, "columns"):  # a DataFrame, such as `optgap.trajectories` gives
            given = {name: given[name].to_numpy() for name in given.columns} if set(fields) <= set(given) else given
        if isinstance(given, Mapping):
            if not given.keys() >= set(fields):
                raise InputError(f"the policy needs the columns {', '.join(fields)}")
            given = np.column_stack(np.broadcast_arrays(*(given[field] for field in fields)))
        obs = self.task.observation(given)
        if not allows(self.task.access, Grant.TRUTH):
            return obs
        return Observation(np.asarray(obs), fields, obs.step, self._state_shown_by(obs))

    def _state_shown_by(self, obs: Observation) -> Array:
        game = self.fitted_on.source
        start = game.start(np.zeros((len(obs), game.noises)))
        if game.hidden or not game.gives("infer") or start.shape[1] != len(game.fields):
            raise InputError(
                f"{self.name} is an oracle, and reads a state that these observations don't show in full; "
                "play it with optgap.trajectories or optgap.evaluate"
            )
        return game.infer(obs.step, start, np.tile(self.fitted_on.actions.idle, (len(obs), 1)), np.asarray(obs)[:, 1:])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "policy" not in vars(self):
            raise AttributeError(name)
        return getattr(self.policy, name)
