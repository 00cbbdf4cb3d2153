"""The name and options of soft actor-critic."""

from typing import Annotated

from annotated_types import Ge, Gt, Le

import optgap
from optgap import Positive
from optgap_controllers.options import Buffer, Envs, Hidden, LearningRate, Minibatch, Share, Steps, Updates, Validations
from optgap_controllers.sac.settings import Settings
from optgap_controllers.tracking import needs_real_actions

_SECONDS_AN_UPDATE = 2e-3


class SAC(optgap.Controller):
    """Tianshou's soft actor-critic with 2 × 64 ReLU networks."""

    name = "sac"
    training_modules = ("optgap_controllers.sac.trainer",)

    hidden: Hidden = 64
    reach: Annotated[
        Positive | None, "the action scales that it spans either side of idling; none takes the task's"
    ] = 4.0
    envs: Envs = 128
    updates: Updates = 1
    minibatch: Minibatch = 256
    buffer: Buffer = 100_000
    learning_rate: LearningRate = 3e-3
    gamma: Annotated[Share, "the discount of a step, in training"] = 1.0
    n_step: Steps = 3
    reward_scale: Annotated[Positive, "the mean size to which the first, random rewards are scaled"] = 0.03
    tau: Annotated[float, Gt(0), Le(1), "the share by which the target critics follow at each update"] = 0.02
    temperature: Annotated[Positive, "the entropy's weight at the start, beside the scaled rewards"] = 0.02
    target_entropy: Annotated[float, Ge(-10), Le(0.6), "for each action, in nats; the temperature adapts to it"] = 0.0
    validations: Validations = None

    def unsupported(self, scenario: optgap.Scenario) -> str | None:
        return needs_real_actions(scenario.game)

    def fit(self, task: optgap.Task) -> optgap.Policy:
        from optgap_controllers.sac.trainer import train

        return train(Settings.of(self), task)

    def load(self, task: optgap.Task) -> optgap.Policy:
        from optgap_controllers.sac.networks import restored_policy

        return restored_policy(self.hidden, self.reach, task)

    def expected_seconds(self, budget: int) -> float:
        return 1 + budget / self.envs * self.updates * _SECONDS_AN_UPDATE
