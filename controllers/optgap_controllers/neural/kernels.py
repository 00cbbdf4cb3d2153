"""The networks' element-wise work, fused and compiled. In torch it costs more than their matrix products."""

from typing import Any

import numpy as np
from numba import float32, njit
from numpy.polynomial import Polynomial

from optgap import Array

_kernel = njit(cache=True, fastmath=True, error_model="numpy")
_inline = njit(inline="always", fastmath=True, error_model="numpy")
_ONE, _HALF, _SATURATED = np.float32(1), np.float32(0.5), np.float32(6)


def _lambert_fraction(depth: int) -> list[tuple[np.float32, ...]]:
    """tanh x = x / (1 + x² / (3 + x² / (5 + …))), as x · top(x²) / bottom(x²), highest power first."""
    top, bottom = Polynomial([1]), Polynomial([2 * depth - 1])
    for odd in range(2 * depth - 3, 0, -2):
        top, bottom = bottom, odd * bottom + Polynomial([0, 1]) * top
    return [tuple(np.float32(c / bottom.coef[0]) for c in part.coef[::-1]) for part in (top, bottom)]


_TOP, _BOTTOM = _lambert_fraction(9)


@_inline
def _horner(c: tuple[float, ...], x: float) -> float:
    return (((c[0] * x + c[1]) * x + c[2]) * x + c[3]) * x + c[4]


@_inline
def _tanh(x: float) -> float:
    """Within 1e-5 of tanh, and unlike the library's it vectorises."""
    held: Any = min(max(x, -_SATURATED), _SATURATED)
    return held * _horner(_TOP, held * held) / _horner(_BOTTOM, held * held)


@_inline
def _sigmoid(x: float) -> float:
    return _HALF + _HALF * _tanh(_HALF * x)


@_kernel
def tanh_layer(sums: Array, bias: Array) -> Array:
    """tanh(sums + bias), in place."""
    for row in range(len(sums)):
        for unit in range(len(bias)):
            sums[row, unit] = _tanh(sums[row, unit] + bias[unit])
    return sums


@_kernel
def tanh_layer_back(slope: Array, output: Array, bias_slope: Array) -> Array:
    """Carry a slope back through `tanh_layer`, in place, and add up the bias's."""
    for row in range(len(slope)):
        for unit in range(len(bias_slope)):
            slope[row, unit] *= _ONE - output[row, unit] * output[row, unit]
            bias_slope[unit] += slope[row, unit]
    return slope


@_kernel
def lstm_cell(gates: Array, before: Array, cell: Array, squashed: Array, output: Array) -> None:
    """Activate the gates (input, forget, output, candidate) in place, and step the cell from `before`."""
    units = before.shape[1]
    for row in range(len(gates)):
        for unit in range(3 * units):
            gates[row, unit] = _sigmoid(gates[row, unit])
        admit, keep, show, candidate = _four(gates[row], units)
        for unit in range(units):
            candidate[unit] = _tanh(candidate[unit])
        for unit in range(units):
            cell[row, unit] = keep[unit] * before[row, unit] + admit[unit] * candidate[unit]
        for unit in range(units):
            squashed[row, unit] = _tanh(cell[row, unit])
            output[row, unit] = show[unit] * squashed[row, unit]


@_kernel
def lstm_cell_back(gates: Array, before: Array, squashed: Array, output_slope: Array, cell_slope: Array) -> None:
    """Turn the gates into the slopes of their sums, and `cell_slope` into that of `before`, in place."""
    units = before.shape[1]
    for row in range(len(gates)):
        admit, keep, show, candidate = _four(gates[row], units)
        for unit in range(units):
            shown, level = output_slope[row, unit] * show[unit], squashed[row, unit]
            cell_slope[row, unit] += shown * (_ONE - level * level)
            show[unit] = shown * level * (_ONE - show[unit])
        for unit in range(units):
            admitted, offer = cell_slope[row, unit] * admit[unit], candidate[unit]
            admit[unit] = admitted * offer * (_ONE - admit[unit])
            candidate[unit] = admitted * (_ONE - offer * offer)
        for unit in range(units):
            cell_slope[row, unit] *= keep[unit]
            keep[unit] = cell_slope[row, unit] * before[row, unit] * (_ONE - keep[unit])


@_inline
def _four(gates: Array, units: int) -> tuple[Array, Array, Array, Array]:
    return gates[:units], gates[units : 2 * units], gates[2 * units : 3 * units], gates[3 * units :]


@_inline
def _between(time: float, knots: int) -> tuple[int, float]:
    place = (time + _ONE) * _HALF * float32(knots - 1)
    knot = min(max(int(place), 0), knots - 2)
    return knot, place - float32(knot)


@_kernel
def scheduled(table: Array, time: Array, terms: Array) -> Array:
    """terms · table[knot, output], with the knots spread over times from −1 to 1 and interpolated."""
    result = np.empty((len(terms), table.shape[1]), np.float32)
    for row in range(len(terms)):
        knot, share = _between(time[row], len(table))
        for output in range(table.shape[1]):
            total = float32(0)
            for term in range(terms.shape[1]):
                low = table[knot, output, term]
                total += (low + share * (table[knot + 1, output, term] - low)) * terms[row, term]
            result[row, output] = total
    return result


@_kernel
def scheduled_back(table_slope: Array, time: Array, terms: Array, slope: Array) -> None:
    for row in range(len(terms)):
        knot, share = _between(time[row], len(table_slope))
        for output in range(table_slope.shape[1]):
            for term in range(terms.shape[1]):
                both = slope[row, output] * terms[row, term]
                table_slope[knot, output, term] += (_ONE - share) * both
                table_slope[knot + 1, output, term] += share * both


@njit(cache=True)
def advantages(rewards: Array, values: Array, ended: Array, gamma: float, gae_lambda: float) -> Array:
    """Generalised advantage estimates. `values` has one more step than `rewards`; an episode's end is final."""
    estimates = np.zeros(values.shape)
    for step in range(len(rewards) - 1, -1, -1):
        for env in range(rewards.shape[1]):
            ahead = values[step + 1, env] + gae_lambda * estimates[step + 1, env]
            estimates[step, env] = rewards[step, env] - values[step, env] + (0 if ended[step, env] else gamma * ahead)
    return estimates[:-1]
