"""The one PPO trainer."""

import numpy as np
import torch

import optgap
from optgap import Array
from optgap_controllers.learners import PPO
from optgap_controllers.neural.agent import Agent, checkpointed
from optgap_controllers.neural.collect import Collector, Minibatches, Rollout
from optgap_controllers.neural.kernels import advantages
from optgap_controllers.neural.networks import Chunks, Network
from optgap_controllers.neural.remainder import Remainder
from optgap_controllers.neural.rewards import training_rewards
from optgap_controllers.neural.update import Updater, gaussian

_CRITIC_RANGE = 5.0  # a typical return, in the units of the critic's output


class Trainer:
    def __init__(self, options: PPO, task: optgap.Task) -> None:
        self.options, self.task = options, task
        self.agent = agent = Agent(options, task)
        self.collector = Collector(agent, options.reward)
        self.updater = Updater(options, agent.actor, agent.critic, task.action_space)
        self._critic_memory = np.zeros((options.envs, agent.actor.memory_size), np.float32)
        self._calibrated = False
        self.remainder = Remainder(task, self.collector.random) if options.learns_remainder else None

    def iterate(self, progress: float, log: bool = False) -> None:
        rollout = self.collector.collect(progress)
        self.updater.update(self.minibatches(rollout, log), rollout.width, self.options.learning_rate * (1 - progress))

    def minibatches(self, rollout: Rollout, log: bool = False) -> Minibatches:
        options, critic = self.options, self.agent.critic
        rewards = training_rewards(options, self.task, rollout)
        if self.remainder:
            rewards = self.remainder.guide(rollout, rewards)
        if log:
            self.task.log(reward_deviation=rewards.std())
        if not self._calibrated or critic is None:
            self.agent.value_unit[0] = self._typical_return(rewards) / options.reward_scale
            self._calibrated = True
        values, memories = np.zeros(rollout.fresh.shape), [rollout.memories]
        if critic:
            values, critic_memories = self._values(critic, rollout)
            memories.append(critic_memories)
        rewards = rewards / self.agent.value_unit
        advantage = advantages(rewards, values, rollout.fresh[1:], options.gamma, options.gae_lambda)
        explored = gaussian(torch.from_numpy(rollout.mean), rollout.width)
        log_probability = explored.log_prob(torch.from_numpy(rollout.raw))
        columns = [rollout.raw, log_probability.numpy(), advantage, advantage + values[:-1]]
        return Minibatches(rollout, memories, [c.astype(np.float32) for c in columns], self.collector.random)

    def _typical_return(self, rewards: Array) -> float:
        """So that one set of options suits games whose payoffs differ by powers of ten."""
        reach = min(self.task.steps, 1 / max(1 - self.options.gamma, 1e-12))
        return float(rewards.std() * np.sqrt(reach)) / _CRITIC_RANGE or 1.0

    def _values(self, critic: Network, rollout: Rollout) -> tuple[Array, Array]:
        """The critic's value at each step and at the next, and its memory at the start of each chunk."""
        steps, values, memories = len(rollout.rewards), [], np.empty_like(rollout.memories)
        length = self.collector.chunk if critic.memory_size else min(steps, 16)
        for start in [*range(0, steps, length), steps]:
            span = slice(start, min(start + length, steps) if start < steps else None)
            value, memory, _ = critic.run(Chunks(rollout.inputs[span], self._critic_memory, rollout.fresh[span]))
            values.append(value)
            if start < steps:
                memories[start // length], self._critic_memory = self._critic_memory, memory
        return np.concatenate(values).reshape(rollout.fresh.shape).astype(float), memories


def train(options: PPO, task: optgap.Task) -> Agent:
    trainer = Trainer(options, task)
    for progress, log in checkpointed(trainer.agent):
        trainer.iterate(progress, log)
    return trainer.agent
