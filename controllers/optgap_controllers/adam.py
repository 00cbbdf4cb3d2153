"""Adam (Kingma and Ba, 2015) on one flat array, with the gradient's norm clipped first.

Torch's own costs more a step than a small network does, and making the first one imports its whole compiler.
"""

import math
from collections.abc import Iterable

import numpy as np
import torch

import optgap
from optgap import Array

_MEAN_DECAY = 0.9
_SQUARE_DECAY = 0.999
_EPSILON = 1e-8
_NORM_EPSILON = 1e-6


class FlatAdam:
    """It moves the parameters and their gradients into flat arrays, of which they become views."""

    def __init__(self, parameters: Iterable[torch.Tensor], lr: float, max_grad_norm: float = math.inf) -> None:
        self.learning_rate = lr
        self._max_grad_norm = max_grad_norm
        self._steps = 0
        parameters = list(parameters)
        self.flat = flatten(parameters)
        self.gradient = np.zeros_like(self.flat)
        self._moments = np.zeros((2, len(self.flat)), self.flat.dtype)
        for parameter, gradient in zip(parameters, _views(self.gradient, parameters), strict=True):
            parameter.grad = gradient

    def zero_grad(self) -> None:
        self.gradient.fill(0)

    def step(self) -> None:
        self._steps += 1
        _step(self.flat, self.gradient, self._moments, self._steps, self.learning_rate, self._max_grad_norm)


def flatten(parameters: list[torch.Tensor]) -> Array:
    """One array of all these parameters, which from now on are views of it."""
    flat = np.concatenate([parameter.detach().numpy().ravel() for parameter in parameters])
    for parameter, view in zip(parameters, _views(flat, parameters), strict=True):
        parameter.data = view
    return flat


def _views(flat: Array, like: list[torch.Tensor]) -> list[torch.Tensor]:
    parts = np.split(flat, np.cumsum([each.numel() for each in like])[:-1])
    return [torch.from_numpy(part).view(each.shape) for part, each in zip(parts, like, strict=True)]


@optgap.kernel(fastmath={"reassoc", "contract", "arcp"}, error_model="numpy")
def _step(weights: Array, gradient: Array, moments: Array, steps: int, rate: float, max_norm: float) -> None:
    """m ← β₁m + (1 − β₁)g,   v ← β₂v + (1 − β₂)g²,   w ← w − rate × m̂ / (√v̂ + ε), where ˆ removes the start's bias."""
    number = weights.dtype.type
    squares = 0.0
    for each in gradient:
        squares += each * each
    clip = number(min(1.0, max_norm / (math.sqrt(squares) + _NORM_EPSILON)))
    step_size = number(rate / (1 - _MEAN_DECAY**steps))
    unbias = number(1 / math.sqrt(1 - _SQUARE_DECAY**steps))
    mean = moments[0]
    square = moments[1]
    for index in range(len(weights)):
        clipped = gradient[index] * clip
        mean[index] += number(1 - _MEAN_DECAY) * (clipped - mean[index])
        square[index] += number(1 - _SQUARE_DECAY) * (clipped * clipped - square[index])
        weights[index] -= step_size * mean[index] / (np.sqrt(square[index]) * unbias + number(_EPSILON))
