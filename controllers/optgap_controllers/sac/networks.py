"""SAC's actor and critics, as ordinary torch modules on scaled observations and actions."""

import torch
from torch import nn
from torch.nn.functional import linear

import optgap
from optgap import Array
from optgap_controllers.checkpoints import module_weights, restore

_LOG_DEVIATION_BOUNDS = (-10.0, 2.0)


class Perceptron(nn.Module):
    """Two ReLU layers and a linear head."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        layers = [nn.Linear(inputs, hidden), nn.Linear(hidden, hidden), nn.Linear(hidden, outputs)]
        self.layers = nn.ModuleList(layers)
        # A module's call costs as much as its layer does.
        self._weights = [(layer.weight, layer.bias) for layer in layers]

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        first, second, head = self._weights
        joined = torch.cat(inputs, dim=1) if len(inputs) > 1 else inputs[0]
        return linear(linear(linear(joined, *first).relu_(), *second).relu_(), *head)


class Actor(Perceptron):
    """A Gaussian whose draws tanh squashes into [−1, 1]."""

    def __init__(self, fields: int, hidden: int, actions: int) -> None:
        super().__init__(fields, hidden, 2 * actions)

    def mean_and_log_deviation(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        mean, log_deviation = self.forward(observations).chunk(2, dim=1)
        return mean, log_deviation.clamp(*_LOG_DEVIATION_BOUNDS)

    @torch.no_grad()
    def mode(self, observations: Array) -> torch.Tensor:
        return self.mean_and_log_deviation(torch.from_numpy(observations))[0].tanh()


def restored_policy(hidden: int, reach: float | None, task: optgap.Task) -> optgap.Policy:
    actor = Actor(len(task.fields), hidden, len(task.action_scale))
    restore(module_weights(actor), task.directory)
    return task.from_scaled(actor.mode, reach)
