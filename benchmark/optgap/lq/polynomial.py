"""Sparse time-varying polynomials of degree two, evaluated on batches by one compiled loop."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numba import njit

from optgap.game import Array, Step

Term = tuple[int, int, Array]
"""Two positions in z = (1, inputs), and the coefficient of their product at each step."""

_NOTHING = np.empty((0, 0))
_CHUNK = 256  # paths at a time, so that z stays in the first-level cache


def linear(row: Array) -> list[Term]:
    """The terms of row[k] · inputs."""
    return [(0, 1 + int(i), row[:, i]) for i in np.flatnonzero(row.any(axis=0))]


def linear_map(matrices: Array) -> list[list[Term]]:
    """The terms of each entry of matrices[k] @ inputs."""
    return [linear(row) for row in matrices.swapaxes(0, 1)]


def quadratic(form: Array) -> list[Term]:
    """The terms of inputsᵀ form[k] inputs, for a symmetric form."""
    pairs = np.argwhere(np.triu(form.any(axis=0))).tolist()
    return [(1 + i, 1 + j, form[:, i, j] * (1 if i == j else 2)) for i, j in pairs]


class Polynomials:
    """Several outputs, each a sum of terms in up to three batches of inputs laid side by side."""

    def __init__(self, outputs: Sequence[list[Term]], steps: int, inputs: int) -> None:
        terms = [(output, *term) for output, terms in enumerate(outputs) for term in terms]
        self._outputs, self._inputs = len(outputs), inputs
        self._places = np.array([term[:3] for term in terms], np.uint64).reshape(-1, 3)
        self._coefficients = np.empty((steps, len(terms)))
        for column, term in enumerate(terms):
            self._coefficients[:, column] = term[3]
        self._indices = np.arange(steps)

    @classmethod
    def of_matrices(cls, matrices: Array) -> Self:
        """The map from inputs to matrices[k] @ inputs."""
        return cls(linear_map(matrices), len(matrices), matrices.shape[2])

    def __call__(self, step: Step, first: Array, second: Array = _NOTHING, third: Array = _NOTHING) -> Array:
        """The outputs as (outputs, paths)."""
        return _evaluate(
            self._places,
            self._coefficients,
            self._outputs,
            self._inputs,
            self._indices[step : step + 1] if type(step) is int else np.array(step, np.int64, ndmin=1),
            np.ascontiguousarray(first.T, float),
            np.ascontiguousarray(second.T, float),
            np.ascontiguousarray(third.T, float),
        )


@njit(inline="always")
def _copy(batch: Array, first: Any, width: Any, z: Array, row: int) -> None:
    for column in range(len(batch)):
        for path in range(width):
            z[row + column, path] = batch[column, first + path]


@njit(cache=True, fastmath={"contract"})
def _evaluate(
    places: Array, coefficients: Array, outputs: int, inputs: int, steps: Array, a: Array, b: Array, c: Array
) -> Array:
    paths = a.shape[1]
    if len(a) + len(b) + len(c) != inputs or (len(b) and b.shape[1] != paths) or (len(c) and c.shape[1] != paths):
        raise ValueError("a state, action or noise has the wrong shape for this game")
    if len(steps) not in (1, paths) or steps.min() < 0 or steps.max() >= len(coefficients):
        raise ValueError("a step index is outside this game")
    result = np.zeros((outputs, paths))
    z = np.empty((1 + inputs, min(paths, _CHUNK)))
    z[0] = 1
    for start in range(0, paths, _CHUNK):
        first, width = np.uint64(start), np.uint64(min(_CHUNK, paths - start))
        _copy(a, first, width, z, 1)
        _copy(b, first, width, z, 1 + len(a))
        _copy(c, first, width, z, 1 + len(a) + len(b))
        term = 0
        while term < len(places):
            output, left, right = places[term, 0], places[term, 1], places[term, 2]
            shared = coefficients[steps[0], term]
            if len(steps) > 1:
                for path in range(width):
                    own = coefficients[np.uint64(steps[first + path]), term]
                    result[output, first + path] += own * z[left, path] * z[right, path]
            elif term + 2 < len(places) and places[term + 2, 0] == output:
                # Three terms in a pass, since it is the loads and stores that take the time.
                second, left2, right2 = coefficients[steps[0], term + 1], places[term + 1, 1], places[term + 1, 2]
                third, left3, right3 = coefficients[steps[0], term + 2], places[term + 2, 1], places[term + 2, 2]
                for path in range(width):
                    total = result[output, first + path] + shared * z[left, path] * z[right, path]
                    total += second * z[left2, path] * z[right2, path]
                    result[output, first + path] = total + third * z[left3, path] * z[right3, path]
                term += 2
            else:
                for path in range(width):
                    result[output, first + path] += shared * z[left, path] * z[right, path]
            term += 1
    return result
