"""The learner's state, made from what it has seen, and a linear policy on it."""

import numpy as np

import optgap
from optgap import Array

_FORGETTING = (0.0, 10.0)  # per horizon: a running sum, and an average of the recent past


class History:
    """The state is 1, the scaled fields, and sums of their past values that stand in for what is hidden."""

    def __init__(self, task: optgap.Task) -> None:
        self.task, self.fields = task, len(task.fields) - 1
        self.size = 1 + self.fields * (1 + len(_FORGETTING))
        self.seen = slice(1, 1 + self.fields)
        rates = np.repeat(_FORGETTING, self.fields) / task.steps
        self.carry = np.diag(np.concatenate([np.ones(1 + self.fields), np.exp(-rates)]))
        """The next state, but for the change in the fields."""
        self.carry[1 + self.fields :, self.seen] = np.tile(np.eye(self.fields), (len(_FORGETTING), 1)) / task.steps

    def start(self, paths: int) -> Array:
        state = np.zeros((paths, self.size))
        state[:, 0] = 1
        return state

    def after(self, state: Array, observations: Array) -> Array:
        state = state @ self.carry.T
        state[:, self.seen] = ((observations - self.task.observation_centre) / self.task.observation_scale)[:, 1:]
        return state


class LinearPolicy:
    def __init__(self, task: optgap.Task, gain: Array) -> None:
        self.history, self.gain = History(task), gain

    def reset(self, paths: int) -> None:
        self.state = self.history.start(paths)

    def __call__(self, obs: optgap.Observation) -> Array:
        self.state = self.history.after(self.state, np.asarray(obs))
        return (
            (self.gain[obs.step] @ self.state[:, :, None])[:, :, 0]
            if np.ndim(obs.step)
            else self.state @ self.gain[obs.step].T
        )
