"""Trains within the budget, and keeps the weights that validate best."""

from stable_baselines3.common.callbacks import BaseCallback

import optgap
from optgap_sb3.policy import ModelPolicy

_OVERRUN = 16_384  # the steps by which optgap lets a last rollout pass the budget


class _Checkpoints(BaseCallback):
    def __init__(self, policy: ModelPolicy, task: optgap.Task, rounds: int) -> None:
        super().__init__()
        self._policy = policy
        self._task = task
        self._rounds = rounds
        self._next_round = 0
        self._best: float | None = None

    def _on_rollout_start(self) -> None:
        due_round = self.model.num_timesteps * self._rounds // max(1, self._task.budget)
        if self._next_round <= due_round:
            self._next_round = due_round + 1
            self._validate()

    def _on_step(self) -> bool:
        return self.model.num_timesteps + self.training_env.num_envs <= self._task.budget + _OVERRUN

    def _on_training_end(self) -> None:
        self._validate()

    def _validate(self) -> None:
        payoff = self._task.validate(self._policy)
        self._task.log(validation=payoff)
        if self._best is None or payoff > self._best:
            self._best = payoff
            self._policy.save(self._task.directory)


def train(policy: ModelPolicy, task: optgap.Task, rounds: int) -> ModelPolicy:
    policy.model.learn(task.budget, _Checkpoints(policy, task, rounds))
    policy.load(task.directory)
    return policy
