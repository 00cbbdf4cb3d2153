"""Tianshou's PPO loss and update, on our own minibatches. With ρ the ratio of an action's new likelihood to its old:

    loss = −mean of min(ρ A, clip(ρ, 1 − clip, 1 + clip) A)  +  value_weight × mean of (return − V)²

Its collector loops over environments in Python, and its buffer shuffles single transitions, which leaves a
recurrent network no memory to train. So we hand minibatches straight to the private `_update_with_batch`.
Torch differentiates only that loss, in the log-likelihoods and in V. The networks' own backward passes do the rest.
"""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import TorchOptimizerFactory

import optgap
from optgap import Array
from optgap_controllers.adam import FlatAdam
from optgap_controllers.networks.activations import FAST
from optgap_controllers.networks.base import Sequences
from optgap_controllers.neural.agent import Agent
from optgap_controllers.neural.exploration import Exploration
from optgap_controllers.neural.minibatches import Minibatches
from optgap_controllers.neural.settings import PPOSettings

_NO_ENTROPY = np.float32(0)  # our PPO has no entropy bonus
_EPSILON = 1e-8


class _Minibatch:
    """One gradient step's figures, by the names that Tianshou reads. It is its own distribution and observation."""

    def __init__(
        self, agent: Agent, exploration: Exploration, sequences: list[Sequences], columns: list[Array]
    ) -> None:
        self._agent = agent
        self._exploration = exploration
        self.act, old_log_probability, advantages, returns = columns
        self.logp_old = torch.from_numpy(old_log_probability)
        self.adv = torch.from_numpy(_standardised(advantages))
        self.returns = torch.from_numpy(returns)
        self._outputs, _, self._actor_tape = agent.actor.forward_pass(sequences[0], keeps_tape=True)
        self._log_probability = _leaf(exploration.log_probability(self._outputs, self.act))
        self.obs = torch.zeros(1)
        if agent.critic:
            values, _, self._critic_tape = agent.critic.forward_pass(sequences[1], keeps_tape=True)
            self.obs = _leaf(within_groups(values[:, 0], agent.settings.group))

    def log_prob(self, sampled: Array) -> torch.Tensor:
        return self._log_probability

    def entropy(self) -> np.float32:
        return _NO_ENTROPY

    def backward_pass(self, loss: torch.Tensor) -> None:
        """Add the loss's gradient to that of each weight."""
        agent = self._agent
        leaves = [self._log_probability, self.obs] if agent.critic else [self._log_probability]
        gradients = [gradient.numpy() for gradient in torch.autograd.grad(loss, leaves)]
        in_outputs = self._exploration.backward_pass(self._outputs, self.act, gradients[0].ravel())
        agent.actor.backward_pass(self._actor_tape, in_outputs, agent.actor.gradients)
        if agent.critic:  # the errors already have a mean of 0 in each group, so this is their gradient in the outputs
            agent.critic.backward_pass(self._critic_tape, gradients[1].reshape(-1, 1), agent.critic.gradients)


class _Policy(ProbabilisticActorPolicy):
    @staticmethod
    def _compile() -> None:
        """The stock method spends seconds compiling estimators of returns that we never call."""

    def forward(self, batch: Any) -> Any:
        return SimpleNamespace(dist=batch)


class Updater:
    """Tianshou takes it for the batch, which it splits, and for the optimiser, which it steps."""

    def __init__(self, settings: PPOSettings, agent: Agent, exploration: Exploration) -> None:
        self.settings = settings
        self._agent = agent
        self._exploration = exploration
        networks = [agent.actor, agent.critic] if agent.critic else [agent.actor]
        parameters = [*exploration.parameters, *(network.flat for network in networks)]
        self.optimiser = FlatAdam(parameters, settings.learning_rate, settings.max_grad_norm)
        for network in networks:
            network.rebind()
        self.algorithm = PPO(
            policy=_Policy(
                actor=agent.actor,
                dist_fn=None,
                action_space=agent.task.action_space,
                action_scaling=False,
                action_bound_method=None,
            ),
            critic=torch.nn.Identity(),
            optim=TorchOptimizerFactory(lambda parameters: self.optimiser),
            eps_clip=settings.clip,
            vf_coef=settings.value_weight,
            ent_coef=0.0,
            advantage_normalization=False,
        )
        self.algorithm.optim = self

    def update(self, minibatches: Minibatches, learning_rate: float) -> None:
        """The columns are the sampled actions, their log-probabilities, the advantages and the returns."""
        self.optimiser.learning_rate = learning_rate
        self._minibatches = minibatches
        self.algorithm._update_with_batch(self, self.settings.minibatch, self.settings.epochs)

    def split(self, size: int, merge_last: bool) -> Iterator[_Minibatch]:
        for sequences, columns in self._minibatches.shuffled(size):
            self._minibatch = _Minibatch(self._agent, self._exploration, sequences, columns)
            yield self._minibatch

    def step(self, loss: torch.Tensor) -> None:
        self.optimiser.zero_grad()
        self._minibatch.backward_pass(loss)
        self.optimiser.step()


def within_groups(figures: Array, group: int) -> Array:
    """Each figure less the mean of its `group` of neighbours along the last axis. One that is alone stays as it is."""
    if group == 1:
        return figures
    members = figures.reshape(-1, group)
    return (members - members @ np.full((group, 1), 1 / group, figures.dtype)).reshape(figures.shape)


def _leaf(figures: Array) -> torch.Tensor:
    return torch.from_numpy(figures).requires_grad_()


@optgap.kernel(**FAST)
def _standardised(advantages: Array) -> Array:
    """As Tianshou's own option does, in a tenth of the time."""
    centred = advantages - np.float32(advantages.mean())
    return centred / np.float32(np.sqrt((centred * centred).sum() / max(1, len(centred) - 1)) + _EPSILON)
