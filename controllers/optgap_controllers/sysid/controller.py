"""The name and options of the model-based learner."""

from __future__ import annotations

from typing import Annotated

from annotated_types import Ge, Le

import optgap

_MOST_VARIABLES = 16
_FILE = "weights.safetensors"


class SysidLQR(optgap.Controller):
    """Fits a linear-quadratic model to its own transitions, and solves it."""

    name = "sysid-lqr"
    degree: Annotated[int, Ge(0), Le(40)] = 15

    def unsupported(self, scenario: optgap.Scenario) -> str | None:
        if (count := len(scenario.game.fields) + len(scenario.game.bounds[0])) > _MOST_VARIABLES:
            return f"it fits all products of fields and actions, so it takes {_MOST_VARIABLES} of them, not {count}"
        return None

    def fit(self, task: optgap.Task) -> optgap.Policy:
        from safetensors.numpy import save_file

        from optgap_controllers.sysid.identify import identify

        save_file({"gain": identify(task, self.degree)}, task.directory / _FILE)
        task.log(validation=task.validate(self.load(task)))
        return self.load(task)

    def load(self, task: optgap.Task) -> optgap.Policy:
        from safetensors.numpy import load_file

        from optgap_controllers.sysid.policy import LinearPolicy

        return LinearPolicy(task, load_file(task.directory / _FILE)["gain"])

    def expected_seconds(self, budget: int) -> float:
        return 2 + budget * 1e-6
