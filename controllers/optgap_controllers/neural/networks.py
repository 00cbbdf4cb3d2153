"""The networks. Each has one forward pass, in NumPy, for acting and training alike, and its own backward pass.

Torch sees a network as one flat parameter and one differentiable operation.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.polynomial.chebyshev import chebvander

from optgap import Array
from optgap_controllers.neural import kernels

Weights = dict[str, Array]


@dataclass(frozen=True)
class Chunks:
    """Runs of consecutive steps, side by side.

    inputs: (steps, runs, inputs), float32.
    memory: (runs, memory), as it was before the first step.
    fresh: (steps, runs), true where an episode starts, so that the memory is wiped.
    """

    inputs: Array
    memory: Array
    fresh: Array


class Network(torch.nn.Module):
    memory_size = 0

    def __init__(self, initial: Weights) -> None:
        super().__init__()
        self._shapes = {name: array.shape for name, array in initial.items()}
        flat = np.concatenate([array.ravel() for array in initial.values()]).astype(np.float32)
        self.flat = torch.nn.Parameter(torch.from_numpy(flat))
        self.weights = self.named(flat)

    def named(self, flat: Array) -> Weights:
        """Views of a flat array, shaped like the weights."""
        parts = np.split(flat, np.cumsum([np.prod(shape) for shape in self._shapes.values()])[:-1])
        return {name: part.reshape(shape) for (name, shape), part in zip(self._shapes.items(), parts, strict=True)}

    def run(self, chunks: Chunks) -> tuple[Array, Array, Any]:
        """The outputs as (steps × runs, outputs), the memory afterwards, and a tape for `back`."""
        raise NotImplementedError

    def back(self, tape: Any, slope: Array, slopes: Weights) -> None:
        """Add to `slopes` the loss's slope in each weight, given that in each output."""
        raise NotImplementedError

    def forward(self, chunks: Chunks) -> torch.Tensor:
        return _Differentiable.apply(self.flat, self, chunks)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, flat: torch.Tensor, network: Network, chunks: Chunks) -> torch.Tensor:
        outputs, _, context.tape = network.run(chunks)
        context.network = network
        return torch.from_numpy(outputs)

    @staticmethod
    def backward(context: Any, *slope: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        flat = np.zeros(len(context.network.flat), np.float32)
        context.network.back(context.tape, slope[0].contiguous().numpy(), context.network.named(flat))
        context.tape = None
        return torch.from_numpy(flat), None, None


def _orthogonal(random: np.random.Generator, rows: int, columns: int) -> Array:
    left, _, right = np.linalg.svd(random.standard_normal((rows, columns)), full_matrices=False)
    return left @ right


def _head(random: np.random.Generator, hidden: int, outputs: int, gain: float) -> Weights:
    return {"head": gain * _orthogonal(random, hidden, outputs), "head_bias": np.zeros(outputs)}


def _head_back(weights: Weights, hidden: Array, slope: Array, slopes: Weights) -> Array:
    slopes["head"] += np.dot(hidden.T, slope)
    slopes["head_bias"] += slope.sum(axis=0)
    return np.dot(slope, weights["head"].T)


class FeedForward(Network):
    """Two tanh layers and a linear head."""

    _BLOCK = 512  # rows at a time, so that a layer's output is still in the cache for the next

    def __init__(self, random: np.random.Generator, inputs: int, hidden: int, outputs: int, gain: float) -> None:
        first = {"first": _orthogonal(random, inputs, hidden), "first_bias": np.zeros(hidden)}
        second = {"second": _orthogonal(random, hidden, hidden), "second_bias": np.zeros(hidden)}
        super().__init__(first | second | _head(random, hidden, outputs, gain))

    def run(self, chunks: Chunks) -> tuple[Array, Array, Any]:
        w, rows = self.weights, chunks.inputs.reshape(-1, chunks.inputs.shape[2])
        outputs, tape = np.empty((len(rows), len(w["head_bias"])), np.float32), []
        for start in range(0, len(rows), self._BLOCK):
            block = slice(start, start + self._BLOCK)
            first = kernels.tanh_layer(np.dot(rows[block], w["first"]), w["first_bias"])
            second = kernels.tanh_layer(np.dot(first, w["second"]), w["second_bias"])
            np.dot(second, w["head"], out=outputs[block])
            tape.append((block, rows[block], first, second))
        outputs += w["head_bias"]
        return outputs, chunks.memory, tape

    def back(self, tape: Any, slope: Array, slopes: Weights) -> None:
        for block, rows, first, second in reversed(tape):
            inner = _head_back(self.weights, second, slope[block], slopes)
            kernels.tanh_layer_back(inner, second, slopes["second_bias"])
            slopes["second"] += np.dot(first.T, inner)
            inner = kernels.tanh_layer_back(np.dot(inner, self.weights["second"].T), first, slopes["first_bias"])
            slopes["first"] += np.dot(rows.T, inner)


class Recurrent(Network):
    """One LSTM layer and a linear head. The rows of `gates` take the last output, the inputs, and 1."""

    def __init__(self, random: np.random.Generator, inputs: int, hidden: int, outputs: int, gain: float) -> None:
        rows = [_orthogonal(random, hidden, 4 * hidden), 2 * _orthogonal(random, inputs, 4 * hidden)]
        forget_bias = np.repeat([[0.0, 1.0, 0.0, 0.0]], hidden, axis=1)
        super().__init__({"gates": np.vstack([*rows, forget_bias])} | _head(random, hidden, outputs, gain))
        self.units, self.memory_size = hidden, 2 * hidden

    def run(self, chunks: Chunks) -> tuple[Array, Array, Any]:
        w, units, (steps, runs, _) = self.weights, self.units, chunks.inputs.shape
        joined = np.empty((steps, runs, len(w["gates"])), np.float32)
        joined[:, :, units:-1], joined[:, :, -1] = chunks.inputs, 1
        gates = np.empty((steps, runs, 4 * units), np.float32)
        cells, shown = np.empty((2, steps + 1, runs, units), np.float32)
        squashed = np.empty((steps, runs, units), np.float32)
        shown[0], cells[0] = chunks.memory[:, :units], chunks.memory[:, units:]
        for step, restarts in enumerate(np.count_nonzero(chunks.fresh, axis=1)):
            joined[step, :, :units] = shown[step]
            if restarts:
                joined[step, chunks.fresh[step], :units] = cells[step, chunks.fresh[step]] = 0
            np.dot(joined[step], w["gates"], out=gates[step])
            kernels.lstm_cell(gates[step], cells[step], cells[step + 1], squashed[step], shown[step + 1])
        hidden = shown[1:].reshape(-1, units)
        tape = joined, gates, cells, squashed, hidden, chunks.fresh
        return np.dot(hidden, w["head"]) + w["head_bias"], np.hstack([shown[-1], cells[-1]]), tape

    def back(self, tape: Any, slope: Array, slopes: Weights) -> None:
        joined, gates, cells, squashed, hidden, fresh = tape
        shown_slope = _head_back(self.weights, hidden, slope, slopes).reshape(squashed.shape)
        cell_slope, recurrent = (np.zeros_like(cells[0]), np.ascontiguousarray(self.weights["gates"][: self.units].T))
        for step in reversed(range(len(gates))):
            kernels.lstm_cell_back(gates[step], cells[step], squashed[step], shown_slope[step], cell_slope)
            if step:
                earlier = np.dot(gates[step], recurrent)
                earlier[fresh[step]] = cell_slope[fresh[step]] = 0
                shown_slope[step - 1] += earlier
        slopes["gates"] += np.dot(joined.reshape(len(hidden), -1).T, gates.reshape(len(hidden), -1))


class Scheduled(Network):
    """Linear in its inputs, with gains that are smooth functions of time.

    The first input is time, from −1 to 1. A gain is the sinh of a Chebyshev series in it, so a step of one
    size can tune a gain of 0.1 or of 100: near the horizon they differ by that much.
    """

    _KNOTS = 129

    def __init__(self, random: np.random.Generator, inputs: int, degree: int, outputs: int, gain: float) -> None:
        super().__init__({"series": gain * random.standard_normal((degree + 1, outputs, inputs))})
        damping = 1 / np.maximum(1, np.arange(degree + 1))
        self._basis = (chebvander(np.linspace(-1, 1, self._KNOTS), degree) * damping).astype(np.float32)
        self._tabled = b""

    def run(self, chunks: Chunks) -> tuple[Array, Array, Any]:
        if (current := self.weights["series"].tobytes()) != self._tabled:
            self._tabled, self._table = current, np.sinh(np.tensordot(self._basis, self.weights["series"], 1))
        terms = chunks.inputs.reshape(-1, chunks.inputs.shape[2]).copy()
        time, terms[:, 0] = terms[:, 0].copy(), 1
        return kernels.scheduled(self._table, time, terms), chunks.memory, (self._table, time, terms)

    def back(self, tape: Any, slope: Array, slopes: Weights) -> None:
        table, time, terms = tape
        table_slope = np.zeros_like(table)
        kernels.scheduled_back(table_slope, time, terms, slope)
        slopes["series"] += np.tensordot(self._basis.T, table_slope * np.sqrt(1 + table * table), 1)
