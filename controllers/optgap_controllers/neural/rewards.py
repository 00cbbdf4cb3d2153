"""The rewards that PPO trains on. None of them changes how a controller is scored."""

import numpy as np

import optgap
from optgap import Array
from optgap_controllers.learners import PPO
from optgap_controllers.neural.agent import Agent
from optgap_controllers.neural.collect import Rollout


def _rows(column: Array) -> Array:
    """(steps, envs, …) as one batch."""
    return column.reshape(column.shape[0] * column.shape[1], *column.shape[2:])


def _executed(task: optgap.Task, rollout: Rollout, output: Array) -> Array:
    return _rows((rollout.base + task.action_scale * output).clip(*task.model.bounds))


def training_rewards(options: PPO, task: optgap.Task, rollout: Rollout) -> Array:
    if options.shaping == "none":
        return rollout.rewards
    model = task.model
    if options.shaping == "sampled":
        potential = model.value(_rows(rollout.clocks), _rows(rollout.states)).reshape(rollout.clocks.shape)
        return rollout.rewards + options.gamma * np.where(rollout.fresh[1:], 0, potential[1:]) - potential[:-1]
    clocks, states = _rows(rollout.clocks[:-1]), _rows(rollout.states[:-1])
    _, next_value = model.lookahead(clocks, states, _executed(task, rollout, rollout.raw))
    if options.has_critic:
        baseline = model.value(clocks, states)
    else:
        # The model's value of the actor's mean action. Like V(x) it doesn't depend on the sampled action,
        # and it leaves far less noise while the actor is poor.
        baseline = np.add(*model.lookahead(clocks, states, _executed(task, rollout, rollout.mean)))
    return rollout.rewards + (next_value - baseline).reshape(rollout.rewards.shape)


def expected_next_values(agent: Agent, rollout: Rollout, random: np.random.Generator) -> Array:
    """The critic's value of the next state, averaged over the nominal model's noise.

    Guidance takes the noise out of the model's share of the value, and this takes it out of the remainder
    that the critic learns. A draw and its opposite cancel all that is linear in the noise, in any game.
    """
    model, actions = agent.task.model, _executed(agent.task, rollout, rollout.raw)
    clocks, states, estimates = (_rows(column[:-1]) for column in (rollout.clocks, rollout.states, rollout.estimates))
    later, noise = np.minimum(clocks + 1, model.steps - 1), random.standard_normal((model.noises, len(clocks))).T

    def value_after(noise: Array) -> Array:
        seen = model.observe(later, model.step(clocks, states, actions, noise)[0])
        return agent.criticise(later, model.infer(later, estimates, actions, seen))

    return ((value_after(noise) + value_after(-noise)) / 2).reshape(rollout.rewards.shape)
