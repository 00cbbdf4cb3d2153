"""Questions about one policy, answered in this process.

A policy here is a callable as `fit` returns it, or a controller that needs no training: a spec, class or instance.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from annotated_types import Ge, Le

from optgap import limits
from optgap.boards.board import draw_up
from optgap.boards.currency import folder_rows
from optgap.boards.row import Row
from optgap.contracts.conversion import convert
from optgap.contracts.game import Array
from optgap.contracts.observation import Observation, Policy
from optgap.contracts.options import Count
from optgap.contracts.specs import typed_path
from optgap.contracts.tracks import TRACKS, Grant, allows
from optgap.diagnostics.critic import CriticDiagnosis, CriticTrial
from optgap.diagnostics.explanation import explanation_of
from optgap.diagnostics.policy_map import policy_map
from optgap.diagnostics.trajectories import trajectories_of
from optgap.errors import InputError
from optgap.hashing import digest
from optgap.interfaces.in_process import Restored, built, fitted_again, new_task
from optgap.interfaces.restoring import Restorer
from optgap.interfaces.results import Results
from optgap.loading.component import Component
from optgap.loading.provenance import provenance
from optgap.loading.registry import Registry
from optgap.loading.selection import Selector
from optgap.lq.attribution import can_attribute
from optgap.merging.copying import add_rows
from optgap.planning.suite import Budget, Paths, Split
from optgap.plugins import Controller
from optgap.rendering.policy_picture import require_picture_file, write_picture
from optgap.scoring.referee import referee_of
from optgap.simulation.grids import OnAnotherGrid
from optgap.simulation.ledger import Terms, require_outside_job
from optgap.simulation.offer import offer_of
from optgap.simulation.seeding import globals_restored, seed_globals
from optgap.simulation.task import Task
from optgap.storage.records import RowPlan
from optgap.storage.store import Store, StoredResult, result_name
from optgap.wording import resolve

type _Share = Annotated[float, Ge(0), Le(1)]
type _Seed = Annotated[int, Ge(0)]


def evaluate(
    policy: Any,
    scenario: Any,
    paths: int = 2_000,
    split: str = "test",
    *,
    name: str | None = None,
    access: str | None = None,
    out: str | Path | None = None,
) -> Results:
    """Score a policy that was trained anywhere. Its row is marked `pretrained`.

    Args:
        policy: a function from observations to actions, or the spec of a controller that needs no training.
            A list of them counts as seeds.
        scenario: a spec, a class or an instance.
        paths: how many to score on.
        split: "test", or "tune" while choosing between policies.
        name: the row's; by default the function's.
        access: the track that it is ranked in; by default its controller's, or else "transitions".
        out: a result folder to add the row to. Without it nothing is written.
    """
    paths = convert(paths, Paths, "paths")
    split = convert(split, Split, "split")
    given = list(policy) if isinstance(policy, list | tuple) else [policy]
    if not 1 <= len(given) <= limits.SEEDS:
        raise InputError(f"a list of policies must have from 1 to {limits.SEEDS:,} of them")
    subject = _Subject("optgap.evaluate", scenario)
    players = [subject.player(each, access) for each in given]
    if len({player.controller for player in players}) > 1:
        raise InputError("a list of policies counts as the seeds of one controller; evaluate each controller by itself")
    with globals_restored():
        seed_globals("solve")
        referee = referee_of(subject.game, split, paths)
        results = []
        for seed, player in enumerate(players):
            started = time.perf_counter()
            result = referee.result(subject.game, player.policy, seed, player.is_oracle)
            results.append(replace(result, job_seconds=time.perf_counter() - started, provenance=provenance()))

    label = convert(name or players[0].name, str, "name")
    losses = [each.arrays["path.loss"].tobytes() for each in results]
    plan = RowPlan(
        key=digest([label, subject.scenario.spec, split, *losses]),
        scenario=subject.scenario.name,
        controller=label,
        scenario_spec=subject.scenario.spec,
        controller_spec=players[0].spec or label,
        scenario_options=subject.scenario.options,
        controller_options={},
        sources={},
        access=players[0].access,  # type: ignore[arg-type]
        seeded=len(players) > 1,
        pretrained=True,
        seeds=len(players),
        budget=0,
        paths=paths,
        split=split,
        scenario_about=subject.scenario.about,
        built_in=players[0].is_built_in,
        reference_rule=players[0].reference_rule,
        game_versions=[] if out is None else _versions(subject.scenario),
        started_ns=time.time_ns(),
    )
    names = [Path("jobs", result_name(plan, seed, plan.started_ns)) for seed in range(plan.seeds)]
    rows = [Row(plan, list(map(StoredResult, results, names, strict=True)))]
    folder = None if out is None else typed_path(out).absolute()
    if folder:
        _require_free_name(rows[0], folder)
        rows = add_rows(rows, folder, with_files=False)
    return Results(draw_up(rows), folder, Restorer(policies={plan.key: [player.policy for player in players]}))


def _versions(scenario: Component) -> list[str]:
    with suppress(InputError):  # scoring here needs no class that can be pickled
        return scenario.versions
    return []


def _require_free_name(row: Row, folder: Path) -> None:
    store = Store(folder)
    present = folder_rows(store) if store.has_runs else []
    if any(other.identity == row.identity and not other.plan.was_evaluated for other in present):
        raise InputError(f"{str(folder)!r} has a controller called {row.plan.controller} already; give another name=")


def trajectories(policy: Any, scenario: Any, paths: int = 10, split: str = "tune") -> pd.DataFrame:
    """A policy's paths, with a line for each step.

    Args:
        policy: a function from observations to actions, or the spec of a controller that needs no training.
        scenario: a spec, a class or an instance.
        paths: how many.
        split: "tune" or "test".

    Returns:
        `path`, `step`, every field, the executed `action`, `optimal_action`, `reward`, `regret` and `realised`.
        Several actions are `action_0`, `action_1`, …. What the game can't give is absent.
    """
    paths = convert(paths, Paths, "paths")
    split = convert(split, Split, "split")
    subject = _Subject("optgap.trajectories", scenario)
    numbers = paths * subject.game.steps * (len(subject.game.fields) + 2 * len(subject.game.actions) + 5)
    if numbers > limits.TRAJECTORY_NUMBERS:
        raise InputError(
            f"that table has {numbers:,} cells; the limit is {limits.TRAJECTORY_NUMBERS:,}, so use fewer paths"
        )
    player = subject.player(policy)
    with globals_restored():
        return trajectories_of(subject.game, player.policy, split, paths, player.is_oracle)


def explain(
    policy: Any,
    scenario: Any,
    paths: int = 2_000,
    split: str = "tune",
    *,
    times: Sequence[float] = (0.1, 0.5, 0.9),
    plot: str | Path | None = None,
) -> pd.DataFrame:
    """Where a policy goes wrong, and what that costs. The game is linear-quadratic, or has one or two fields.

    Args:
        policy: a function from observations to actions, or the spec of a controller that needs no training.
        scenario: a spec, a class or an instance.
        paths: how many to study it on.
        split: "tune" or "test".
        times: the shares of the horizon at which to show gains.
        plot: for a game of one or two fields, a .png, .svg or .pdf file in which to draw the policy beside the optimal.

    Returns:
        Lines with their `regret_share`, which sums to 1, and their `regret`. A linear-quadratic game has one for each
        state and for `other`: `gain@0.5` is the policy's slope in that state at that time, and `optimal_gain@0.5` the
        best one. Another game has one for each cell of its fields that is visited, with the mean `action` and
        `optimal_action` there, and how often each makes no trade. In a game of choices it has the most usual
        `choice` and `optimal_choice`, and the share of each choice.
    """
    paths = convert(paths, Paths, "paths")
    split = convert(split, Split, "split")
    times = convert(list(times) if hasattr(times, "tolist") else times, list[_Share], "times")
    if plot is not None:
        require_picture_file(typed_path(plot))
    subject = _Subject("optgap.explain", scenario)
    player = subject.player(policy)
    with globals_restored():
        is_linear = can_attribute(subject.game.source)
        if plot is not None or not is_linear:
            table = policy_map(subject.game, player.policy, split, paths, player.is_oracle)
        if plot is not None:
            write_picture(table, typed_path(plot))
        return (
            explanation_of(subject.game, player.policy, split, paths, times, player.is_oracle) if is_linear else table
        )


def diagnose_critic(
    scenario: Any,
    policy: Policy,
    critic: Callable[[Observation], Array],
    *,
    times: Sequence[float] = (0.25, 0.5, 0.75),
    offsets: Sequence[float] = (-0.5, -0.25, 0.0, 0.25, 0.5),
    states: int = 12,
    rollouts: int = 32,
    seed: int = 0,
) -> CriticDiagnosis:
    """Does a critic rank the states that a policy visits, and the actions near the policy's, as returns do?

    Args:
        scenario: a spec, a class or an instance.
        policy: a function from observations to actions, without memory.
        critic: one from observations to the undiscounted rewards to come, without memory.
        times: the shares of the horizon at which to look.
        offsets: how far to move the first action, in action scales. All offsets meet the same noise. In a game of
            choices, each choice is tried instead.
        states: how many to visit at each time.
        rollouts: how many returns to average for each state and offset.
        seed: of the noise.
    """
    trial = CriticTrial(_Subject("optgap.diagnose_critic", scenario).game, policy, critic, convert(seed, _Seed, "seed"))
    return trial.diagnosis(times, offsets, convert(states, Count, "states"), convert(rollouts, Count, "rollouts"))


def make_task(scenario: Any, *, access: str = "transitions", seed: int = 0, budget: float = 4_000_000) -> Task:
    """The task that a controller would be handed, for training outside a run or trying `fit` under a debugger.

    Args:
        scenario: a spec, a class or an instance.
        access: the track.
        seed: of the training noise.
        budget: the training steps allowed.
    """
    terms = Terms(resolve("access", access, TRACKS), convert(seed, _Seed, "seed"), convert(budget, Budget, "budget"))
    return new_task(built(Selector(Registry()).select_one("scenario", scenario)).game, terms)[0]


@dataclass(frozen=True)
class _Player:
    policy: Policy
    name: str
    access: str
    controller: str | None = None
    spec: str = ""
    is_built_in: bool = False
    reference_rule: str = ""

    @property
    def is_oracle(self) -> bool:
        return allows(self.access, Grant.TRUTH)


class _Subject:
    """The game that a question is about."""

    def __init__(self, question: str, scenario: Any) -> None:
        require_outside_job(question)
        if callable(scenario) and not isinstance(scenario, type):
            raise InputError(f"{question} takes a scenario there, not a function")
        self._selector = Selector(Registry())
        self.scenario: Component = self._selector.select_one("scenario", scenario)
        self.game = offer_of(built(self.scenario).game)

    def player(self, policy: Any, access: str | None = None) -> _Player:
        if isinstance(policy, str | type | Controller):
            controller = self._selector.select_one("controller", policy)
            if controller.cls.seeded and not controller.cls.pretrained:
                raise InputError(
                    f"{controller.name} needs training; run it with optgap.run, and pass results.policy(...)"
                )
            player = self.player(fitted_again(self.scenario, controller, controller.name), access)
            return replace(
                player,
                spec=controller.spec,
                is_built_in=controller.is_built_in,
                reference_rule=controller.reference_rule,
            )
        if not callable(policy):
            raise InputError(f"a policy must be a function of observations, or a controller's spec, not {policy!r:.60}")
        if not isinstance(policy, Restored):
            name = getattr(policy, "__name__", "<lambda>").replace("<lambda>", "policy")
            return _Player(policy, name, resolve("access", access or "transitions", TRACKS))
        fitted_on = policy.fitted_on
        if fitted_on.fields != self.game.fields or fitted_on.actions.outline() != self.game.actions.outline():
            raise InputError(f"{policy.name} was fitted on other fields or actions than {self.scenario.name} has")
        player = _Player(policy, policy.name, resolve("access", access or policy.task.access, TRACKS), policy.name)
        if fitted_on.steps == self.game.steps:
            return player
        with globals_restored():
            return replace(player, policy=OnAnotherGrid(policy, fitted_on, self.game.steps, player.is_oracle))
