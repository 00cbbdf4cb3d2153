"""A policy that is linear in its inputs, with gains that are smooth functions of time.

The first input is the time t, from −1 to 1, and stands for 1 in the sum. With Chebyshev polynomials T:

    y = G(t) x        G(t) = sinh(Σ_d T_d(t) S_d / max(1, d))        ∂S_d = Σ T_d(t) cosh(…) ∂y xᵀ / max(1, d)

Through the sinh, a step of one size can tune a gain of 0.1 or of 100: near the horizon they differ by that much.
G is tabled at evenly spaced knots, and interpolated.
"""

from typing import Any

import numpy as np
from numba import float32
from numpy.polynomial.chebyshev import chebvander

import optgap
from optgap import Array
from optgap_controllers.checkpoints import Weights
from optgap_controllers.networks.activations import FAST, HALF, ONE, inline
from optgap_controllers.networks.base import Network, Sequences

_KNOTS = 129


class Scheduled(Network):
    def __init__(self, random: np.random.Generator, inputs: int, degree: int, outputs: int, gain: float) -> None:
        super().__init__({"series": gain * random.standard_normal((degree + 1, outputs, inputs))})
        damping = 1 / np.maximum(1, np.arange(degree + 1))
        self._basis = (chebvander(np.linspace(-1, 1, _KNOTS), degree) * damping).astype(np.float32)
        self._tabled_series = b""

    def forward_pass(self, sequences: Sequences, keeps_tape: bool = False) -> tuple[Array, Array, Any]:
        series = self.weights["series"]
        if series.tobytes() != self._tabled_series:
            self._tabled_series = series.tobytes()
            self._gains = np.sinh(np.tensordot(self._basis, series, 1))
        x = sequences.inputs.reshape(-1, sequences.inputs.shape[2]).copy()
        time = x[:, 0].copy()
        x[:, 0] = 1
        return _forward(self._gains, time, x), sequences.memory, (self._gains, time, x)

    def backward_pass(self, tape: Any, output_gradient: Array, gradients: Weights) -> None:
        gains, time, x = tape
        gain_gradient = np.zeros_like(gains)
        _backward(gain_gradient, time, x, output_gradient)
        gradients["series"] += np.tensordot(self._basis.T, gain_gradient * np.sqrt(1 + gains * gains), 1)


@inline
def _between(time: float) -> tuple[int, float]:
    """The knot before this time, and the share of the way to the next."""
    place = (time + ONE) * HALF * float32(_KNOTS - 1)
    knot = min(max(int(place), 0), _KNOTS - 2)
    return knot, place - float32(knot)


@optgap.kernel(**FAST)
def _forward(gains: Array, time: Array, x: Array) -> Array:
    y = np.empty((len(x), gains.shape[1]), np.float32)
    for row in range(len(x)):
        knot, share = _between(time[row])
        for output in range(gains.shape[1]):
            total = float32(0)
            for column in range(x.shape[1]):
                before = gains[knot, output, column]
                total += (before + share * (gains[knot + 1, output, column] - before)) * x[row, column]
            y[row, output] = total
    return y


@optgap.kernel(**FAST)
def _backward(gain_gradient: Array, time: Array, x: Array, dy: Array) -> None:
    for row in range(len(x)):
        knot, share = _between(time[row])
        for output in range(gain_gradient.shape[1]):
            for column in range(x.shape[1]):
                gain_gradient[knot, output, column] += (ONE - share) * dy[row, output] * x[row, column]
            for column in range(x.shape[1]):
                gain_gradient[knot + 1, output, column] += share * dy[row, output] * x[row, column]
