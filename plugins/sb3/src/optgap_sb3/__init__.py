"""Stable-Baselines3's learners as optgap controllers. The library is imported late, to keep `optgap list` quick."""

from typing import Annotated, Any, ClassVar

from annotated_types import Le

import optgap
from optgap import Count, Positive

_SECONDS_AN_UPDATE = 0.006


class Learner(optgap.Controller):
    """What the algorithms share. Options that it doesn't declare go to the algorithm as keywords."""

    other_options = "keywords"
    library_name: ClassVar[str]

    envs: Annotated[Count, "the environments played side by side"] = 64
    learning_rate: Annotated[Positive, "the optimiser's"] = 3e-4
    gamma: Annotated[float, "the discount of a step, in training"] = 0.99
    normalize: Annotated[bool | dict[str, Any], "true wraps the environment in VecNormalize; or its keywords"] = False
    action_range: Annotated[
        Positive | None, "the action scales that [−1, 1] spans either side of zero; none takes the task's own scaling"
    ] = None
    reward_scale: Annotated[Positive, "multiplies the training reward"] = 1.0
    validations: Annotated[Count, Le(199), "the rounds after the first"] = 8
    keywords: Annotated[dict[str, Any], "any others of the algorithm's; write them as options of their own"] = {}  # noqa: RUF012

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if self.keywords:
            from optgap_sb3.algorithms import require_known

            require_known(self.library_name, self.keywords)

    def declared_keywords(self) -> dict[str, Any]:
        return {"learning_rate": self.learning_rate, "gamma": self.gamma}

    def algorithm(self, env: Any, seed: int) -> Any:
        """The library's model on this `env`, with this `seed`. A subclass may build any other."""
        from optgap_sb3.algorithms import built

        declared = self.declared_keywords()
        network = declared.get("policy_kwargs", {}) | (self.keywords.get("policy_kwargs") or {})
        keywords = {"seed": seed} | declared | self.keywords | {"policy_kwargs": network}
        return built(self.library_name, env, self.normalize, keywords)

    def fit(self, task: optgap.Task) -> optgap.Policy:
        from optgap_sb3.training import train

        return train(self._policy(task, task.reach), task, self.validations)

    def load(self, task: optgap.Task) -> optgap.Policy:
        from optgap_sb3.policy import saved_reach

        policy = self._policy(task, saved_reach(task.directory))
        policy.load(task.directory)
        return policy

    def _policy(self, task: optgap.Task, reach: optgap.Array) -> Any:
        from optgap_sb3.policy import ModelPolicy
        from optgap_sb3.vec_env import ScaledVecEnv

        env = ScaledVecEnv(task, self.envs, self.action_range, self.reward_scale, reach)
        return ModelPolicy(self.algorithm(env, task.seed), env)


class PPO(Learner):
    """Stable-Baselines3's PPO."""

    name = "sb3-ppo"
    library_name = "PPO"
    gamma = 1.0
    rollout_steps: Annotated[Count, "its n_steps"] = 64
    epochs: Annotated[Count, "its n_epochs"] = 4
    minibatch: Annotated[Count, "its batch_size"] = 1024

    def declared_keywords(self) -> dict[str, Any]:
        sizes = {"n_steps": self.rollout_steps, "n_epochs": self.epochs, "batch_size": self.minibatch}
        return super().declared_keywords() | sizes


class A2C(Learner):
    """Stable-Baselines3's A2C."""

    name = "sb3-a2c"
    library_name = "A2C"
    learning_rate = 7e-4


class OffPolicy(Learner):
    gradient_steps: Annotated[int, "the updates after each step of all environments; -1 is one a transition"] = 1

    def declared_keywords(self) -> dict[str, Any]:
        own = {"gradient_steps": self.gradient_steps, "policy_kwargs": {"net_arch": [64, 64]}}
        return super().declared_keywords() | own

    def expected_seconds(self, budget: int) -> float:
        return budget * _SECONDS_AN_UPDATE * (1 if self.gradient_steps < 0 else self.gradient_steps / self.envs)


class DQN(OffPolicy):
    """Stable-Baselines3's DQN."""

    name = "sb3-dqn"
    library_name = "DQN"
    learning_rate = 1e-4

    def declared_keywords(self) -> dict[str, Any]:
        return super().declared_keywords() | {"train_freq": 1}

    def unsupported(self, scenario: optgap.Scenario) -> str | None:
        return None if scenario.game.choices else "it needs a game of choices, and this one's actions are continuous"


class Continuous(OffPolicy):
    def unsupported(self, scenario: optgap.Scenario) -> str | None:
        return "it needs continuous actions, and the game has choices; try sb3-dqn" if scenario.game.choices else None


class SAC(Continuous):
    """Stable-Baselines3's SAC."""

    name = "sb3-sac"
    library_name = "SAC"


class TD3(Continuous):
    """Stable-Baselines3's TD3."""

    name = "sb3-td3"
    library_name = "TD3"
    learning_rate = 1e-3

    def declared_keywords(self) -> dict[str, Any]:
        return super().declared_keywords() | {"action_noise": 0.1}  # without any, it would never explore


class DDPG(TD3):
    """Stable-Baselines3's DDPG."""

    name = "sb3-ddpg"
    library_name = "DDPG"


@optgap.hookimpl
def optgap_register_controllers() -> list[type]:
    return [PPO, A2C, DQN, SAC, TD3, DDPG]
