"""The library's models, from keywords as a command line can give them."""

import difflib
import inspect
from typing import Any

import numpy as np
import stable_baselines3
import torch
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

import optgap


def require_known(algorithm: str, keywords: dict[str, Any]) -> None:
    known = inspect.signature(getattr(stable_baselines3, algorithm)).parameters.keys() - {"env"}
    for keyword in keywords.keys() - known:
        nearest = difflib.get_close_matches(keyword, known, n=1, cutoff=0)[0]
        raise optgap.InputError(
            f"Stable-Baselines3's {algorithm} has no keyword {keyword!r}; the nearest is {nearest!r}"
        )


def built(algorithm: str, env: VecEnv, normalize: bool | dict[str, Any], keywords: dict[str, Any]) -> Any:
    if normalize:
        env = VecNormalize(env, **{"gamma": keywords["gamma"]} | ({} if normalize is True else normalize))
    keywords = {"policy": "MlpPolicy", "device": "cpu"} | keywords
    if isinstance(deviation := keywords.get("action_noise"), int | float):
        zeros = np.zeros(env.action_space.shape or ())
        keywords["action_noise"] = NormalActionNoise(zeros, zeros + deviation)
    if isinstance(keywords.get("train_freq"), list):
        keywords["train_freq"] = tuple(keywords["train_freq"])
    network = keywords["policy_kwargs"] = dict(keywords.get("policy_kwargs") or {})
    for keyword, module in (("activation_fn", torch.nn), ("optimizer_class", torch.optim)):
        if isinstance(network.get(keyword), str):
            network[keyword] = getattr(module, network[keyword])
    return getattr(stable_baselines3, algorithm)(env=env, **keywords)
