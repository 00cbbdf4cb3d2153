"""Batched rollouts."""

import math
from dataclasses import dataclass

import numpy as np

from optgap import Array
from optgap_controllers.neural.agent import Agent
from optgap_controllers.neural.exploration import Exploration

_EXPLORATION_STREAM = 1


@dataclass(frozen=True)
class Rollout:
    """Arrays of (steps, envs, …). The first four have one more step, the next."""

    inputs: Array
    starts: Array  # true at an episode's first step
    clocks: Array
    states: Array  # empty on the transitions track
    base: Array
    mean: Array  # the actor's output, as the centre of its noise
    sampled: Array  # what was drawn around it, before the environment clipped it
    rewards: Array
    memories: Array  # the actor's, at the start of each chunk

    @property
    def chunk_steps(self) -> int:
        return len(self.rewards) // len(self.memories)


class Collector:
    """Plays the agent with exploration. With `teacher`, the nominal analytic policy drives."""

    def __init__(self, agent: Agent, reward: str | None = None, teacher: bool = False) -> None:
        settings = agent.settings
        task = agent.task
        self.agent = agent
        self.teacher = teacher
        self.random = np.random.default_rng([task.seed, _EXPLORATION_STREAM])
        warm_up = task.model.analytic if teacher or settings.residual else None
        # In lockstep, a rollout would see only one sliver of the horizon.
        self.env = task.vector_env(settings.envs, stagger=True, reward=reward, warm_up=warm_up, group=settings.group)
        observations, _ = self.env.reset()
        self._sees_state = task.access != "transitions"
        agent.reset(settings.envs)
        self._next = agent.encode(self.env.clock, observations, self.env.state if agent.tracker else None)
        self._starts = np.ones(settings.envs, bool)

    def collect(self, exploration: Exploration) -> Rollout:
        agent = self.agent
        env = self.env
        rollout = self._empty_rollout(exploration)
        chunk_steps = rollout.chunk_steps
        clock = env.clock
        for step in range(len(rollout.rewards)):
            self._record_position(rollout, step, clock)
            inputs, base = self._next
            if agent.actor.memory_size and step % chunk_steps == 0:
                rollout.memories[step // chunk_steps] = agent.memory
            mean = rollout.mean[step] = exploration.centre(agent.forward(inputs, self._starts[None]))
            sampled = rollout.sampled[step]
            if self.teacher:
                base = agent.task.model.analytic(clock, env.state)
            else:
                sampled += mean
            if base is not None:
                rollout.base[step] = base
            observations, rollout.rewards[step], self._starts, _, _ = env.step(agent.action(base, sampled))
            clock = env.clock
            self._next = agent.encode(clock, observations)
        self._record_position(rollout, -1, clock)
        return rollout

    def _record_position(self, rollout: Rollout, step: int, clock: Array | int) -> None:
        rollout.inputs[step] = self._next[0]
        rollout.starts[step] = self._starts
        rollout.clocks[step] = clock
        if self._sees_state:
            rollout.states[step] = self.env.state

    def _empty_rollout(self, exploration: Exploration) -> Rollout:
        """Its `sampled` holds the noise alone. Its length is a whole number of chunks, within the budget left."""
        agent = self.agent
        envs = agent.settings.envs
        steps = min(agent.settings.rollout_steps, max(2, math.ceil(agent.task.remaining / envs)))
        chunk_steps = min(agent.settings.chunk_steps, steps) if agent.actor.memory_size else 1
        steps -= steps % chunk_steps
        actions = (steps, envs, agent.outputs)
        return Rollout(
            inputs=np.empty((steps + 1, envs, agent.inputs.size), np.float32),
            starts=np.empty((steps + 1, envs), bool),
            clocks=np.zeros((steps + 1, envs), np.int64),
            states=np.empty((steps + 1, envs, self.env.state.shape[1] if self._sees_state else 0)),
            base=np.zeros(actions),
            mean=np.empty(actions, np.float32),
            sampled=exploration.noise(self.random, actions),
            rewards=np.empty((steps, envs)),
            memories=np.empty((steps // chunk_steps, envs, agent.actor.memory_size), np.float32),
        )
