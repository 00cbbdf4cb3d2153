"""The rewards that PPO trains on. None of them changes how a controller is scored."""

import numpy as np

import optgap
from optgap import Array
from optgap_controllers.learners import PPO
from optgap_controllers.neural.collect import Rollout


def training_rewards(options: PPO, task: optgap.Task, rollout: Rollout) -> Array:
    if options.shaping == "none":
        return rollout.rewards
    model, shape = task.model, rollout.rewards.shape
    clocks, states = rollout.clocks.ravel(), rollout.states.reshape(rollout.clocks.size, -1)
    if options.shaping == "sampled":
        potential = model.value(clocks, states).reshape(rollout.clocks.shape)
        return (
            rollout.rewards + options.gamma * np.where(rollout.fresh[1:], 0, potential[1:]) - potential[:-1]
        )
    clocks, states = clocks[: rollout.rewards.size], states[: rollout.rewards.size]

    def lookahead(output: Array) -> tuple[Array, Array]:
        action = (rollout.base + task.action_scale * output).clip(*model.bounds)
        return model.lookahead(clocks, states, action.reshape(len(clocks), -1))

    # With no critic, the baseline is the model's value of the actor's mean action, in place of V(x).
    # Like V(x) it doesn't depend on the sampled action, and it leaves far less noise while the actor is poor.
    baseline = model.value(clocks, states) if options.has_critic else np.add(*lookahead(rollout.mean))
    return rollout.rewards + (lookahead(rollout.raw)[1] - baseline).reshape(shape)
