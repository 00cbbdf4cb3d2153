"""The rewards that PPO trains on, with the nominal value function V. None of them changes how it is scored.

none        r
sampled     r + γ V(x') − V(x)
expected    r + E[V(x') | x, action] − a baseline that doesn't depend on the sampled action
"""

import numpy as np

import optgap
from optgap import Array
from optgap_controllers.neural.collect import Rollout
from optgap_controllers.neural.settings import PPOSettings


def as_batch(column: Array) -> Array:
    """(steps, envs, …) as one batch."""
    return column.reshape(column.shape[0] * column.shape[1], *column.shape[2:])


def executed(task: optgap.Task, rollout: Rollout, output: Array) -> Array:
    """The actions that the game takes for these outputs of the actor, as one batch."""
    return as_batch((rollout.base + task.action_scale * output).clip(*task.model.bounds))


def training_rewards(settings: PPOSettings, task: optgap.Task, rollout: Rollout) -> Array:
    if settings.shaping == "none":
        return rollout.rewards
    model = task.model
    if settings.shaping == "sampled":
        potential = model.value(as_batch(rollout.clocks), as_batch(rollout.states)).reshape(rollout.clocks.shape)
        return rollout.rewards + settings.gamma * np.where(rollout.starts[1:], 0, potential[1:]) - potential[:-1]
    clocks = as_batch(rollout.clocks[:-1])
    states = as_batch(rollout.states[:-1])
    _, next_value = model.lookahead(clocks, states, executed(task, rollout, rollout.sampled))
    if settings.has_critic or settings.learns_remainder:
        baseline = model.value(clocks, states)
    else:  # the model's value of the actor's mean action, which leaves far less noise than V(x) while that is poor
        baseline = np.add(*model.lookahead(clocks, states, executed(task, rollout, rollout.mean)))
    return rollout.rewards + (next_value - baseline).reshape(rollout.rewards.shape)
