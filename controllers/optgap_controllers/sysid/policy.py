"""The learner's state, made from what it has seen and done, and a linear policy on it."""

from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file

import optgap
from optgap import Array
from optgap_controllers.checkpoints import WEIGHTS_FILE

_FORGETTING = (0.0, 10.0)  # per horizon: a running sum, and an average of the recent past


class History:
    """The state is 1, the scaled fields, and what stands in for anything hidden.

    That is, if `has_sums`, two discounted sums of past fields; and then the fields and scaled action of each of the
    last `lags` steps. The next state is carry @ (state, scaled action), plus the change in the fields.
    """

    def __init__(self, task: optgap.Task, has_sums: bool, lags: int) -> None:
        self.task = task
        self.has_sums = has_sums
        self.lags = lags
        self.fields = len(task.fields) - 1
        self.actions = len(task.action_scale)
        rates = np.repeat(_FORGETTING if has_sums else [], self.fields) / task.steps
        self.seen = slice(1, 1 + self.fields)
        self.sums = slice(self.seen.stop, self.seen.stop + len(rates))
        self.size = self.sums.stop + lags * (self.fields + self.actions)

        z = np.eye(self.size + self.actions)
        sums = (
            np.exp(-rates)[:, None] * z[self.sums] + np.tile(z[self.seen], (len(rates) // self.fields, 1)) / task.steps
        )
        lagged = np.vstack([z[self.seen], z[self.size :], z[self.sums.stop : self.size]])
        self.carry = np.vstack([z[: self.seen.stop], sums, lagged[: self.size - self.sums.stop]])

    def columns(self, has_sums: bool, lags: int) -> list[int]:
        """Where a shorter history's state lies in this one's."""
        lagged = range(self.sums.stop, self.sums.stop + lags * (self.fields + self.actions))
        return [*range(self.sums.stop if has_sums else self.seen.stop), *lagged]

    def start(self, paths: int) -> Array:
        state = np.zeros((paths, self.size))
        state[:, 0] = 1
        return state

    def after(self, state: Array, action: Array, observations: Array) -> Array:
        """The next state, from an executed action in the game's units and what was then observed."""
        state = (
            np.hstack([state, action / self.task.action_scale]) @ self.carry.T
            if self.size > self.seen.stop
            else state.copy()
        )
        state[:, self.seen] = ((observations - self.task.observation_centre) / self.task.observation_scale)[:, 1:]
        return state


class LinearPolicy:
    """`gain` is (steps, actions, state), in the game's units."""

    def __init__(self, history: History, gain: Array) -> None:
        self.history = history
        self.gain = gain

    def save(self, directory: Path) -> None:
        history = np.array([self.history.has_sums, self.history.lags])
        save_file({"gain": np.ascontiguousarray(self.gain), "history": history}, directory / WEIGHTS_FILE)

    @classmethod
    def load(cls, task: optgap.Task) -> Self:
        saved = load_file(task.directory / WEIGHTS_FILE)
        has_sums, lags = saved.get("history", (True, 0))  # format 1 had only that one
        return cls(History(task, bool(has_sums), int(lags)), saved["gain"])

    def reset(self, paths: int) -> None:
        self._state = self.history.start(paths)
        self._action = np.zeros((paths, self.history.actions))

    def __call__(self, obs: optgap.Observation) -> Array:
        self._state = self.history.after(self._state, self._action, np.asarray(obs))
        gain = self.gain[obs.step]
        action = self._state @ gain.T if gain.ndim == 2 else np.einsum("pas,ps->pa", gain, self._state)
        if self.history.lags:
            self._action = action.clip(self.history.task.action_space.low, self.history.task.action_space.high)
        return action
