"""A replay buffer for environments that step together, which gives n-step transitions."""

from typing import NamedTuple

import numpy as np

import optgap
from optgap import Array

STEPS_A_CHECK = 16  # of all environments, between a trainer's looks at the budget


class Transitions(NamedTuple):
    """`returns` sum up to n discounted rewards. `discounts` weigh the value of what came next, and are 0 at an end."""

    observations: Array
    actions: Array
    returns: Array
    discounts: Array
    next_observations: Array


class Replay:
    """A ring of (steps, envs, …) arrays. The observation after a step is the next step's, unless the episode ended."""

    def __init__(self, capacity: int, task: optgap.Task, envs: int, actions: int, n_step: int, gamma: float) -> None:
        self._n_step = n_step
        self._gamma = gamma
        self._size = max(min(capacity // envs, task.budget // envs + STEPS_A_CHECK), 2 * n_step + 1)
        self._steps = 0
        self._observations = np.empty((self._size, envs, len(task.fields)), np.float32)
        self._actions = np.empty((self._size, envs, actions), np.float32)
        self._rewards = np.empty((self._size, envs))
        self._ended = np.empty((self._size, envs), bool)

    def add(self, observations: Array, actions: Array, rewards: Array, ended: Array) -> None:
        place = self._steps % self._size
        self._observations[place] = observations
        self._actions[place] = actions
        self._rewards[place] = rewards
        self._ended[place] = ended
        self._steps += 1

    @property
    def is_ready(self) -> bool:
        return self._steps > self._n_step

    @property
    def rewards(self) -> Array:
        return self._rewards[: self._steps]

    def sample(self, count: int, random: np.random.Generator) -> Transitions:
        steps = random.integers(max(0, self._steps - self._size), self._steps - self._n_step, count)
        envs = random.integers(self._rewards.shape[1], size=count)
        arrays = (self._observations, self._actions, self._rewards, self._ended)
        return Transitions(*_gather(*arrays, steps, envs, self._n_step, self._gamma))


@optgap.kernel()
def _gather(
    observations: Array, actions: Array, rewards: Array, ended: Array, steps: Array, envs: Array, n: int, gamma: float
) -> tuple[Array, ...]:
    size = len(rewards)
    first = np.empty((len(steps), observations.shape[2]), np.float32)
    taken = np.empty((len(steps), actions.shape[2]), np.float32)
    after = np.empty_like(first)
    returns = np.zeros(len(steps))
    discounts = np.ones(len(steps))
    for row in range(len(steps)):
        env = envs[row]
        first[row] = observations[steps[row] % size, env]
        taken[row] = actions[steps[row] % size, env]
        after[row] = observations[(steps[row] + n) % size, env]
        for step in range(steps[row], steps[row] + n):
            returns[row] += discounts[row] * rewards[step % size, env]
            discounts[row] *= 0 if ended[step % size, env] else gamma
    return first, taken, returns, discounts, after
