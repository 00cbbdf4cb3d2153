"""Gymnasium's two interfaces over a game's own step. The horizon is a true end: it terminates, and never truncates."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from optgap.contracts.game import Array, Step
from optgap.errors import InputError
from optgap.simulation.episodes import Episodes
from optgap.simulation.scaling import observation_space
from optgap.wording import resolve

_AUTORESET = {
    "same-step": AutoresetMode.SAME_STEP,
    "next-step": AutoresetMode.NEXT_STEP,
    "disabled": AutoresetMode.DISABLED,
}
_RESET_NEEDED = "call reset() before step(), and again when an episode has ended"
_UNKNOWN_SEED = -1  # Gymnasium's mark; with None it would replace our generator when asked for the seed


class _View:
    """What the two share. Gymnasium keeps an environment's generator in `_np_random`, which leads to ours."""

    _episodes: Episodes
    _np_random_seed: int | None = _UNKNOWN_SEED

    @property
    def _np_random(self) -> Any:
        return self._episodes.generators[0]

    @_np_random.setter
    def _np_random(self, generator: np.random.Generator) -> None:
        self._episodes.generators = [generator]


class Env(_View, gymnasium.Env):
    """One episode at a time."""

    def __init__(self, episodes: Episodes, autoreset: str | AutoresetMode = "disabled") -> None:
        self._episodes = episodes
        self._autoreset = _autoreset_mode(autoreset)
        self.observation_space, self.action_space = _spaces(episodes)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Array, dict]:
        self._episodes.seed(seed)
        self._episodes.restart()
        if seed is not None:
            self._np_random_seed = seed
        return self._episodes.observe()[0], {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict]:
        episodes = self._episodes
        if episodes.clock == episodes.game.steps and self._autoreset is AutoresetMode.NEXT_STEP:
            return self.reset()[0], 0.0, False, False, {}
        if episodes.clock is None or episodes.clock == episodes.game.steps:
            raise gymnasium.error.ResetNeeded(_RESET_NEEDED)
        reward = episodes.advance((action if hasattr(action, "detach") else np.asarray(action)).reshape(1, -1)).item()
        observation = episodes.observe()[0]
        ended = episodes.clock == episodes.game.steps
        if ended and self._autoreset is AutoresetMode.SAME_STEP:
            return self.reset()[0], reward, True, False, {"final_obs": observation, "final_info": {}}
        return observation, reward, ended, False, {}

    @property
    def state(self) -> Array:
        """The hidden state, for the tracks from `nominal` up."""
        return self._episodes.hidden_state()[0]


class VectorEnv(_View, gymnasium.vector.VectorEnv):
    """Many episodes in one batch, as `task.vector_env` and `gymnasium.make_vec` give it.

    Args:
        episodes: the batch.
        stagger: whether a reset spreads the clocks evenly over the horizon.
        warm_up: the action, from (step, state), that plays each episode up to its clock.
        autoreset: when an episode that has ended restarts.
    """

    def __init__(
        self,
        episodes: Episodes,
        stagger: bool = False,
        warm_up: Callable[[Step, Array], Array] | None = None,
        autoreset: str | AutoresetMode = "same-step",
    ) -> None:
        self._episodes = episodes
        self._stagger = stagger
        self._warm_up = warm_up
        self.autoreset_mode = _autoreset_mode(autoreset)
        self.num_envs = episodes.size
        self.metadata = {"autoreset_mode": self.autoreset_mode}
        self.single_observation_space, self.single_action_space = _spaces(episodes)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict | None = None
    ) -> tuple[Array, dict]:
        """Start new episodes.

        Args:
            seed: one for the whole batch, or a list with one for each environment.
            options: `reset_mask`, a boolean for each environment, restarts only those that it marks.
        """
        envs = self._masked(options["reset_mask"]) if options and "reset_mask" in options else None
        self._episodes.seed(seed, envs)
        self._episodes.restart(envs)
        if self._stagger and envs is None:
            self._episodes.spread_clocks(self._warm_up)
        if isinstance(seed, numbers.Integral):
            self._np_random_seed = int(seed)
        return self._episodes.observe(), {}

    def _masked(self, mask: Any) -> Array:
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise InputError(f"reset_mask must be an array of {self.num_envs} booleans")
        if self._episodes.clock is None and not mask.all():
            raise gymnasium.error.ResetNeeded("the first reset() must be of all environments")
        return np.flatnonzero(mask)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict]:
        """Take the (environments, actions) `actions`, and return what Gymnasium's vector environments do."""
        episodes = self._episodes
        if episodes.clock is None:
            raise gymnasium.error.ResetNeeded(_RESET_NEEDED)
        if self.autoreset_mode is not AutoresetMode.SAME_STEP and (waiting := self._ended()).any():
            if self.autoreset_mode is AutoresetMode.DISABLED:
                raise gymnasium.error.ResetNeeded(_RESET_NEEDED)
            rewards = episodes.advance(actions, np.flatnonzero(~waiting))
            episodes.restart(np.flatnonzero(waiting))
        else:
            rewards = episodes.advance(actions)
        ended = self._ended()
        info = self._restart_at_once(ended) if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any() else {}
        return episodes.observe(), rewards, ended, np.zeros(self.num_envs, bool), info

    def _ended(self) -> Array:
        ended = self._episodes.clock == self._episodes.game.steps
        return np.full(self.num_envs, ended) if np.ndim(ended) == 0 else ended

    def _restart_at_once(self, ended: Array) -> dict[str, Any]:
        envs = np.flatnonzero(ended)
        last = self._episodes.observe()
        final = np.full(self.num_envs, None)
        for env in envs:
            final[env] = last[env]
        self._episodes.restart(envs)
        return {"final_obs": final, "_final_obs": ended.copy(), "final_info": {}, "_final_info": ended.copy()}

    @property
    def clock(self) -> Step:
        """The index of the step to come: one for all, or one for each environment if they are out of step."""
        clock = self._episodes.clock
        return clock if isinstance(clock, int) else clock.copy()

    @property
    def state(self) -> Array:
        """The hidden states, for the tracks from `nominal` up."""
        return self._episodes.hidden_state()


def _spaces(episodes: Episodes) -> tuple[gymnasium.Space, gymnasium.Space]:
    scaled = episodes.scaling is not None
    return observation_space(episodes.game, scaled), episodes.game.actions.for_gymnasium(scaled)


def batch_size(given: Any) -> int:
    if not isinstance(given, numbers.Integral) or int(given) < 1:
        raise InputError(f"a vector environment needs a whole number of environments from 1, not {given!r}")
    return int(given)


def _autoreset_mode(given: str | AutoresetMode) -> AutoresetMode:
    return given if isinstance(given, AutoresetMode) else _AUTORESET[resolve("autoreset", given, _AUTORESET)]
