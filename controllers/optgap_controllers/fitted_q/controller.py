"""The name and options of fitted Q-iteration."""

from typing import Annotated

from annotated_types import Le

import optgap
from optgap import Count, Positive
from optgap_controllers.tracking import needs_real_actions

_MOST_VARIABLES = 24


class FittedQ(optgap.Controller):
    """Fits quadratic action values to its own transitions, backward in time, with no model of the dynamics."""

    name = "fitted-q"
    training_modules = ("optgap_controllers.fitted_q.trainer",)

    rounds: Annotated[Count, Le(100), "each explores around the best policy so far, and fits again"] = 8
    exploration: Annotated[Positive, "the size of the jumps that are added to the action, in action scales"] = 2.0
    window: Annotated[Positive, "steps are pooled over this share of the time to go"] = 0.7

    def unsupported(self, scenario: optgap.Scenario) -> str | None:
        count = len(scenario.game.fields) + len(scenario.game.bounds[0])
        if count > _MOST_VARIABLES:
            return f"it fits all products of fields and actions, so it takes {_MOST_VARIABLES} of them, not {count}"
        return needs_real_actions(scenario.game)

    def fit(self, task: optgap.Task) -> optgap.Policy:
        from optgap_controllers.fitted_q.trainer import train

        return train(task, self.rounds, self.exploration, self.window)

    def load(self, task: optgap.Task) -> optgap.Policy:
        from optgap_controllers.fitted_q.policy import restored_policy

        return restored_policy(task)

    def expected_seconds(self, budget: int) -> float:
        return 2 + budget * 1.5e-6
