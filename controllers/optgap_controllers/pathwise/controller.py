"""The name and options of the learner on the simulator track."""

from typing import Annotated

from annotated_types import Ge, Le

import optgap
from optgap_controllers.options import Hidden, LearningRate, Validations
from optgap_controllers.pathwise.settings import Settings

_SECONDS_A_STEP = 1.5e-3  # of a whole batch


class Pathwise(optgap.Controller):
    """A correction to the nominal analytic policy, trained by gradients through the true game."""

    name = "pathwise"
    access = "simulator"
    training_modules = ("optgap_controllers.pathwise.trainer",)

    hidden: Hidden = 32
    episodes: Annotated[int, Ge(2), Le(4096), "the most in one gradient step; a small budget takes fewer"] = 256
    learning_rate: LearningRate = 0.02
    validations: Validations = None

    def fit(self, task: optgap.Task) -> optgap.Policy:
        from optgap_controllers.pathwise.trainer import train

        return train(Settings.of(self), task)

    def load(self, task: optgap.Task) -> optgap.Policy:
        from optgap_controllers.pathwise.policy import restored_policy

        return restored_policy(self.hidden, task)

    def expected_seconds(self, budget: int) -> float:
        return 1 + min(budget / 16, 1e5 + budget / self.episodes) * _SECONDS_A_STEP
