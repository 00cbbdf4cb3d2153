"""The noise that an actor explores with: Gaussian around its output, or Gumbel's on its logits if it has choices."""

import math

import numpy as np
import torch
from scipy.special import log_softmax, softmax

import optgap
from optgap import Array
from optgap_controllers.networks.activations import FAST
from optgap_controllers.neural.settings import Settings

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
_UNBOUNDED = 1e30  # the kernels assume finite numbers

type Exploration = Gaussian | Categorical


def exploration_for(settings: Settings, task: optgap.Task) -> Exploration:
    return Categorical() if task.choices else Gaussian(settings, task)


class Gaussian:
    """Each action's deviation is on a schedule if the settings give its final value, and is otherwise learned.

    Noise around an action that is past its bound changes nothing, so an actor that gets there would stay. With
    `explores_inside` the noise is centred within the bounds: a deviation inside them at first, and on them at the end.
    """

    def __init__(self, settings: Settings, task: optgap.Task) -> None:
        self._first = settings.exploration
        self._final = settings.final_exploration
        self._log_deviation = torch.full(task.action_scale.shape, math.log(settings.exploration))
        self.parameters = [self._log_deviation] if self._final is None else []
        bounds = np.array([task.action_space.low, task.action_space.high]) / task.action_scale
        if not settings.explores_inside:
            bounds[:] = [[-np.inf], [np.inf]]
        self._bounds = bounds.clip(-_UNBOUNDED, _UNBOUNDED).astype(np.float32)
        self.advance(0.0)

    @property
    def log_deviation(self) -> Array:
        return self._log_deviation.numpy()

    def advance(self, progress: float) -> None:
        """Move the schedules to this share of the budget."""
        if self._final is not None:
            self.log_deviation[:] = math.log(self._first) + progress * math.log(self._final / self._first)
        low, high = self._bounds
        margin = np.minimum((1 - progress) * np.exp(self.log_deviation), (high - low) / 2)
        self._limits = np.array([low + margin, high - margin])

    def noise(self, random: np.random.Generator, shape: tuple[int, ...]) -> Array:
        """What to add to the actor's outputs."""
        return np.exp(self.log_deviation) * random.standard_normal(shape, np.float32)

    def centre(self, outputs: Array) -> Array:
        return _held(outputs, self._limits)

    def log_probability(self, outputs: Array, sampled: Array) -> Array:
        return _log_density(self.centre(outputs), sampled, self.log_deviation)

    def backward_pass(self, outputs: Array, sampled: Array, gradient: Array) -> Array:
        """From the loss's gradient in each log-probability, that in the outputs. It adds to the deviation's own."""
        in_outputs, in_deviation = _backward(
            outputs, self.centre(outputs), sampled, self.log_deviation, gradient, self._bounds
        )
        if self._log_deviation.grad is not None:
            self._log_deviation.grad.numpy()[:] += in_deviation
        return in_outputs


class Categorical:
    """The largest logit, after Gumbel's noise is added, is a draw from their softmax."""

    parameters: tuple[torch.Tensor, ...] = ()

    def advance(self, progress: float) -> None:
        """The logits' own size sets how much it explores."""

    def noise(self, random: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return random.gumbel(size=shape).astype(np.float32)

    def centre(self, outputs: Array) -> Array:
        return outputs

    def log_probability(self, outputs: Array, sampled: Array) -> Array:
        return log_softmax(outputs.T.copy(), axis=0)[sampled.argmax(axis=1), np.arange(len(outputs))]

    def backward_pass(self, outputs: Array, sampled: Array, gradient: Array) -> Array:
        is_taken = np.arange(outputs.shape[1])[:, None] == sampled.argmax(axis=1)
        return (gradient * (is_taken - softmax(outputs.T.copy(), axis=0))).T.copy()


@optgap.kernel(**FAST)
def _held(outputs: Array, limits: Array) -> Array:
    held = np.empty_like(outputs)
    for action in range(outputs.shape[1]):
        for row in range(len(outputs)):
            held[row, action] = min(max(outputs[row, action], limits[0, action]), limits[1, action])
    return held


@optgap.kernel(**FAST)
def _log_density(centre: Array, sampled: Array, log_deviation: Array) -> Array:
    density = np.full(len(centre), -(log_deviation + _LOG_ROOT_TWO_PI).sum(), np.float32)
    for action, half_precision in enumerate(np.exp(-2 * log_deviation) / 2):
        for row in range(len(centre)):
            density[row] -= half_precision * (sampled[row, action] - centre[row, action]) ** 2
    return density


@optgap.kernel(**FAST)
def _backward(
    outputs: Array, centre: Array, sampled: Array, log_deviation: Array, gradient: Array, bounds: Array
) -> tuple[Array, Array]:
    """The gradient in the centre passes to the output, unless it would take that further past a bound."""
    in_outputs = np.empty_like(outputs)
    in_deviation = np.empty_like(log_deviation)
    for action, precision in enumerate(np.exp(-2 * log_deviation)):
        low, high = bounds[:, action]
        total = 0.0
        for row in range(len(centre)):
            noise = sampled[row, action] - centre[row, action]
            slope = gradient[row] * precision * noise
            is_outward = outputs[row, action] < low if slope > 0 else outputs[row, action] > high
            in_outputs[row, action] = 0 if is_outward else slope
            total += gradient[row] * (precision * noise * noise - 1)
        in_deviation[action] = total
    return in_outputs, in_deviation
