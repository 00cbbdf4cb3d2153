"""Tianshou's SAC losses and update, on our batched environments and replay buffer.

As with PPO, its collector and buffer would cost more than the networks do, so minibatches go straight to the
private `_update_with_batch`.
"""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from tianshou.algorithm import SAC
from tianshou.algorithm.modelfree.sac import AutoAlpha, SACPolicy, correct_log_prob_gaussian_tanh
from tianshou.algorithm.optim import TorchOptimizerFactory

import optgap
from optgap_controllers.adam import FlatAdam, flatten
from optgap_controllers.checkpoints import checkpointed, module_weights
from optgap_controllers.opening import OpeningCharge
from optgap_controllers.replay import STEPS_A_CHECK, Replay, Transitions
from optgap_controllers.sac.networks import Actor, Perceptron
from optgap_controllers.sac.settings import Settings

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
_RANDOM_SHARE = 0.01  # of the budget, spent on uniform actions before any update


class _Policy(SACPolicy):
    @staticmethod
    def _compile() -> None:
        """The stock method spends seconds compiling estimators of returns that we never call."""

    def forward(self, batch: Any) -> Any:
        """The stock method's draw and its log-probability, without the distribution and `Batch` objects around them."""
        mean, log_deviation = self.actor.mean_and_log_deviation(batch.obs)
        noise = torch.randn_like(mean)
        action = torch.addcmul(mean, log_deviation.exp(), noise).tanh()
        log_probability = (noise.square().mul_(-0.5).sub_(_LOG_ROOT_TWO_PI) - log_deviation).sum(1, keepdim=True)
        return SimpleNamespace(act=action, log_prob=correct_log_prob_gaussian_tanh(log_probability, action))


class _Algorithm(SAC):
    def flatten_targets(self) -> None:
        """Keep the target critics as flat arrays too, so that following the critics is one operation each."""
        self.targets = [self.critic_old.module, self.critic2_old.module]
        optimisers = [self.critic_optim, self.critic2_optim]
        self._flat_pairs = [
            (torch.from_numpy(flatten(list(target.parameters()))), torch.from_numpy(optimiser._optim.flat))
            for target, optimiser in zip(self.targets, optimisers, strict=True)
        ]

    def _update_lagged_network_weights(self) -> None:
        for target, source in self._flat_pairs:
            target.lerp_(source, self.tau)


class Trainer:
    def __init__(self, settings: Settings, task: optgap.Task) -> None:
        self.settings = settings
        self.task = task
        self.env = task.vector_env(settings.envs, scaled=True, reach=settings.reach, stagger=True)
        self.random = np.random.default_rng(task.seed)
        torch.manual_seed(task.seed)
        fields = len(task.fields)
        actions = len(task.action_scale)
        self.actor = Actor(fields, settings.hidden, actions)
        self.replay = Replay(settings.buffer, task, settings.envs, actions, settings.n_step, settings.gamma)
        self.reward_unit = 0.0
        self._opening = OpeningCharge()
        self._optimisers: list[FlatAdam] = []
        adam = TorchOptimizerFactory(self._optimiser)
        self.algorithm = _Algorithm(
            policy=_Policy(actor=self.actor, action_space=self.env.single_action_space, action_scaling=False),
            policy_optim=adam,
            critic=Perceptron(fields + actions, settings.hidden, 1),
            critic2=Perceptron(fields + actions, settings.hidden, 1),
            critic_optim=adam,
            tau=settings.tau,
            alpha=AutoAlpha(settings.target_entropy * actions, math.log(settings.temperature), adam),
        )
        self.algorithm.flatten_targets()
        self._observations = self.env.reset()[0]

    def _optimiser(self, parameters: Any) -> FlatAdam:
        self._optimisers.append(FlatAdam(parameters, self.settings.learning_rate))
        return self._optimisers[-1]

    def iterate(self, progress: float) -> None:
        """A few steps of every environment, and the updates that go with them."""
        for optimiser in self._optimisers:
            optimiser.learning_rate = self.settings.learning_rate * (1 - progress)
        for _ in range(min(STEPS_A_CHECK, math.ceil(self.task.remaining / self.settings.envs))):
            is_learning = progress >= _RANDOM_SHARE and self.replay.is_ready
            self._step(is_learning)
            for _ in range(self.settings.updates if is_learning else 0):
                self.update(self.replay.sample(self.settings.minibatch, self.random))

    def _step(self, is_learning: bool) -> None:
        if is_learning:
            with torch.no_grad():
                action = self.algorithm.policy(SimpleNamespace(obs=torch.from_numpy(self._observations))).act.numpy()
        else:
            action = self.random.uniform(-1, 1, (self.settings.envs, len(self.task.action_scale)))
        is_opening = np.equal(self.env.clock, 0)
        observations, rewards, ended, _, _ = self.env.step(action)
        self.replay.add(self._observations, action, self._opening.taken_off(rewards, is_opening), ended)
        self._observations = observations

    def update(self, transitions: Transitions) -> None:
        """The critics' target is r + γ (min of the target critics − temperature × log π) at the next draw."""
        self.reward_unit = self.reward_unit or self._typical_reward()
        algorithm = self.algorithm
        with torch.no_grad():
            after = torch.from_numpy(transitions.next_observations)
            drawn = algorithm.policy(SimpleNamespace(obs=after))
            values = torch.minimum(*(target(after, drawn.act) for target in algorithm.targets))
            values = (values - algorithm.alpha.value * drawn.log_prob).numpy()[:, 0]
        targets = (transitions.returns / self.reward_unit + transitions.discounts * values).astype(np.float32)
        columns = map(torch.from_numpy, (transitions.observations, transitions.actions, targets))
        algorithm._update_with_batch(SimpleNamespace(**dict(zip(["obs", "act", "returns"], columns, strict=True))))

    def _typical_reward(self) -> float:
        """So that one set of options suits games whose payoffs differ by powers of ten."""
        return float(abs(self.replay.rewards).mean()) / self.settings.reward_scale or 1.0


def train(settings: Settings, task: optgap.Task) -> optgap.Policy:
    trainer = Trainer(settings, task)
    policy = task.from_scaled(trainer.actor.mode, settings.reach)
    for progress, _ in checkpointed(task, module_weights(trainer.actor), lambda: policy, settings.validations):
        trainer.iterate(progress)
    return policy
