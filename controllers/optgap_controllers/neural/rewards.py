"""The rewards that PPO trains on. None of them changes how a controller is scored."""

import numpy as np

import optgap
from optgap import Array
from optgap_controllers.learners import PPO
from optgap_controllers.neural.collect import Rollout


def as_batch(column: Array) -> Array:
    """(steps, envs, …) as one batch."""
    return column.reshape(column.shape[0] * column.shape[1], *column.shape[2:])


def executed(task: optgap.Task, rollout: Rollout, output: Array) -> Array:
    return as_batch((rollout.base + task.action_scale * output).clip(*task.model.bounds))


def training_rewards(options: PPO, task: optgap.Task, rollout: Rollout) -> Array:
    if options.shaping == "none":
        return rollout.rewards
    model = task.model
    if options.shaping == "sampled":
        potential = model.value(as_batch(rollout.clocks), as_batch(rollout.states)).reshape(rollout.clocks.shape)
        return rollout.rewards + options.gamma * np.where(rollout.fresh[1:], 0, potential[1:]) - potential[:-1]
    clocks, states = as_batch(rollout.clocks[:-1]), as_batch(rollout.states[:-1])
    _, next_value = model.lookahead(clocks, states, executed(task, rollout, rollout.raw))
    if options.has_critic or options.learns_remainder:
        baseline = model.value(clocks, states)
    else:
        # The model's value of the actor's mean action. Like V(x) it doesn't depend on the sampled action,
        # and it leaves far less noise while the actor is poor.
        baseline = np.add(*model.lookahead(clocks, states, executed(task, rollout, rollout.mean)))
    return rollout.rewards + (next_value - baseline).reshape(rollout.rewards.shape)
