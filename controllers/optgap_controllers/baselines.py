"""The controllers that learn nothing."""

from typing import ClassVar

import numpy as np

import optgap
from optgap import Array
from optgap_controllers.tracking import StateTracker, missing


class Unlearned(optgap.Controller):
    seeded = False

    def load(self, task: optgap.Task) -> optgap.Policy:
        return self.fit(task)


class Idle(Unlearned):
    """Always the action nearest to zero."""

    name = reference_rule = "idle"

    def fit(self, task: optgap.Task) -> optgap.Policy:
        return task.idle


class Heuristic(Unlearned):
    """The game's rule of thumb, from its observations alone. A learner ought to beat it."""

    name = reference_rule = "heuristic"
    access = "nominal"

    def unsupported(self, scenario: optgap.Scenario) -> str | None:
        return missing(scenario.game.model, "heuristic")

    def fit(self, task: optgap.Task) -> optgap.Policy:
        rule = task.model.heuristic
        return lambda obs: rule(obs.step, np.asarray(obs)[:, 1:])


class Analytic(Unlearned):
    """The game's published policy, given the true model and the hidden state."""

    name = reference_rule = "analytic"
    access = "oracle"
    rule: ClassVar[str] = "analytic"

    def unsupported(self, scenario: optgap.Scenario) -> str | None:
        return missing(scenario.game, self.rule)

    def fit(self, task: optgap.Task) -> optgap.Policy:
        rule = getattr(task.true_model, self.rule)
        return lambda obs: rule(obs.step, obs.state)


class Optimal(Analytic):
    """The best action on the time grid if there were no action limit, given the true model and the hidden state."""

    name = reference_rule = "optimal"
    rule = "optimal"


class CertaintyEquivalent(Unlearned):
    """The nominal analytic policy, applied to the filter's estimate of the state."""

    name = "certainty-equivalent"
    access = "nominal"

    def unsupported(self, scenario: optgap.Scenario) -> str | None:
        return missing(scenario.game.model, "analytic", "infer")

    def fit(self, task: optgap.Task) -> optgap.Policy:
        return _FilteredRule(task.model)


class Frozen(CertaintyEquivalent):
    """The nominal analytic policy, kept as it is when the true model differs."""

    name = "frozen"

    def unsupported(self, scenario: optgap.Scenario) -> str | None:
        if scenario.game.model.hidden:
            return "it needs the whole state, and part is hidden; certainty-equivalent estimates it"
        return super().unsupported(scenario)


class _FilteredRule:
    def __init__(self, model: optgap.Game) -> None:
        self.model = model
        self.tracker = StateTracker(model)
        self.suits_any_grid = not model.hidden

    def reset(self, paths: int) -> None:
        self.tracker.reset(paths)

    def __call__(self, obs: optgap.Observation) -> Array:
        action = self.model.analytic(obs.step, self.tracker.observe(obs.step, np.asarray(obs)))
        self.tracker.record_action(action)
        return action
