"""Time-varying linear and quadratic forms, evaluated on batches.

A small or sparse game is a list of terms, which one compiled loop adds up. That serves any game and staggered
clocks, and needs no compilation for a new game. A large, dense one is quicker as matrix products.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from optgap.compiling import kernel
from optgap.contracts.game import Array, Step

_NOTHING = np.empty((0, 0))
_CHUNK = 256  # paths at a time, so that z stays in the first-level cache
_MOST_TERMS = 1_000  # past this, matrix products win
_WRONG_SHAPE = "a state, action or noise has the wrong shape for this game"
_MOST_DENSITY = 0.05  # a matrix with a smaller share of terms is quicker term by term, whatever its size
_WRONG_STEP = "a step index is outside this game"


@dataclass(frozen=True)
class Linear:
    """The outputs matrices[k] @ z[:columns]. The leading axis is that of the steps, or 1."""

    matrices: Array


@dataclass(frozen=True)
class Quadratic:
    """The one output z[:rows] @ matrices[k] @ z[:columns] + constant[k]. Its square part is symmetric."""

    matrices: Array
    constant: Array


class Polynomials:
    """Several forms of z, which is up to three batches of inputs laid side by side."""

    def __init__(self, forms: list[Linear | Quadratic], steps: int, inputs: int) -> None:
        self._steps = steps
        self._inputs = inputs
        self._indices = np.arange(steps)
        used = [np.asarray(form.matrices.any(axis=0)) for form in forms]
        self._parts: list[Polynomials | _Dense] = []
        if _is_dense(used):
            self._parts = [
                _Dense(form, each) if _is_dense([each]) else Polynomials([form], steps, inputs)
                for form, each in zip(forms, used, strict=True)
            ]
            return
        outputs = [terms for form in forms for terms in _terms(form)]
        terms = [(output, *term) for output, terms in enumerate(outputs) for term in terms]
        self._outputs = len(outputs)
        self._places = np.array([term[:3] for term in terms], np.uint64).reshape(-1, 3)
        self._coefficients = np.empty((steps, len(terms)))
        for column, term in enumerate(terms):
            self._coefficients[:, column] = term[3]

    def __call__(self, step: Step, first: Array, second: Array = _NOTHING, third: Array = _NOTHING) -> Array:
        """The outputs as (outputs, paths)."""
        steps = self._indices[step : step + 1] if type(step) is int else np.array(step, np.int64, ndmin=1)
        if self._parts:
            return self._part_by_part(steps, np.vstack([batch.T for batch in (first, second, third) if len(batch)]))
        return _add_up_terms(
            self._places,
            self._coefficients,
            self._outputs,
            self._inputs,
            steps,
            np.ascontiguousarray(first.T, float),
            np.ascontiguousarray(second.T, float),
            np.ascontiguousarray(third.T, float),
        )

    def _part_by_part(self, steps: Array, z: Array) -> Array:
        if len(z) != self._inputs:
            raise ValueError(_WRONG_SHAPE)
        if len(steps) not in (1, z.shape[1]) or steps.min() < 0 or steps.max() >= self._steps:
            raise ValueError(_WRONG_STEP)
        return np.vstack([part(steps, z.T) for part in self._parts])


def _is_dense(used: list[Array]) -> bool:
    return sum(map(np.count_nonzero, used)) > max(_MOST_TERMS, _MOST_DENSITY * sum(each.size for each in used))


class _Dense:
    """A form with too many terms to add up one by one, as a matrix product over the columns that it uses."""

    def __init__(self, form: Linear | Quadratic, used: Array) -> None:
        self._form = form
        self._columns = np.flatnonzero(used.any(axis=0))
        self._matrices = form.matrices.take(self._columns, axis=2)

    def __call__(self, steps: Array, z: Array) -> Array:
        count, rows, _ = self._matrices.shape
        inputs = z.T[self._columns]
        if count > 1 and len(steps) > 1:
            product = _each_at_its_own_step(self._matrices, steps, inputs.T.copy()).T
        else:
            product = self._matrices[steps[0] % count] @ inputs
        if isinstance(self._form, Quadratic):
            return np.einsum("ip,ip->p", z.T[:rows], product) + self._form.constant[steps]
        return product


def side_by_side(*matrices: Array) -> Array:
    """Join the columns of matrices whose leading axis is that of the steps, or 1."""
    count = max(map(len, matrices))
    return np.concatenate([np.broadcast_to(each, (count, *each.shape[1:])) for each in matrices], axis=2)


def _terms(form: Linear | Quadratic) -> list[list[tuple[int, int, Array]]]:
    """For each output its terms: two places in (1, z), and the coefficient of their product at each step."""
    matrices = form.matrices
    used = np.asarray(matrices.any(axis=0))
    if isinstance(form, Linear):
        return [[(0, 1 + j, matrices[:, i, j]) for j in np.flatnonzero(row).tolist()] for i, row in enumerate(used)]
    pairs = np.argwhere(np.triu(used)).tolist()
    terms = [(1 + i, 1 + j, matrices[:, i, j] * (2 if i < j < len(used) else 1)) for i, j in pairs]
    return [[*terms, (0, 0, form.constant)] if form.constant.any() else terms]


@kernel(fastmath={"contract", "reassoc"})
def _each_at_its_own_step(matrices: Array, steps: Array, z: Array) -> Array:
    """matrices[steps[path]] @ z[path], as (paths, rows)."""
    products = np.empty((len(z), matrices.shape[1]))
    for path in np.argsort(steps):  # so that a step's matrix is read from memory once
        matrix = matrices[steps[path]]
        for row in range(len(matrix)):
            total = 0.0
            for column in range(z.shape[1]):
                total += matrix[row, column] * z[path, column]
            products[path, row] = total
    return products


@njit(inline="always")
def _copy(batch: Array, first: Any, width: Any, z: Array, row: int) -> None:
    for column in range(len(batch)):
        for path in range(width):
            z[row + column, path] = batch[column, first + path]


@kernel(fastmath={"contract"})
def _add_up_terms(
    places: Array, coefficients: Array, outputs: int, inputs: int, steps: Array, a: Array, b: Array, c: Array
) -> Array:
    """result[output] = Σ coefficient × z[left] × z[right] over the terms, where z = (1, a, b, c).

    `places` has each term's (output, left, right), sorted by output, and `coefficients` is (steps, terms).
    The indices are unsigned so that numba adds no test for a negative one, which would stop vectorisation.
    """
    paths = a.shape[1]
    if len(a) + len(b) + len(c) != inputs or (len(b) and b.shape[1] != paths) or (len(c) and c.shape[1] != paths):
        raise ValueError(_WRONG_SHAPE)
    if len(steps) not in (1, paths) or steps.min() < 0 or steps.max() >= len(coefficients):
        raise ValueError(_WRONG_STEP)
    result = np.zeros((outputs, paths))
    z = np.empty((1 + inputs, min(paths, _CHUNK)))
    z[0] = 1
    shared = coefficients[steps[0]]
    for start in range(0, paths, _CHUNK):
        first = np.uint64(start)
        width = np.uint64(min(_CHUNK, paths - start))
        _copy(a, first, width, z, 1)
        _copy(b, first, width, z, 1 + len(a))
        _copy(c, first, width, z, 1 + len(a) + len(b))
        term = 0
        while term < len(places):
            output, left, right = places[term]
            coefficient = shared[term]
            if len(steps) > 1:
                for path in range(width):
                    own = coefficients[np.uint64(steps[first + path]), term]
                    result[output, first + path] += own * z[left, path] * z[right, path]
            elif term + 2 < len(places) and places[term + 2, 0] == output:
                # Three terms in a pass, since it is the loads and stores that take the time.
                _, left2, right2 = places[term + 1]
                _, left3, right3 = places[term + 2]
                coefficient2 = shared[term + 1]
                coefficient3 = shared[term + 2]
                for path in range(width):
                    total = result[output, first + path] + coefficient * z[left, path] * z[right, path]
                    total += coefficient2 * z[left2, path] * z[right2, path]
                    result[output, first + path] = total + coefficient3 * z[left3, path] * z[right3, path]
                term += 2
            else:
                for path in range(width):
                    result[output, first + path] += coefficient * z[left, path] * z[right, path]
            term += 1
    return result
