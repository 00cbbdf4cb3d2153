"""Gradient ascent on the payoff of whole episodes, through the true game and the policy.

Two things cut the gradient's noise, and neither biases it. Half the episodes are stressed toward the nominal
model's action limit, and weighted. And each step's reward is taken less a control variate.
"""

import copy
from typing import Any

import numpy as np
import torch

import optgap
from optgap import Array
from optgap_controllers.adam import FlatAdam
from optgap_controllers.checkpoints import checkpointed
from optgap_controllers.episodes import require_an_episode
from optgap_controllers.pathwise.control_variate import ControlVariate, control_variate
from optgap_controllers.pathwise.policy import Policy
from optgap_controllers.pathwise.probes import analytic_jumps
from optgap_controllers.pathwise.settings import Settings

_WANTED_UPDATES = 200
_FEWEST_EPISODES = 16
_CLIPPED_PAST = 2.0  # times the recent gradients' norm
_NORM_MEMORY = 0.9


def train(settings: Settings, task: optgap.Task) -> Policy:
    require_an_episode(task)
    torch.manual_seed(task.seed)
    policy = Policy(settings.hidden, task)
    if policy.has_base[0] and analytic_jumps(task):  # no gradient would tell how to move the jump
        policy.has_base[0] = False
    variate = control_variate(task)
    optimiser = FlatAdam(policy.parameters(), settings.learning_rate)
    affordable = task.budget // task.steps
    episodes = min(settings.episodes, max(_FEWEST_EPISODES, affordable // _WANTED_UPDATES), affordable)
    usual_norm = 0.0
    weights = policy.weights()
    for progress, _ in checkpointed(task, weights, lambda: copy.copy(policy), settings.validations, task.steps):
        optimiser.zero_grad()
        (-_payoff(policy, task, min(episodes, task.remaining // task.steps), variate)).backward()
        norm = float(np.linalg.norm(optimiser.gradient))
        if 0 < norm < np.inf:  # an episode that ran away teaches nothing
            usual_norm = usual_norm or norm
            usual_norm += (1 - _NORM_MEMORY) * (min(norm, _CLIPPED_PAST * usual_norm) - usual_norm)
            optimiser.gradient /= max(usual_norm, norm / _CLIPPED_PAST)
            optimiser.learning_rate = settings.learning_rate * (1 - progress)
            optimiser.step()
    return policy


def _payoff(policy: Policy, task: optgap.Task, episodes: int, variate: ControlVariate | None) -> torch.Tensor:
    """A figure that has the payoff's gradient."""
    simulator = task.simulator
    noises, weights = simulator.stressed_noise(episodes)
    state = simulator.start(noises[0])
    policy.reset(episodes)
    bounds = task.model.bounds
    rewards = []
    variates = []
    for step, noise in enumerate(noises[1:]):
        action = _Clipped.apply(policy.act(step, simulator.observe(step, state)), *bounds)
        if variate:
            variates.append(variate(step, state, action, noise))
        state, reward = simulator.step(step, state, action, noise)
        rewards.append(reward)
    by_step = torch.stack(rewards)
    # A certainty equivalent's gradient is the mean gradient, with each path weighted by exp(−γ × its profit).
    # A step's variate keeps its mean of zero only under the weights of the profit before that step.
    profits = torch.cat([torch.zeros(1, episodes), by_step.detach().cumsum(dim=0)])
    weights = (weights.log() - task.risk_aversion * profits).softmax(dim=1)
    payoff = by_step.sum(dim=0) @ weights[-1]
    return payoff - (torch.stack(variates) * weights[:-1]).sum() if variate else payoff


class _Clipped(torch.autograd.Function):
    """Past a bound, a gradient that points back inside still passes. Otherwise an action would stay there for good."""

    @staticmethod
    def forward(context: Any, action: torch.Tensor, low: Array, high: Array) -> torch.Tensor:
        wanted = action.numpy(force=True)
        clipped = np.minimum(np.maximum(wanted, low), high)
        context.excess = wanted - clipped
        return torch.from_numpy(clipped)

    @staticmethod
    def backward(context: Any, *gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        slope = gradient[0].numpy()
        return torch.from_numpy(np.where(slope * context.excess < 0, 0, slope)), None, None
