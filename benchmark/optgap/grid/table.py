"""A function of the state, held on a grid: local cubics between the nodes, and straight lines beyond the box."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types, uint64
from numba.extending import intrinsic

from optgap.compiling import kernel
from optgap.contracts.game import Array

_FAST = {"fastmath": {"contract"}, "error_model": "numpy"}
_ROUNDING = 1e-9
_ON_NODE = 0.005  # of a cell


@dataclass(frozen=True)
class Grid:
    """Evenly spaced `nodes` on each axis from `low` to `high`. An axis that is `whole` has every whole number."""

    low: Array
    high: Array
    nodes: tuple[int, ...]
    whole: tuple[bool, ...]

    @property
    def size(self) -> int:
        return math.prod(self.nodes)

    @property
    def table_shape(self) -> tuple[int, ...]:
        return tuple(count + 2 for count in self.nodes)

    def points(self) -> Array:
        """(size, states)."""
        axes = map(np.linspace, self.low, self.high, self.nodes, strict=True)
        return np.reshape(np.meshgrid(*axes, indexing="ij"), (len(self.nodes), -1)).T

    def outside(self, state: Array) -> Array:
        """(paths, states): where a state is beyond the box by more than rounding."""
        margin = _ROUNDING * (self.high - self.low + abs(self.high))
        return (state < self.low - margin) | (state > self.high + margin)

    def off_nodes(self, state: Array, random: np.random.Generator) -> Array:
        """Each state that is on a node moves into a cell beside it, unless it is whole."""
        spacing = (self.high - self.low) / (np.array(self.nodes) - 1)
        place = (state - self.low) / np.where(spacing > 0, spacing, 1)
        is_on_node = (abs(place - place.round()) < _ON_NODE) & ~np.array(self.whole)
        moved = random.uniform(*np.clip([state - spacing, state + spacing], self.low, self.high))
        return np.where(is_on_node, moved, state)

    def table(self, values: Array) -> Array:
        """The values at `points`, with one more node beyond each end, on the parabola through the last three."""
        table = np.pad(values.reshape(self.nodes), 1)
        for axis, count in enumerate(self.nodes):
            lines = np.moveaxis(table, axis, 0)
            for inward in (lines, lines[::-1]):
                inward[0] = 3 * (inward[1] - inward[2]) + inward[3] if count > 2 else 2 * inward[1] - inward[2]
        return table

    def add_values(self, table: Array, state: Array, reward: Array) -> Array:
        """A new array of each path's `reward` plus the table's value at its `state`."""
        columns = np.ascontiguousarray(state.T, float)
        if columns.shape != (len(self.nodes), *np.shape(reward)):
            raise ValueError("step must give a state of (paths, states) and a reward of (paths,)")
        return _add_values(table.ravel(), self._axes, columns, np.ascontiguousarray(reward, float))

    @cached_property
    def _axes(self) -> Array:
        """For each axis: its start, the nodes in a unit, and the last node's index."""
        last = np.array(self.nodes) - 1.0
        span = self.high - self.low
        return np.column_stack([self.low, np.divide(last, span, out=np.zeros_like(last), where=span > 0), last])


_BLOCK = 256  # paths whose weights stay in the processor's first cache
_AXIS = 4 * _BLOCK


@intrinsic
def _mixed_rows(typing: Any, table: Any, first: Any, row: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Four neighbours in each of four rows, with the rows weighted by a to d. numba doesn't vectorise this itself."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, place, stride, *weights = arguments
        numbers = context.make_array(signature.args[0])(context, builder, array).data
        vector = ir.VectorType(ir.DoubleType(), 4)
        index = ir.IntType(32)
        total = vector([0.0] * 4)
        for weight in weights:
            neighbours = builder.load(builder.bitcast(builder.gep(numbers, [place]), vector.as_pointer()), align=8)
            single = builder.insert_element(vector(None), weight, index(0))
            repeated = builder.shuffle_vector(single, single, ir.VectorType(index, 4)(None))
            total = builder.fadd(total, builder.fmul(neighbours, repeated, flags=["contract"]), flags=["contract"])
            place = builder.add(place, stride)
        lanes = [builder.extract_element(total, index(lane)) for lane in range(4)]
        return context.make_tuple(builder, signature.return_type, lanes)

    return types.UniTuple(types.float64, 4)(table, first, row, a, b, c, d), generate


@njit(inline="always", **_FAST)
def _four(weights: Array, axis: int, path: int) -> tuple[float, float, float, float]:
    at = uint64(axis * _AXIS + path)
    return weights[at], weights[at + uint64(_BLOCK)], weights[at + uint64(2 * _BLOCK)], weights[at + uint64(3 * _BLOCK)]


@njit(inline="always", **_FAST)
def _dot(first: tuple[float, ...], second: tuple[float, ...]) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2] + first[3] * second[3]


@kernel(**_FAST)
def _weigh(coordinates: Array, start: float, density: float, last: float, weights: Array, firsts: Array) -> None:
    """Catmull and Rom's four weights for each coordinate, and the first of their nodes. This loop is vectorised."""
    for path in range(len(coordinates)):
        place = (coordinates[path] - start) * density
        inside = min(place, last) if place > 0 else 0.0  # which is also 0 for a NaN
        cell = min(np.floor(inside), last - 1)
        t = inside - cell
        below = min(place, 0.0) / 2
        above = (place - inside) / 2 - below
        weights[path] = ((1 - 0.5 * t) * t - 0.5) * t - below
        weights[_BLOCK + path] = (1.5 * t - 2.5) * t * t + 1 - above
        weights[2 * _BLOCK + path] = ((2 - 1.5 * t) * t + 0.5) * t + below
        weights[3 * _BLOCK + path] = 0.5 * (t - 1) * t * t + above
        firsts[path] = firsts[path] * (last + 3) + cell


@kernel(**_FAST)
def _add_values(table: Array, axes: Array, columns: Array, reward: Array) -> Array:
    states = len(axes)
    sums = reward.copy()
    weights = np.empty(states * _AXIS)
    firsts = np.empty(_BLOCK)
    row = uint64(axes[-1, 2] + 3)
    plane = row * uint64(axes[max(states - 2, 0), 2] + 3)
    for start in range(0, len(sums), _BLOCK):
        found = sums[start : start + _BLOCK]
        firsts[:] = 0
        for axis in range(states):
            low, density, last = axes[axis]
            _weigh(columns[axis, start : start + _BLOCK], low, density, last, weights[axis * _AXIS :], firsts)
        if states == 1:
            for path in range(len(found)):
                at = uint64(np.int64(firsts[path]))
                neighbours = table[at], table[at + uint64(1)], table[at + uint64(2)], table[at + uint64(3)]
                found[path] += _dot(neighbours, _four(weights, 0, path))
        elif states == 2:
            for path in range(len(found)):
                a, b, c, d = _four(weights, 0, path)
                line = _mixed_rows(table, uint64(np.int64(firsts[path])), row, a, b, c, d)
                found[path] += _dot(line, _four(weights, 1, path))
        else:
            for path in range(len(found)):
                a, b, c, d = _four(weights, 1, path)
                for layer, weight in enumerate(_four(weights, 0, path)):
                    line = _mixed_rows(table, uint64(np.int64(firsts[path])) + uint64(layer) * plane, row, a, b, c, d)
                    found[path] += weight * _dot(line, _four(weights, 2, path))
    return sums
