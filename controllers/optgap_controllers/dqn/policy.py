"""The network of action values, and the policy that is greedy on it."""

import numpy as np
import torch

import optgap
from optgap import Array
from optgap_controllers.checkpoints import Weights, restore
from optgap_controllers.dqn.settings import Settings
from optgap_controllers.networks.base import without_memory
from optgap_controllers.networks.feed_forward import FeedForward

_FIRST_GAIN = 0.01


class ActionValues(torch.nn.Module):
    """Q = the network's outputs @ `mixing`. A dueling one gives V and each A, and Q = V + A − the mean of A."""

    def __init__(self, settings: Settings, task: optgap.Task, choices: int) -> None:
        super().__init__()
        mixing = np.vstack([np.ones(choices), np.eye(choices) - 1 / choices]) if settings.dueling else np.eye(choices)
        self.mixing = mixing.astype(np.float32)
        random = np.random.default_rng(task.seed)
        self.network = FeedForward(random, len(task.fields), settings.hidden, len(mixing), _FIRST_GAIN)

    def forward(self, inputs: Array) -> torch.Tensor:
        return self.network(without_memory(inputs)) @ torch.from_numpy(self.mixing)

    def without_gradient(self, inputs: Array) -> Array:
        return self.network.forward_pass(without_memory(inputs))[0] @ self.mixing


class GreedyPolicy:
    """`actions` has what the game is given for each choice."""

    def __init__(self, settings: Settings, task: optgap.Task) -> None:
        self.actions = np.arange(len(task.choices)) if task.choices else _levels(task, settings.levels or 0)
        self.values = ActionValues(settings, task, len(self.actions))
        self._centre = np.append(task.horizon / 2, task.observation_centre[1:])
        self._scale = np.append(task.horizon / 2, task.observation_scale[1:])

    def __call__(self, obs: optgap.Observation) -> Array:
        return self.actions[self.choose(self.inputs(np.asarray(obs)))]

    def inputs(self, observations: Array) -> Array:
        return ((observations - self._centre) / self._scale).astype(np.float32, order="C")

    def choose(self, inputs: Array) -> Array:
        return self.values.without_gradient(inputs).argmax(axis=1)

    def weights(self) -> Weights:
        return self.values.network.weights | {"actions": self.actions}


def _levels(task: optgap.Task, count: int) -> Array:
    """The idle action first, and then evenly spaced ones on each side of it, as far as a scaled environment reaches."""
    anywhere = task.observation([task.observation_centre] * 2)
    low, high = task.from_scaled(lambda _: np.array([-1.0, 1.0]), task.reach)(anywhere)[:, 0]
    idle = task.idle(anywhere)[0, 0]
    below = round((count - 1) * (idle - low) / (high - low)) if high > low else 0
    return np.concatenate([np.linspace(idle, low, below + 1), np.linspace(idle, high, count - below)[1:]])


def restored_policy(settings: Settings, task: optgap.Task) -> GreedyPolicy:
    policy = GreedyPolicy(settings, task)
    restore(policy.weights(), task.directory)
    return policy
