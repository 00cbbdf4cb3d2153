"""tanh and the logistic function in a form that vectorises, which the math library's don't."""

from typing import Any

import numpy as np
from numba import njit
from numpy.polynomial import Polynomial

FAST: dict[str, Any] = {"fastmath": True, "error_model": "numpy"}
inline = njit(inline="always", **FAST)
ONE = np.float32(1)
HALF = np.float32(0.5)
_SATURATED = np.float32(6)
_FRACTION_DEPTH = 9


def _lambert_fraction() -> list[tuple[np.float32, ...]]:
    """tanh x = x / (1 + x² / (3 + x² / (5 + …))), as x · numerator(x²) / denominator(x²), highest power first."""
    numerator = Polynomial([1])
    denominator = Polynomial([2 * _FRACTION_DEPTH - 1])
    for odd in range(2 * _FRACTION_DEPTH - 3, 0, -2):
        next_denominator = odd * denominator + Polynomial([0, 1]) * numerator
        numerator = denominator
        denominator = next_denominator
    return [tuple(np.float32(c / denominator.coef[0]) for c in part.coef[::-1]) for part in (numerator, denominator)]


_NUMERATOR, _DENOMINATOR = _lambert_fraction()


@inline
def _horner(c: tuple[float, ...], x: float) -> float:
    return (((c[0] * x + c[1]) * x + c[2]) * x + c[3]) * x + c[4]


@inline
def tanh(x: float) -> float:
    """Within 1e-5 of the true one."""
    held: Any = min(max(x, -_SATURATED), _SATURATED)
    return held * _horner(_NUMERATOR, held * held) / _horner(_DENOMINATOR, held * held)


@inline
def sigmoid(x: float) -> float:
    return HALF + HALF * tanh(HALF * x)
