"""A policy that is linear in the fields, with a gain for each step."""

import numpy as np

import optgap
from optgap import Array
from optgap_controllers.checkpoints import restore


class GainPolicy:
    """`gain` is (steps, actions, fields), on scaled fields with a 1 in place of time, and gives action scales."""

    def __init__(self, task: optgap.Task) -> None:
        self.task = task
        self.gain = np.zeros((task.steps, len(task.action_scale), len(task.fields)))

    def state(self, observations: Array) -> Array:
        state = (observations - self.task.observation_centre) / self.task.observation_scale
        state[:, 0] = 1
        return state

    def __call__(self, obs: optgap.Observation) -> Array:
        gain = self.gain[np.clip(obs.step, 0, len(self.gain) - 1)]
        return np.einsum("...af,...f->...a", gain, self.state(np.asarray(obs))) * self.task.action_scale


def restored_policy(task: optgap.Task) -> GainPolicy:
    policy = GainPolicy(task)
    restore({"gain": policy.gain}, task.directory)
    return policy
