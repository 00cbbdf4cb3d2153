"""Trains within the budget, and keeps the weights that validate best."""

from typing import Any

from safetensors.torch import load_model, save_model

import optgap
from optgap_sb3.vec_env import ScaledVecEnv

_FILE = "weights.safetensors"


def _build(options: Any, task: optgap.Task) -> tuple[Any, optgap.Policy]:
    env = ScaledVecEnv(task, options.envs, options.action_range, options.reward_scale)
    model = options.algorithm(env, task.seed)
    return model, lambda obs: env.in_game_units(model.predict(env.scaled(obs), deterministic=True)[0])


def train(options: Any, task: optgap.Task) -> optgap.Policy:
    (model, policy), best = _build(options, task), -float("inf")
    for round_number in range(options.validations + 1):
        if (due := task.budget * round_number // options.validations - model.num_timesteps) > 0:
            model.learn(due, reset_num_timesteps=False)
        elif round_number:
            continue
        task.log(validation=(score := task.validate(policy)))
        if score > best:
            best = score
            save_model(model.policy, str(task.directory / _FILE))
    load_model(model.policy, task.directory / _FILE)
    return policy


def restore(options: Any, task: optgap.Task) -> optgap.Policy:
    model, policy = _build(options, task)
    load_model(model.policy, task.directory / _FILE)
    return policy
