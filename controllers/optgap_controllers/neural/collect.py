"""Batched rollouts, and their division into minibatches of whole chunks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from optgap import Array
from optgap_controllers.neural.agent import Agent
from optgap_controllers.neural.networks import Chunks


@dataclass(frozen=True)
class Rollout:
    """Arrays of (steps, envs, …). The first four have one more step, the next."""

    inputs: Array
    fresh: Array
    clocks: Array
    states: Array  # empty on the transitions track
    base: Array
    mean: Array  # the actor's output
    raw: Array  # what was sampled around it, before the environment clipped it
    rewards: Array
    memories: Array  # the actor's, at the start of each chunk
    width: float  # the deviation of the exploration


class Collector:
    """Plays the agent with Gaussian exploration. With `teacher`, the nominal analytic policy drives."""

    def __init__(self, agent: Agent, reward: str | None = None, teacher: bool = False) -> None:
        options, task = agent.options, agent.task
        self.agent, self.teacher, self.random = agent, teacher, np.random.default_rng([task.seed, 1])
        self.chunk = min(options.chunk_steps, options.rollout_steps) if agent.actor.memory_size else 1
        warm_up = task.model.analytic if teacher or options.residual else None
        # In lockstep, a rollout would see only one sliver of the horizon.
        self.env = task.vector_env(options.envs, stagger=True, reward=reward, warm_up=warm_up)
        observations, _ = self.env.reset()
        self._sees_state = options.access != "transitions"
        agent.reset(options.envs)
        self._next = agent.perceive(self.env.clock, observations, self.env.state if agent.tracker else None)
        self._fresh = np.ones(options.envs, bool)

    def collect(self, progress: float) -> Rollout:
        agent, env, options = self.agent, self.env, self.agent.options
        envs, actions = options.envs, len(agent.task.action_scale)
        steps = min(options.rollout_steps, max(2, -(-agent.task.remaining // envs)))
        self.chunk = min(self.chunk, steps)
        steps -= steps % self.chunk
        width = options.exploration * (options.final_exploration / options.exploration) ** progress
        rollout = Rollout(
            inputs=np.empty((steps + 1, envs, agent.inputs.size), np.float32),
            fresh=np.empty((steps + 1, envs), bool),
            clocks=np.empty((steps + 1, envs), np.int64),
            states=np.empty((steps + 1, envs, env.state.shape[1] if self._sees_state else 0)),
            base=np.empty((steps, envs, actions)),
            mean=np.empty((steps, envs, actions), np.float32),
            raw=width * self.random.standard_normal((steps, envs, actions), np.float32),
            rewards=np.empty((steps, envs)),
            memories=np.empty((steps // self.chunk, envs, agent.actor.memory_size), np.float32),
            width=width,
        )
        for step in range(steps + 1):
            inputs, base = self._next
            rollout.inputs[step], rollout.fresh[step], rollout.clocks[step] = inputs, self._fresh, env.clock
            if self._sees_state:
                rollout.states[step] = env.state
            if step == steps:
                break
            if step % self.chunk == 0:
                rollout.memories[step // self.chunk] = agent.memory
            rollout.mean[step] = mean = agent.think(inputs, self._fresh[None])
            if self.teacher:
                base = agent.task.model.analytic(env.clock, env.state)
            else:
                rollout.raw[step] += mean
            rollout.base[step] = base
            observations, rollout.rewards[step], self._fresh, _, _ = env.step(agent.act(base, rollout.raw[step]))
            self._next = agent.perceive(env.clock, observations)
        return rollout


class Minibatches:
    """A rollout cut into chunks of consecutive steps, each with the memories that it started from."""

    def __init__(self, rollout: Rollout, memories: list[Array], columns: list[Array], random: np.random.Generator):
        self._chunk, self._random = len(rollout.rewards) // len(rollout.memories), random
        self._count = rollout.rewards.size // self._chunk
        self._memories = [memory.reshape(self._count, memory.shape[-1]) for memory in memories]
        self._columns = [self._by_chunk(column) for column in (rollout.inputs[:-1], rollout.fresh[:-1], *columns)]

    def _by_chunk(self, column: Array) -> Array:
        """(steps, envs, …) as (steps of a chunk, chunks, …)."""
        blocks = column.reshape(-1, self._chunk, *column.shape[1:]).swapaxes(0, 1)
        return blocks.reshape(self._chunk, self._count, *column.shape[2:])

    def shuffled(self, size: int) -> Iterator[tuple[list[Chunks], list[Array]]]:
        """One epoch: for each network its chunks, and each column in the order of the networks' outputs."""
        parts = min(self._count, max(1, self._count * self._chunk // size))
        for chosen in np.array_split(self._random.permutation(self._count), parts):
            inputs, fresh, *columns = (column.take(chosen, axis=1) for column in self._columns)
            chunks = [Chunks(inputs, memory.take(chosen, axis=0), fresh) for memory in self._memories]
            yield chunks, [column.reshape(-1, *column.shape[2:]) for column in columns]
