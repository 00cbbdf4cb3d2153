"""Fitting a controller, and what its ledger then says of the fit."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from optgap.contracts.game import Array, lacks_gradient
from optgap.contracts.observation import Policy
from optgap.contracts.utility import certainty_equivalent
from optgap.errors import PolicyError
from optgap.plugins import Controller, Scenario
from optgap.simulation.ledger import TRAINING, VALIDATE, VALIDATION_ENV, Ledger
from optgap.simulation.offer import Offer
from optgap.simulation.scaling import UNKNOWN_REACH
from optgap.simulation.seeding import seed_globals
from optgap.simulation.task import Task
from optgap.storage.records import Result


def unsupported(controller: Controller, scenario: Scenario) -> str | None:
    """The reason for an n/a row, if there is one."""
    if controller.access == "simulator" and (reason := lacks_gradient(scenario.game)):
        return reason
    reason = controller.unsupported(scenario)
    return str(reason) if reason else None


def fit(controller: Controller, task: Task, ledger: Ledger, game: Offer) -> Policy:
    seed_globals("fit", ledger.terms.seed)
    policy = controller.fit(task)
    require_allowances(ledger, game)
    if not callable(policy):
        raise PolicyError(f"fit must return a policy that can be called on observations, not {policy!r:.60}")
    return policy


def require_allowances(ledger: Ledger, game: Offer) -> None:
    """An overrun fails the job even if the controller caught the error, or a child process of its met it."""
    ledger.require_budget()
    ledger.require_validation(game.steps)


def with_ledger(result: Result, ledger: Ledger) -> Result:
    curves = curves_in(ledger)
    remarks = [note["text"] for note in ledger.notes("remark")]
    if any(ledger.notes("unknown_reach")) and not ledger.reaches():
        remarks.append(UNKNOWN_REACH)
    return replace(
        result,
        transitions=ledger.total(TRAINING),
        validation_transitions=ledger.total(VALIDATE) + ledger.total(VALIDATION_ENV),
        reported={note["name"]: note["value"] for note in ledger.notes("figure")},
        remarks=list(dict.fromkeys(remarks)) + result.remarks,
        reach=next(iter(ledger.reaches()), None),
        curve_names=list(curves),
        arrays=result.arrays | {f"curve.{place}": points for place, points in enumerate(curves.values())},
    )


def curves_in(ledger: Ledger) -> dict[str, Array]:
    """What the learner logged, and the exact `regret` at each point: of its best round, or over its episodes."""
    regrets: dict[int, float] = {}
    for kind, summary in (("episode_regret", _over_episodes), ("round_regret", _of_best_round)):
        notes = defaultdict(list)
        for note in ledger.notes(kind):
            notes[note["transitions"]].append(note)
        regrets |= {transitions: summary(each) for transitions, each in notes.items()}
    curves = defaultdict(list)
    for note in ledger.notes("curve"):
        name = "logged_regret" if note["name"] == "regret" else note["name"]
        curves[name].append((note["transitions"], note["value"]))
    for point in sorted(regrets.items()):
        curves["regret"].append(point)
    return {name: np.array(points, float) for name, points in curves.items()}


def _over_episodes(notes: list[dict[str, Any]]) -> float:
    payoffs = -np.array([note["value"] for note in notes])
    return -float(certainty_equivalent(payoffs, np.full(len(notes), 1 / len(notes)), notes[0]["risk_aversion"]))


def _of_best_round(notes: list[dict[str, Any]]) -> float:
    return min(note["value"] for note in notes)
