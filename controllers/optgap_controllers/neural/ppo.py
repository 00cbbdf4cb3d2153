"""The one PPO trainer: from a rollout to its advantages. update.py has the loss."""

import copy

import numpy as np

import optgap
from optgap import Array
from optgap_controllers.checkpoints import checkpointed
from optgap_controllers.networks.base import Network, Sequences
from optgap_controllers.neural.agent import Agent
from optgap_controllers.neural.collect import Collector, Rollout
from optgap_controllers.neural.exploration import exploration_for
from optgap_controllers.neural.minibatches import Minibatches
from optgap_controllers.neural.remainder import Remainder
from optgap_controllers.neural.rewards import as_batch, training_rewards
from optgap_controllers.neural.settings import PPOSettings
from optgap_controllers.neural.update import Updater, within_groups
from optgap_controllers.opening import OpeningCharge

_CRITIC_RANGE = 5.0  # a typical return, in the units of the critic's output
_LARGEST_UNIT = 3.0  # in a rollout's own units: the first, random rewards may dwarf those of good play


class Trainer:
    def __init__(self, settings: PPOSettings, task: optgap.Task) -> None:
        self.settings = settings
        self.task = task
        self.agent = Agent(settings, task)
        self.exploration = exploration_for(settings, task)
        self.collector = Collector(self.agent, settings.reward)
        self.updater = Updater(settings, self.agent, self.exploration)
        self.remainder = Remainder(task, self.collector.random) if settings.learns_remainder else None
        self._critic_memory = np.zeros((settings.envs, self.agent.actor.memory_size), np.float32)
        self._opening = OpeningCharge()
        self._is_first_rollout = True

    def iterate(self, progress: float, log: bool = False) -> None:
        self.exploration.advance(progress)
        rollout = self.collector.collect(self.exploration)
        self.updater.update(self.minibatches(rollout, log), self.settings.learning_rate * (1 - progress))

    def minibatches(self, rollout: Rollout, log: bool = False) -> Minibatches:
        settings = self.settings
        agent = self.agent
        rewards = training_rewards(settings, self.task, rollout)
        if settings.drop_opening:
            rewards = self._opening.taken_off(rewards, rollout.clocks[:-1] == 0)
        if self.remainder:
            rewards = self.remainder.guide(rollout, rewards)
        if log:
            self.task.log(reward_deviation=rewards.std())
        unit = self._typical_return(rewards) / settings.reward_scale
        if self._is_first_rollout or agent.critic is None:
            agent.value_unit[0] = unit
        elif settings.rescale_critic:
            agent.value_unit[0] = min(agent.value_unit[0], _LARGEST_UNIT * unit)
        self._is_first_rollout = False
        values = np.zeros(rollout.starts.shape)
        memories = [rollout.memories]
        if agent.critic:
            outputs, critic_memories = self._critic_outputs(agent.critic, rollout)
            values = agent.value_unit * outputs
            memories.append(critic_memories)
        ended = rollout.starts[1:]
        advantage = advantages(rewards, values, ended, settings.gamma, settings.gae_lambda)
        returns = values[:-1] + advantage
        if settings.critic_lambda is not None:
            returns = values[:-1] + advantages(rewards, values, ended, settings.gamma, settings.critic_lambda)
        advantage = within_groups(advantage, settings.group) / agent.value_unit
        returns = within_groups(returns, settings.group) / agent.value_unit
        log_probability = self.exploration.log_probability(as_batch(rollout.mean), as_batch(rollout.sampled))
        columns = [rollout.sampled, log_probability.reshape(rewards.shape), advantage, returns]
        return Minibatches(rollout, memories, columns, self.collector.random, settings.group)

    def _typical_return(self, rewards: Array) -> float:
        """So that one set of options suits games whose payoffs differ by powers of ten."""
        gamma = self.settings.gamma
        steps_that_count = self.task.steps if gamma == 1 else min(self.task.steps, 1 / (1 - gamma))
        return float(rewards.std() * np.sqrt(steps_that_count)) / _CRITIC_RANGE or 1.0

    def _critic_outputs(self, critic: Network, rollout: Rollout) -> tuple[Array, Array]:
        """The critic's output at each step and at the next, and its memory at the start of each chunk."""
        steps = len(rollout.rewards)
        length = rollout.chunk_steps if critic.memory_size else steps
        outputs = []
        memories = np.empty_like(rollout.memories)
        for start in range(0, steps, length):
            span = slice(start, start + length)
            memories[start // length] = self._critic_memory
            output, self._critic_memory, _ = critic.forward_pass(
                Sequences(rollout.inputs[span], self._critic_memory, rollout.starts[span])
            )
            outputs.append(output)
        outputs.append(critic.forward_pass(Sequences(rollout.inputs[-1:], self._critic_memory, rollout.starts[-1:]))[0])
        return np.concatenate(outputs).reshape(rollout.starts.shape).astype(float), memories


def train(settings: PPOSettings, task: optgap.Task) -> Agent:
    trainer = Trainer(settings, task)
    agent = trainer.agent
    for progress, log in checkpointed(task, agent.weights(), lambda: copy.copy(agent), settings.validations):
        trainer.iterate(progress, log)
    return agent


@optgap.kernel()
def advantages(rewards: Array, values: Array, ended: Array, gamma: float, gae_lambda: float) -> Array:
    """Generalised advantage estimates: A = r − V + γ (V' + λ A'). An episode's end is final.

    `values` has one more step than `rewards`.
    """
    estimates = np.zeros(values.shape)
    for step in range(len(rewards) - 1, -1, -1):
        for env in range(rewards.shape[1]):
            ahead = values[step + 1, env] + gae_lambda * estimates[step + 1, env]
            estimates[step, env] = rewards[step, env] - values[step, env] + (0 if ended[step, env] else gamma * ahead)
    return estimates[:-1]
