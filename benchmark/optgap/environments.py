"""Gymnasium's two interfaces over a game's own step."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from optgap.errors import AccessError, InputError, resolve
from optgap.game import Array, Game, Step
from optgap.noise import sequence
from optgap.rollout import execute


@dataclass(frozen=True)
class Terms:
    """What ties an environment to a job: its noise, its budget and its access track."""

    key: tuple[int, int] | None = None
    """The job's seed and the environment's number. Without them an unseeded reset is not repeatable."""
    charge: Callable[[int], None] = lambda steps: None
    shows_state: bool = True


def spaces(game: Game) -> tuple[Box, Box]:
    """The observation space, with time first, and the action space."""
    unbounded = np.full(len(game.fields), np.inf)
    observations = Box(np.append(0, -unbounded), np.append(game.horizon, unbounded), dtype=np.float64)
    return observations, Box(*game.bounds, dtype=np.float64)


class _Episodes:
    """A batch of running episodes. Both environments are thin views of it."""

    def __init__(self, game: Game, size: int, terms: Terms, reward: str | None) -> None:
        self.game, self.size, self.terms = game, size, terms
        self.reward = reward and game.rewards[resolve("reward", reward, game.rewards)]
        self.low, self.high = game.bounds
        self.clipped = np.zeros(size, bool)
        self.clock: Any = None
        self.random = np.random.default_rng(terms.key and sequence("train", *terms.key))

    def noise(self, paths: int) -> Array:
        return self.random.standard_normal((self.game.noises, paths)).T

    def restart(self, seed: int | list[int] | None) -> None:
        if seed is not None:
            job = self.terms.key[0] if self.terms.key else 0
            self.random = np.random.default_rng(sequence("train", job, 0, *np.ravel(seed).tolist()))
        self.clock, self.state = 0, self.game.start(self.noise(self.size))

    def advance(self, chosen: object) -> Array:
        if self.clock is None:
            raise gymnasium.error.ResetNeeded("call reset() before step(), and again when an episode has ended")
        action = execute(chosen, self.low, self.high, self.clipped, self.clock)
        self.terms.charge(self.size)
        state, reward, *_ = self.game.step(self.clock, self.state, action, self.noise(self.size))
        if self.reward:
            reward = self.reward(self.clock, self.state, action)
        self.clock, self.state = self.clock + 1, state
        return reward

    def observe(self) -> Array:
        return np.ascontiguousarray(self.game.observation(self.clock, self.state))

    def hidden_state(self) -> Array:
        if not self.terms.shows_state:
            raise AccessError.needing("nominal", "reading the hidden state while training")
        return self.state.copy(order="K")


class Env(gymnasium.Env):
    """One episode at a time. The horizon is a true end, so an episode is terminated and never truncated."""

    def __init__(self, game: Game, terms: Terms, reward: str | None = None) -> None:
        self._episodes = _Episodes(game, 1, terms, reward)
        self.observation_space, self.action_space = spaces(game)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Array, dict]:
        super().reset(seed=seed)
        self._episodes.restart(seed)
        self._np_random = self._episodes.random
        return self._episodes.observe()[0], {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict]:
        episodes = self._episodes
        reward = episodes.advance(np.asarray(action).reshape(1, -1))
        observation, ended = episodes.observe()[0], episodes.clock == episodes.game.steps
        if ended:
            episodes.clock = None
        return observation, float(reward[0]), ended, False, {}

    @property
    def state(self) -> Array:
        """The hidden state, for the nominal and oracle tracks."""
        return self._episodes.hidden_state()[0]


class VectorEnv(gymnasium.vector.VectorEnv):
    """Many episodes in one batch. One that ends restarts in the same step, with `final_obs` in the info.

    With `stagger`, a reset spreads the clocks evenly over the horizon by playing each episode up to its
    clock, free of charge, with the action `warm_up(step, state)` or else the one nearest to zero.
    """

    def __init__(
        self,
        game: Game,
        num_envs: int,
        terms: Terms,
        reward: str | None = None,
        stagger: bool = False,
        warm_up: Callable[[Step, Array], Array] | None = None,
    ) -> None:
        if num_envs < 1:
            raise InputError(f"a vector environment needs at least 1 environment, not {num_envs}")
        self._episodes = _Episodes(game, num_envs, terms, reward)
        self._stagger, self._warm_up = stagger, warm_up
        self.num_envs, self.metadata = num_envs, {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.single_observation_space, self.single_action_space = spaces(game)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | list[int] | None = None, options: dict | None = None) -> tuple[Array, dict]:
        self._episodes.restart(seed)
        self._np_random = self._episodes.random
        if self._stagger:
            self._spread_clocks()
        return self._episodes.observe(), {}

    def _spread_clocks(self) -> None:
        episodes, game = self._episodes, self._episodes.game
        episodes.clock = np.arange(self.num_envs) * game.steps // self.num_envs
        episodes.state = np.array(episodes.state, float, order="F")
        idle = np.zeros((self.num_envs, len(episodes.low)))
        for step, first in enumerate(episodes.clock.searchsorted(np.arange(episodes.clock[-1]), "right")):
            behind = episodes.state[first:]
            wanted = self._warm_up(step, behind.copy()) if self._warm_up else idle[first:]
            action = execute(wanted, episodes.low, episodes.high, episodes.clipped[first:], step)
            behind[:] = game.step(step, behind, action, episodes.noise(len(behind)))[0]

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict]:
        episodes, game, info = self._episodes, self._episodes.game, {}
        reward = episodes.advance(actions)
        ended = np.zeros(self.num_envs, bool)
        ended |= episodes.clock == game.steps
        if ended.any():
            final, last = np.full(self.num_envs, None), episodes.observe()
            for index in np.flatnonzero(ended):
                final[index] = last[index]
            info = {"final_obs": final, "_final_obs": ended.copy(), "final_info": {}, "_final_info": ended.copy()}
            episodes.state = episodes.state.copy(order="K")  # the reward may be a view of it
            episodes.state[ended] = game.start(episodes.noise(ended.sum()))
            episodes.clock %= game.steps
        return episodes.observe(), reward, ended, np.zeros(self.num_envs, bool), info

    @property
    def clock(self) -> Step:
        """The index of the step to come: one for all, or with `stagger` one for each environment."""
        return self._episodes.clock + 0

    @property
    def state(self) -> Array:
        """The hidden states, for the nominal and oracle tracks."""
        return self._episodes.hidden_state()
