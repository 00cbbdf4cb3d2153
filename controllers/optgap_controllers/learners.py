"""The learners' names and options. Every PPO variant is one trainer with other choices."""

from __future__ import annotations

from typing import Annotated, ClassVar, Literal

import numpy as np
from annotated_types import Ge, Le

import optgap
from optgap import Count, NonNegative, Positive
from optgap_controllers.tracking import missing

Share = Annotated[float, Ge(0), Le(1)]
_LARGEST_ROLLOUT, _MOST_STATES = 2**21, 64


class Neural(optgap.Controller):
    """What PPO and supervised actors share. docs/controllers.md explains each option."""

    filtered: ClassVar[bool] = False
    """Whether the network is fed the nominal filter's estimate of the state, in place of the fields."""
    residual: ClassVar[bool] = False
    """Whether the network corrects the nominal analytic policy."""
    needs: ClassVar[tuple[str, ...]] = ()

    network: Literal["ffnn", "lstm", "linear"] = "ffnn"
    hidden: Annotated[Count, Le(4096)] = 64
    degree: Annotated[int, Ge(0), Le(40)] = 7
    time_inputs: bool = True
    drop: tuple[str, ...] = ()
    envs: Annotated[Count, Le(8192)] = 256
    rollout_steps: Count = 64
    chunk_steps: Count = 16
    epochs: Count = 2
    minibatch: Annotated[int, Ge(2)] = 4096
    learning_rate: Positive = 3e-3
    exploration: Positive = 3.0
    final_exploration: Positive = 1.5
    validations: Count | None = None

    def __init__(self, **options: object) -> None:
        super().__init__(**options)
        if not 2 <= self.envs * self.rollout_steps <= _LARGEST_ROLLOUT:
            raise optgap.InputError(f"envs × rollout_steps must be from 2 to {_LARGEST_ROLLOUT:,}")

    @property
    def has_critic(self) -> bool:
        return False

    def unsupported(self, scenario: optgap.Scenario) -> str | None:
        if self.filtered and self.drop:
            return "it acts on the filter's estimate of the state, so it has no field to drop"
        if absent := [field for field in self.drop if field not in ("time", *scenario.game.fields)]:
            return f"the game has no field {absent[0]!r} to drop; it has {', '.join(scenario.game.fields)}"
        return missing(scenario.game.model, *self.needs)

    def load(self, task: optgap.Task) -> optgap.Policy:
        from optgap_controllers.neural.agent import Agent

        return Agent(self, task).restored(task.directory)

    def expected_seconds(self, budget: int) -> float:
        return 3 + budget * (1 + self.epochs) * {"ffnn": 1.4e-6, "lstm": 4.5e-6, "linear": 1.3e-6}[self.network]


class PPO(Neural):
    """Tianshou's PPO with 2 × 64 tanh networks."""

    name = "ppo-ffnn"
    shaping: ClassVar[Literal["none", "sampled", "expected"]] = "none"
    learns_remainder: ClassVar[bool] = False
    """Whether guidance adds a fitted estimate of what the nominal value function gets wrong."""

    gamma: Share = 1.0
    gae_lambda: Share = 0.0
    clip: Positive = 0.2
    value_weight: NonNegative = 0.5
    max_grad_norm: Positive = 0.5
    reward_scale: Positive = 1.0
    reward: str | None = None

    @property
    def has_critic(self) -> bool:
        """A guided learner that looks only one step ahead has the model in place of a critic."""
        return self.shaping != "expected" or self.gamma > 0

    def unsupported(self, scenario: optgap.Scenario) -> str | None:
        if self.reward and self.reward not in scenario.game.rewards:
            return f"the game has no reward {self.reward!r}; it has {', '.join(scenario.game.rewards) or 'no other'}"
        return super().unsupported(scenario)

    def fit(self, task: optgap.Task) -> optgap.Policy:
        from optgap_controllers.neural.ppo import train

        return train(self, task)


class RecurrentPPO(PPO):
    """PPO with an LSTM of 64 units, trained through time."""

    name = "ppo-lstm"
    network = "lstm"


class ShapedPPO(PPO):
    """PPO on r + V(x') − V(x), with the nominal value function."""

    name = "ppo-shaped"
    access = "nominal"
    shaping = "sampled"
    needs = ("lookahead",)


class ResidualPPO(PPO):
    """PPO on a correction to the nominal analytic policy, which starts at zero."""

    name = "ppo-residual"
    access = "nominal"
    residual = True
    needs: ClassVar[tuple[str, ...]] = ("analytic", "infer")
    gae_lambda = 0.95
    learning_rate = 3e-5
    exploration = 1.0
    final_exploration = 1.0


class GuidedPPO(PPO):
    """PPO on r + E[V(x')] − V(x), with the nominal value function."""

    name = "ppo-guided"
    access = "nominal"
    shaping = "expected"
    needs: ClassVar[tuple[str, ...]] = ("lookahead",)
    network = "linear"
    gamma = 0.0
    rollout_steps = 16
    epochs = 1
    minibatch = 1024
    clip = 1.0
    learning_rate = 0.06
    exploration = 0.5
    final_exploration = 0.05


class FilteredPPO(GuidedPPO):
    """Guided PPO that acts on the Kalman filter's estimate of the state."""

    name = "ppo-filtered"
    filtered = True
    needs: ClassVar[tuple[str, ...]] = ("lookahead", "infer")


class GuidedResidualPPO(FilteredPPO):
    """A correction to the nominal analytic policy, guided by the nominal value function."""

    name = "ppo-residual-guided"
    residual = True
    needs = ("lookahead", "infer", "analytic")
    learns_remainder = True
    learning_rate = 0.005
    final_exploration = 0.3

    def unsupported(self, scenario: optgap.Scenario) -> str | None:
        game = scenario.game.model
        if (states := game.start(np.zeros((1, game.noises))).shape[1]) > _MOST_STATES:
            return f"its critic fits all products of states, so it takes {_MOST_STATES} of them, not {states}"
        return super().unsupported(scenario)


class Supervised(Neural):
    """PPO's feed-forward actor, trained on the nominal analytic action."""

    name = "supervised-ffnn"
    access = "nominal"
    needs = ("analytic",)
    exploration = 0.5
    final_exploration = 0.5
    minibatch = 1024

    def fit(self, task: optgap.Task) -> optgap.Policy:
        from optgap_controllers.neural.supervised import train

        return train(self, task)


class RecurrentSupervised(Supervised):
    """PPO's recurrent actor, trained on the nominal analytic action."""

    name = "supervised-lstm"
    network = "lstm"
