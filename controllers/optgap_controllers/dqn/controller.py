"""The name and options of deep Q-learning."""

from typing import Annotated

from annotated_types import Ge, Gt, Le

import optgap
from optgap import Count, Positive
from optgap_controllers.dqn.settings import Settings
from optgap_controllers.options import Buffer, Envs, Hidden, LearningRate, Minibatch, Share, Steps, Updates, Validations

_SECONDS_AN_UPDATE = 5e-4

type _Chance = Annotated[float, Gt(0), Le(1)]


class DQN(optgap.Controller):
    """Tianshou's DQN with a 2 × 64 tanh network: double, dueling, and with n-step returns."""

    name = "dqn"
    training_modules = ("optgap_controllers.dqn.trainer",)

    levels: Annotated[
        Annotated[int, Ge(2), Le(1000)] | None, "cuts one continuous action into this many choices, with the idle one"
    ] = None
    hidden: Hidden = 64
    double: Annotated[bool, "the network picks the next action, and the target network values it"] = True
    dueling: Annotated[bool, "the network gives the state's value and each choice's advantage apart"] = True
    n_step: Steps = 1
    huber: Annotated[Positive | None, "the scaled error past which the loss is linear; none keeps it squared"] = 5.0
    envs: Envs = 64
    updates: Updates = 1
    minibatch: Minibatch = 256
    buffer: Buffer = 1_000_000
    learning_rate: LearningRate = 2e-3
    gamma: Annotated[Share, "the discount of a step, in training"] = 1.0
    target_updates: Annotated[Count, "the gradient steps between copies to the target network"] = 50
    exploration: Annotated[_Chance, "ε, the chance of a random choice, in the first environment"] = 0.3
    least_exploration: Annotated[_Chance, "ε in the last environment; the others lie between, geometrically"] = 0.003
    reward_scale: Annotated[Positive, "multiplies the reward, after the trainer has scaled it to the network"] = 1.0
    validations: Validations = None

    def unsupported(self, scenario: optgap.Scenario) -> str | None:
        if scenario.game.choices:
            return None
        if (actions := len(scenario.game.bounds[0])) > 1:
            return f"it chooses among the levels of one action, and the game has {actions}"
        return None if self.levels else "the game's action is continuous; cut it into choices, as in dqn:levels=9"

    def fit(self, task: optgap.Task) -> optgap.Policy:
        from optgap_controllers.dqn.trainer import train

        return train(Settings.of(self), task)

    def load(self, task: optgap.Task) -> optgap.Policy:
        from optgap_controllers.dqn.policy import restored_policy

        return restored_policy(Settings.of(self), task)

    def expected_seconds(self, budget: int) -> float:
        return 1 + budget / self.envs * self.updates * _SECONDS_AN_UPDATE
