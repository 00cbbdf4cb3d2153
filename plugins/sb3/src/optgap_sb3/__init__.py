"""Stable-Baselines3's learners as optgap controllers. The library is imported late, to keep `optgap list` quick."""

from __future__ import annotations

from typing import Any

import optgap
from optgap import Count, Positive


class _Learner(optgap.Controller):
    envs: Count = 16
    learning_rate: Positive = 3e-4
    action_range: Positive = 5.0
    reward_scale: Positive = 1.0
    validations: Count = 8

    def algorithm(self, env: Any, seed: int) -> Any:
        raise NotImplementedError

    def fit(self, task: optgap.Task) -> optgap.Policy:
        from optgap_sb3.training import train

        return train(self, task)

    def load(self, task: optgap.Task) -> optgap.Policy:
        from optgap_sb3.training import restore

        return restore(self, task)


class PPO(_Learner):
    """Stable-Baselines3's PPO."""

    name = "sb3-ppo"
    envs = 64
    rollout_steps: Count = 64
    epochs: Count = 4
    minibatch: Count = 1024
    gamma: float = 1.0

    def algorithm(self, env: Any, seed: int) -> Any:
        from stable_baselines3 import PPO

        sizes: dict[str, Any] = {"n_steps": self.rollout_steps, "n_epochs": self.epochs, "batch_size": self.minibatch}
        return PPO("MlpPolicy", env, self.learning_rate, gamma=self.gamma, seed=seed, device="cpu", **sizes)


class SAC(_Learner):
    """Stable-Baselines3's SAC."""

    name = "sb3-sac"
    envs = 64
    gamma: float = 0.99

    def algorithm(self, env: Any, seed: int) -> Any:
        from stable_baselines3 import SAC

        network = {"net_arch": [64, 64]}
        return SAC(
            "MlpPolicy", env, self.learning_rate, gamma=self.gamma, policy_kwargs=network, seed=seed, device="cpu"
        )

    def expected_seconds(self, budget: int) -> float:
        return budget / self.envs * 0.008


@optgap.hookimpl
def optgap_register_controllers() -> list[type]:
    return [PPO, SAC]
