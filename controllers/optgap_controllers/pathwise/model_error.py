"""What an episode reveals of how actions really move the fields.

Some fields have no noise under the nominal model, which therefore predicts them exactly. Regressing their errors
on the actions so far tells, within a few steps, how this path's response differs from the model's.
"""

import numpy as np

import optgap
from optgap import Array, Step

_PRIOR = 1e-4  # as if this share of an episode of typical actions had shown no difference
_ROUNDING = 1e-9


class ModelError:
    """The slopes are in typical sizes of a field, for a typical action that is held through the whole episode."""

    def __init__(self, task: optgap.Task) -> None:
        self.task = task
        self.model = task.model
        self.fields = self._predictable_fields()
        self.size = len(self.fields) * len(task.action_scale)

    def _predictable_fields(self) -> Array:
        model = self.model
        if model.hidden or not model.gives("infer"):
            return np.empty(0, int)
        noise = np.random.default_rng(0).standard_normal((2, model.noises))
        state = model.start(np.zeros_like(noise))
        observed = model.observe(1, model.step(0, state, np.clip(np.zeros((2, 1)), *model.bounds), noise)[0])
        return np.flatnonzero(observed[0] == observed[1])

    def reset(self, paths: int) -> None:
        actions = len(self.task.action_scale)
        self._moments = np.zeros((paths, len(self.fields), actions))
        self._squares = np.full((paths, 1, actions), _PRIOR)
        self._expected: tuple[Array, Array, Array] | None = None

    def slopes(self, observations: Array) -> Array:
        """Take in a batch of observations, with time first, and return the (paths, size) slopes."""
        if self._expected:
            before, change_a_step, action = self._expected
            # Time is read off the clock, so that a policy fitted on a coarse grid works on a fine one.
            elapsed = (observations[:, :1] - before[:, :1]) / self.task.horizon
            columns = 1 + self.fields
            errors = observations[:, columns] - before[:, columns] - change_a_step * elapsed * self.task.steps
            errors /= self.task.observation_scale[columns]
            errors[abs(errors) < _ROUNDING] = 0
            self._moments += errors[:, :, None] * action[:, None, :]
            self._squares += (elapsed * action**2)[:, None, :]
        return (self._moments / self._squares).reshape(len(observations), self.size)

    def expect(self, step: Step, observations: Array, estimate: Array, action: Array) -> None:
        if self.size:
            model = self.model
            predicted = model.step(step, estimate, action, np.zeros((model.noises, len(action))).T)[0]
            change = (model.observe(step, predicted) - observations[:, 1:])[:, self.fields]
            self._expected = (observations.copy(), change, action / self.task.action_scale)
