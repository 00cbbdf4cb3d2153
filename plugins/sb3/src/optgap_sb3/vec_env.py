"""optgap's batched environment behind Stable-Baselines3's `VecEnv`, in the units that its networks like."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3.common.vec_env import VecEnv

import optgap
from optgap import Array


class ScaledVecEnv(VecEnv):
    """Observations are of unit size, and actions in [−1, 1]. A game's choices stay as they are.

    Args:
        task: whose game to play.
        envs: how many environments.
        action_range: the action scales that [−1, 1] spans either side of the idle action; by default the task's own.
        reward_scale: multiplies the rewards.
        reach: without an `action_range`, that of the task's scaling; by default today's.
    """

    def __init__(
        self,
        task: optgap.Task,
        envs: int,
        action_range: float | None = None,
        reward_scale: float = 1.0,
        reach: Array | None = None,
    ) -> None:
        self.task = task
        self.env = task.vector_env(envs, stagger=True)
        self.reward_scale = reward_scale
        self.reach = task.reach if reach is None else reach
        observation_space = Box(-np.inf, np.inf, (len(task.fields),))
        if task.choices:
            super().__init__(envs, observation_space, task.action_space)
            return
        ends = np.outer([-1.0, 1.0], np.ones_like(task.action_scale))
        anywhere = task.observation([task.observation_centre] * 2)
        if action_range is None:
            low, high = task.from_scaled(lambda _: ends, self.reach)(anywhere)
        else:
            space = task.action_space
            low, high = np.clip(task.idle(anywhere) + ends * action_range * task.action_scale, space.low, space.high)
        self.middle = (high + low) / 2
        self.radius = (high - low) / 2
        super().__init__(envs, observation_space, Box(-1, 1, low.shape))

    def scaled(self, observations: Any) -> Array:
        centred = np.asarray(observations) - self.task.observation_centre
        return (centred / self.task.observation_scale).astype(np.float32)

    def in_game_units(self, actions: Array) -> Array:
        return actions if self.task.choices else self.middle + self.radius * actions

    def reset(self) -> Array:
        observations, _ = self.env.reset(seed=self._seeds[0])  # one seed for the batch, which draws its noise at once
        self._reset_seeds()
        return self.scaled(observations)

    def step_async(self, actions: Array) -> None:
        self.actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict]]:
        observations, rewards, ended, _, info = self.env.step(self.in_game_units(self.actions))
        infos: list[dict] = [{} for _ in range(self.num_envs)]
        for index in np.flatnonzero(ended):
            infos[index]["terminal_observation"] = self.scaled(info["final_obs"][index])
        return self.scaled(observations), self.reward_scale * rewards, ended, infos

    def close(self) -> None:
        self.env.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.env, attr_name)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self.env, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        return [getattr(self.env, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs
