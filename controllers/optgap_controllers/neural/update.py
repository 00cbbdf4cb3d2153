"""Tianshou's PPO loss and update, on our own minibatches.

Its collector loops over environments in Python, and its buffer shuffles single transitions, which leaves a
recurrent network no memory to train. So we hand minibatches straight to the private `_update_with_batch`.
"""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import torch
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import TorchOptimizerFactory

from optgap_controllers.adam import FlatAdam
from optgap_controllers.neural.agent import Agent
from optgap_controllers.neural.exploration import Exploration, Gaussian
from optgap_controllers.neural.minibatches import Minibatches
from optgap_controllers.neural.networks.base import Network, Sequences
from optgap_controllers.neural.settings import PPOSettings

_ACTOR, _CRITIC = range(2)  # their places in a minibatch's sequences


class _Policy(ProbabilisticActorPolicy):
    exploration: Exploration

    @staticmethod
    def _compile() -> None:
        """The stock method spends seconds compiling estimators of returns that we never call."""

    def forward(self, batch: Any) -> Any:
        # The update reads only the distribution; the stock method would also draw an action from it.
        return SimpleNamespace(dist=Gaussian(self.actor(batch.obs[_ACTOR]), self.exploration.log_deviation))


class _Critic(torch.nn.Module):
    def __init__(self, network: Network | None) -> None:
        super().__init__()
        self.network = network

    def forward(self, sequences: list[Sequences]) -> torch.Tensor:
        return self.network(sequences[_CRITIC]) if self.network else torch.zeros(1)


class _Batch:
    def __init__(self, minibatches: Minibatches) -> None:
        self.minibatches = minibatches

    def split(self, size: int, merge_last: bool) -> Iterator[SimpleNamespace]:
        for sequences, columns in self.minibatches.shuffled(size):
            act, logp_old, adv, returns = map(torch.from_numpy, columns)
            yield SimpleNamespace(obs=sequences, act=act, logp_old=logp_old, adv=adv, returns=returns)


class Updater:
    def __init__(self, settings: PPOSettings, agent: Agent, exploration: Exploration) -> None:
        self.settings = settings
        policy = _Policy(
            actor=agent.actor,
            dist_fn=None,
            action_space=agent.task.action_space,
            action_scaling=False,
            action_bound_method=None,
        )
        policy.exploration = exploration
        critic = _Critic(agent.critic)
        parameters = [*policy.parameters(), *critic.parameters()]
        self.optimiser = FlatAdam(parameters, settings.learning_rate, settings.max_grad_norm)
        for network in filter(None, [agent.actor, agent.critic]):
            network.rebind()
        self.algorithm = PPO(
            policy=policy,
            critic=critic,
            optim=TorchOptimizerFactory(lambda parameters: self.optimiser),
            eps_clip=settings.clip,
            vf_coef=settings.value_weight,
            ent_coef=0.0,
        )

    def update(self, minibatches: Minibatches, learning_rate: float) -> None:
        """The columns are the sampled actions, their log-probabilities, the advantages and the returns."""
        self.optimiser.learning_rate = learning_rate
        self.algorithm._update_with_batch(_Batch(minibatches), self.settings.minibatch, self.settings.epochs)
