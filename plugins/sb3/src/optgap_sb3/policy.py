"""A model as a policy, which is fed just what the model was trained on."""

from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors.torch import load_model, save_model
from stable_baselines3.common.vec_env import VecCheckNan, VecEnvWrapper, VecMonitor, VecNormalize

import optgap
from optgap_sb3.vec_env import ScaledVecEnv

_WEIGHTS = "weights.safetensors"
_MOMENTS = "observation-moments.safetensors"
_REACH = "reach.safetensors"
_UNSAVED_REACH = 4.0  # of optgap 0.2


def saved_reach(directory: Path) -> optgap.Array:
    file = directory / _REACH
    return safetensors.numpy.load_file(file)["reach"] if file.is_file() else np.array([_UNSAVED_REACH])


class ModelPolicy:
    def __init__(self, model: Any, env: ScaledVecEnv) -> None:
        self.model = model
        self._env = env
        self._memory = None
        self.suits_any_grid = not hasattr(model.policy, "lstm_actor")
        self._normaliser = None
        wrapper = model.env
        while isinstance(wrapper, VecEnvWrapper):
            if isinstance(wrapper, VecNormalize) and self._normaliser is None:
                self._normaliser = wrapper if wrapper.norm_obs else None
            elif not isinstance(wrapper, VecMonitor | VecCheckNan):
                raise optgap.InputError(f"scoring can't repeat what {type(wrapper).__name__} does in training")
            wrapper = wrapper.venv

    def reset(self, paths: int) -> None:
        self._memory = None

    def __call__(self, obs: optgap.Observation) -> optgap.Array:
        inputs = self._env.scaled(obs)
        if self._normaliser:
            inputs = self._normaliser.normalize_obs(inputs)  # type: ignore[assignment]
        actions, self._memory = self.model.predict(inputs, self._memory, deterministic=True)
        return self._env.in_game_units(actions)

    def save(self, directory: Path) -> None:
        save_model(self.model.policy, str(directory / _WEIGHTS))
        safetensors.numpy.save_file({"reach": self._env.reach}, directory / _REACH)
        if self._normaliser:
            moments: Any = self._normaliser.obs_rms
            safetensors.numpy.save_file({"mean": moments.mean, "var": moments.var}, directory / _MOMENTS)

    def load(self, directory: Path) -> None:
        load_model(self.model.policy, directory / _WEIGHTS)
        if self._normaliser:
            vars(self._normaliser.obs_rms).update(safetensors.numpy.load_file(directory / _MOMENTS))
