"""Tianshou's DQN loss and update, on our batched environments and replay buffer.

The loss is Huber's, of Q(x, a) − y. The target y is n rewards plus the target network's value of the best next choice.
"""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import TorchOptimizerFactory

import optgap
from optgap_controllers.adam import FlatAdam
from optgap_controllers.checkpoints import checkpointed
from optgap_controllers.dqn.policy import GreedyPolicy
from optgap_controllers.dqn.settings import Settings
from optgap_controllers.replay import STEPS_A_CHECK, Replay, Transitions

_WAITING_SHARE = 0.01  # of the budget, played before any update
_VALUE_RANGE = 5.0  # a typical return, in the units of the network's output
_MAX_GRAD_NORM = 10.0


class _Policy(DiscreteQLearningPolicy):
    @staticmethod
    def _compile() -> None:
        """The stock method spends seconds compiling estimators of returns that we never call."""

    def forward(self, batch: Any) -> Any:
        return SimpleNamespace(logits=self.model(batch.obs))


class _Minibatch(SimpleNamespace):
    def pop(self, name: str, default: float) -> float:
        """The update asks for the weights of prioritised replay."""
        return default


class Trainer:
    def __init__(self, settings: Settings, task: optgap.Task) -> None:
        self.settings = settings
        self.task = task
        self.env = task.vector_env(settings.envs, stagger=True)
        self.random = np.random.default_rng([task.seed, 1])
        self.policy = GreedyPolicy(settings, task)
        self.replay = Replay(settings.buffer, task, settings.envs, 1, settings.n_step, settings.gamma)
        self.reward_unit = 0.0
        # Some environments explore much and some hardly at all, as in Ape-X, since a random choice may end an episode.
        self._chances = np.geomspace(settings.exploration, settings.least_exploration, settings.envs)
        self.random.shuffle(self._chances)
        values = self.policy.values
        self.optimiser = FlatAdam(values.parameters(), settings.learning_rate, _MAX_GRAD_NORM)
        self.algorithm = DQN(
            policy=_Policy(model=values, action_space=Discrete(len(self.policy.actions))),
            optim=TorchOptimizerFactory(lambda parameters: self.optimiser),
            target_update_freq=settings.target_updates,
            huber_loss_delta=settings.huber,
        )
        self.target = self.algorithm.model_old.module
        values.network.rebind()
        self.target.network.rebind()
        self._inputs = self.policy.inputs(self.env.reset()[0])

    def iterate(self, progress: float) -> None:
        """A few steps of every environment, and the updates that go with them."""
        settings = self.settings
        self.optimiser.learning_rate = settings.learning_rate * (1 - progress)
        for _ in range(min(STEPS_A_CHECK, math.ceil(self.task.remaining / settings.envs))):
            is_learning = progress >= _WAITING_SHARE and self.replay.is_ready
            self._step(is_learning)
            for _ in range(settings.updates if is_learning else 0):
                self.update(self.replay.sample(settings.minibatch, self.random))

    def _step(self, is_learning: bool) -> None:
        envs = self.settings.envs
        greedy = self.policy.choose(self._inputs) if is_learning else 0
        at_random = self.random.integers(len(self.policy.actions), size=envs)
        choices = np.where(self.random.random(envs) < self._chances, at_random, greedy)
        observations, rewards, ended, _, _ = self.env.step(self.policy.actions[choices])
        self.replay.add(self._inputs, choices[:, None], rewards, ended)
        self._inputs = self.policy.inputs(observations)

    def update(self, transitions: Transitions) -> None:
        self.reward_unit = self.reward_unit or self._typical_return() / self.settings.reward_scale
        next_values = self.target.without_gradient(transitions.next_observations)
        best = self.policy.choose(transitions.next_observations) if self.settings.double else next_values.argmax(axis=1)
        ahead = transitions.discounts * next_values[np.arange(len(best)), best]
        targets = torch.from_numpy((transitions.returns / self.reward_unit + ahead).astype(np.float32))
        taken = transitions.actions[:, 0].astype(int)
        self.algorithm._update_with_batch(_Minibatch(obs=transitions.observations, act=taken, returns=targets))

    def _typical_return(self) -> float:
        """So that one set of options suits games whose payoffs differ by powers of ten."""
        return float(self.replay.rewards.std()) * math.sqrt(self.task.steps) / _VALUE_RANGE or 1.0


def train(settings: Settings, task: optgap.Task) -> GreedyPolicy:
    trainer = Trainer(settings, task)
    policy = trainer.policy
    for progress, _ in checkpointed(task, policy.weights(), lambda: policy, settings.validations):
        trainer.iterate(progress)
    return policy
