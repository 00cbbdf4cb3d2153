"""Tianshou's PPO loss and update, on our own minibatches. This is the only file that touches Tianshou.

Its collector loops over environments in Python, and its buffer shuffles single transitions, which leaves a
recurrent network no memory to train. So we hand minibatches straight to the private `_update_with_batch`.
"""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import gymnasium
import torch
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import TorchOptimizerFactory

from optgap_controllers import learners
from optgap_controllers.neural.collect import Minibatches
from optgap_controllers.neural.networks import Chunks, Network


def gaussian(mean: torch.Tensor, width: float) -> torch.distributions.Distribution:
    normal = torch.distributions.Normal(mean, torch.tensor(width, dtype=mean.dtype), validate_args=False)
    return torch.distributions.Independent(normal, 1, validate_args=False)


class _Policy(ProbabilisticActorPolicy):
    width: float

    def forward(self, batch: Any) -> Any:
        # The update reads only the distribution; the stock method would also draw an action from it.
        return SimpleNamespace(dist=gaussian(self.actor(batch.obs[0]), self.width))


class _Critic(torch.nn.Module):
    def __init__(self, network: Network | None) -> None:
        super().__init__()
        self.network = network

    def forward(self, chunks: list[Chunks]) -> torch.Tensor:
        return self.network(chunks[1]) if self.network else torch.zeros(1)


class _Batch:
    def __init__(self, minibatches: Minibatches) -> None:
        self.minibatches = minibatches

    def split(self, size: int, merge_last: bool) -> Iterator[SimpleNamespace]:
        for chunks, columns in self.minibatches.shuffled(size):
            act, logp_old, adv, returns = map(torch.from_numpy, columns)
            yield SimpleNamespace(obs=chunks, act=act, logp_old=logp_old, adv=adv, returns=returns)


class Updater:
    def __init__(self, options: learners.PPO, actor: Network, critic: Network | None, actions: gymnasium.Space):
        self.options = options
        policy = _Policy(
            actor=actor, dist_fn=None, action_space=actions, action_scaling=False, action_bound_method=None
        )
        self.algorithm = PPO(
            policy=policy,
            critic=_Critic(critic),
            optim=TorchOptimizerFactory(torch.optim.Adam, lr=options.learning_rate, fused=True),
            eps_clip=options.clip,
            vf_coef=options.value_weight,
            ent_coef=0.0,
            max_grad_norm=options.max_grad_norm,
        )

    def update(self, minibatches: Minibatches, width: float, learning_rate: float) -> None:
        """The columns are the raw actions, their log-probabilities, the advantages and the returns."""
        self.algorithm.policy.width = width
        self.algorithm.optim._optim.param_groups[0]["lr"] = learning_rate
        self.algorithm._update_with_batch(_Batch(minibatches), self.options.minibatch, self.options.epochs)
