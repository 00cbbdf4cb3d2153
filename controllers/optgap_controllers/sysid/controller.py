"""The name and options of the model-based learner."""

from typing import Annotated

from annotated_types import Ge, Le

import optgap
from optgap_controllers.tracking import needs_real_actions

_MOST_VARIABLES = 100


class SysidLQR(optgap.Controller):
    """Fits a linear-quadratic model to its own transitions, and solves it."""

    name = "sysid-lqr"
    training_modules = ("optgap_controllers.sysid.identify",)
    degree: Annotated[int, Ge(0), Le(40), "the most that a coefficient may have, as a Chebyshev series in time"] = 15

    def unsupported(self, scenario: optgap.Scenario) -> str | None:
        count = len(scenario.game.fields) + len(scenario.game.bounds[0])
        if count > _MOST_VARIABLES:
            return f"it fits all products of fields and actions, so it takes {_MOST_VARIABLES} of them, not {count}"
        return needs_real_actions(scenario.game)

    def fit(self, task: optgap.Task) -> optgap.Policy:
        from optgap_controllers.sysid.identify import identify

        policy = identify(task, self.degree)
        policy.save(task.directory)
        return policy

    def load(self, task: optgap.Task) -> optgap.Policy:
        from optgap_controllers.sysid.policy import LinearPolicy

        return LinearPolicy.load(task)

    def expected_seconds(self, budget: int) -> float:
        return 1 + budget * 5e-7
