"""Gradient ascent on the payoff of whole episodes, through the true game and the policy.

Two things cut the gradient's noise, and neither biases it. Half the episodes are stressed toward the nominal
model's action limit, and weighted. And each step's reward is taken less a control variate from the nominal value,
(V(x'(ε)) − V(x'(−ε))) / 2, whose mean is zero whatever the policy.
"""

import copy

import numpy as np
import torch

import optgap
from optgap import Array
from optgap_controllers.adam import FlatAdam
from optgap_controllers.checkpoints import checkpointed, module_weights
from optgap_controllers.episodes import require_an_episode
from optgap_controllers.pathwise.policy import Policy
from optgap_controllers.pathwise.settings import Settings

_WANTED_UPDATES = 200
_FEWEST_EPISODES = 16
_CLIPPED_PAST = 2.0  # times the recent gradients' norm
_NORM_MEMORY = 0.9


def train(settings: Settings, task: optgap.Task) -> Policy:
    require_an_episode(task)
    torch.manual_seed(task.seed)
    policy = Policy(settings.hidden, task)
    optimiser = FlatAdam(policy.network.parameters(), settings.learning_rate)
    affordable = task.budget // task.steps
    episodes = min(settings.episodes, max(_FEWEST_EPISODES, affordable // _WANTED_UPDATES), affordable)
    usual_norm = 0.0
    weights = module_weights(policy.network)
    for progress, _ in checkpointed(task, weights, lambda: copy.copy(policy), settings.validations, task.steps):
        optimiser.zero_grad()
        (-_payoff(policy, task, min(episodes, task.remaining // task.steps))).backward()
        norm = float(np.linalg.norm(optimiser.gradient))
        if 0 < norm < np.inf:  # an episode that ran away teaches nothing
            usual_norm = usual_norm or norm
            usual_norm += (1 - _NORM_MEMORY) * (min(norm, _CLIPPED_PAST * usual_norm) - usual_norm)
            optimiser.gradient /= max(usual_norm, norm / _CLIPPED_PAST)
            optimiser.learning_rate = settings.learning_rate * (1 - progress)
            optimiser.step()
    return policy


def _payoff(policy: Policy, task: optgap.Task, episodes: int) -> torch.Tensor:
    simulator = task.simulator
    noises, weights = simulator.stressed_noise(episodes)
    state = simulator.start(noises[0])
    policy.reset(episodes)
    rewards = []
    has_value = task.model.gives("value") and not task.risk_aversion  # noise of mean zero is then a risk too
    for step, noise in enumerate(noises[1:]):
        action = policy.act(step, simulator.observe(step, state))
        if has_value:
            rewards.append(-_control_variate(task, step, state, action, noise.numpy()))
        state, reward = simulator.step(step, state, action, noise)
        rewards.append(reward)
    payoffs = torch.stack(rewards).sum(dim=0)
    if task.risk_aversion:  # the certainty equivalent's gradient is the mean gradient under these weights
        weights = (weights.log() - task.risk_aversion * payoffs.detach()).softmax(dim=0)
    return payoffs @ weights


def _control_variate(
    task: optgap.Task, step: int, state: torch.Tensor, action: torch.Tensor, noise: Array
) -> torch.Tensor:
    model = task.model

    def antithetic_half(states: Array, actions: Array) -> Array:
        repeated = np.tile(noise.T, len(states) // len(noise)).T
        executed = actions.clip(*model.bounds)
        up, down = (
            model.value(step + 1, model.step(step, states, executed, each)[0]) for each in (repeated, -repeated)
        )
        return (up - down) / 2

    return task.simulator.differentiate(antithetic_half, [state, action], [model.state_scale, task.action_scale])
