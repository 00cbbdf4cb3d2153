"""One LSTM layer and a linear head. With a row for each run, and ⊙ for the element-wise product:

    (i, f, o, g) = (σ, σ, σ, tanh)([h, x, 1] W)        the input, forget and output gates, and the candidate
    c' = f ⊙ c + i ⊙ g        h' = o ⊙ tanh c'        y = h' W_head + b

Backward through time, with ∂h' from the head and from the next step, and ∂c' from the next step:

    ∂c' += ∂h' ⊙ o ⊙ (1 − tanh² c')        ∂c = ∂c' ⊙ f
    δ = (∂c' ⊙ g ⊙ i(1 − i),  ∂c' ⊙ c ⊙ f(1 − f),  ∂h' ⊙ tanh c' ⊙ o(1 − o),  ∂c' ⊙ i ⊙ (1 − g²))
    ∂W += [h, x, 1]ᵀ δ        ∂h = δ W[rows of h]ᵀ

The memory is (h, c). Where an episode starts both are wiped, and no gradient passes.
"""

from typing import Any

import numpy as np

import optgap
from optgap import Array
from optgap_controllers.checkpoints import Weights
from optgap_controllers.networks.activations import FAST, ONE, inline, sigmoid, tanh
from optgap_controllers.networks.base import (
    Network,
    Sequences,
    head_backward,
    head_forward,
    head_weights,
    orthogonal,
)
from optgap_controllers.networks.matmul import aligned, aligned_copy, matmul

_GATES = 4
_BLOCK = 32  # runs at a time, so that their gates stay in the first-level cache
_INPUT_GAIN = 2.0
_FIRST_BIASES = [0.0, 1.0, 0.0, 0.0]  # the forget gate starts open


class Recurrent(Network):
    def __init__(self, random: np.random.Generator, inputs: int, hidden: int, outputs: int, gain: float) -> None:
        from_hidden = orthogonal(random, hidden, _GATES * hidden)
        from_inputs = _INPUT_GAIN * orthogonal(random, inputs, _GATES * hidden)
        gates = np.vstack([from_hidden, from_inputs, np.repeat(_FIRST_BIASES, hidden)])
        super().__init__({"gates": gates} | head_weights(random, hidden, outputs, gain))
        self.memory_size = 2 * hidden

    def forward_pass(self, sequences: Sequences, keeps_tape: bool = False) -> tuple[Array, Array, Any]:
        y, memory, *tape = _forward(*sequences, keeps_tape, *self.weights.values())
        return y, memory, (sequences.starts, *tape)

    def backward_pass(self, tape: Any, output_gradient: Array, gradients: Weights) -> None:
        _backward(
            *tape, output_gradient, self.weights["gates"], self.weights["head"], gradients["gates"], gradients["head"]
        )
        gradients["head_bias"] += output_gradient.sum(axis=0)


@inline
def _split(gates: Array, units: int) -> tuple[Array, Array, Array, Array]:
    return gates[:units], gates[units : 2 * units], gates[2 * units : 3 * units], gates[3 * units :]


@inline
def _copy(source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@optgap.kernel(**FAST)
def _forward(
    x: Array, memory: Array, starts: Array, keeps_tape: bool, w: Array, head: Array, head_bias: Array
) -> tuple[Array, ...]:
    """The tape has a row for each step and run: [h, x, 1], the gates, c before the step, tanh c' and h'."""
    steps, runs, _ = x.shape
    units = len(head)
    kept_rows = steps * runs if keeps_tape else _BLOCK
    joined = aligned(kept_rows, len(w))
    gates = aligned(kept_rows, _GATES * units)
    cell_before = aligned(kept_rows, units)
    squashed = aligned(kept_rows, units)
    hidden = aligned(kept_rows, units)
    y = np.empty((steps * runs, len(head_bias)), np.float32)
    memory = memory.copy()
    w = aligned_copy(w) if steps * runs > _BLOCK else w
    head_transposed = aligned_copy(head.T)
    for first_run in range(0, runs, _BLOCK):
        size = min(_BLOCK, runs - first_run)
        for step in range(steps):
            place = step * runs + first_run
            first = place if keeps_tape else 0
            for offset in range(size):
                run = first_run + offset
                if starts[step, run]:
                    memory[run] = 0
                _copy(memory[run, :units], joined[first + offset])
                _copy(x[step, run], joined[first + offset, units:])
                joined[first + offset, -1] = 1
                _copy(memory[run, units:], cell_before[first + offset])
            matmul(joined[first : first + size], w, gates[first : first + size], False)
            for offset in range(size):
                row = first + offset
                _cell(gates[row], cell_before[row], memory[first_run + offset, units:], squashed[row], hidden[row])
                _copy(hidden[row], memory[first_run + offset])
            head_forward(hidden[first : first + size], head_transposed, head_bias, y[place : place + size])
    return y, memory, joined, gates, cell_before, squashed, hidden


@inline
def _cell(gates: Array, cell_before: Array, cell: Array, squashed: Array, hidden: Array) -> None:
    """Activate one run's gates in place, and step its cell."""
    units = len(cell)
    for unit in range(3 * units):
        gates[unit] = sigmoid(gates[unit])
    input_gate, forget_gate, output_gate, candidate = _split(gates, units)
    for unit in range(units):
        candidate[unit] = tanh(candidate[unit])
    for unit in range(units):
        cell[unit] = forget_gate[unit] * cell_before[unit] + input_gate[unit] * candidate[unit]
    for unit in range(units):
        squashed[unit] = tanh(cell[unit])
        hidden[unit] = output_gate[unit] * squashed[unit]


@optgap.kernel(**FAST)
def _backward(
    starts: Array,
    joined: Array,
    gates: Array,
    cell_before: Array,
    squashed: Array,
    hidden: Array,
    dy: Array,
    w: Array,
    head: Array,
    dw: Array,
    dhead: Array,
) -> None:
    """It overwrites the tape's gates with δ."""
    steps, runs = starts.shape
    units = len(head)
    recurrent_transposed = aligned_copy(w[:units].T)
    head_transposed = aligned_copy(head.T)
    dhead_transposed = np.zeros_like(head_transposed)
    for first_run in range(0, runs, _BLOCK):
        size = min(_BLOCK, runs - first_run)
        dhidden = np.zeros((size, units), np.float32)
        dcell = np.zeros((size, units), np.float32)
        for step in range(steps - 1, -1, -1):
            first = step * runs + first_run
            head_backward(
                hidden[first : first + size], head_transposed, dy[first : first + size], dhidden, dhead_transposed
            )
            for offset in range(size):
                row = first + offset
                _cell_backward(gates[row], cell_before[row], squashed[row], dhidden[offset], dcell[offset])
            if step:
                matmul(gates[first : first + size], recurrent_transposed, dhidden, False)
            for offset in range(size):
                if starts[step, first_run + offset]:
                    dhidden[offset] = 0
                    dcell[offset] = 0
    for first in range(0, len(gates), 4 * _BLOCK):
        matmul(joined[first : first + 4 * _BLOCK].T, gates[first : first + 4 * _BLOCK], dw, True)
    dhead += dhead_transposed.T


@inline
def _cell_backward(gates: Array, cell_before: Array, squashed: Array, dhidden: Array, dcell: Array) -> None:
    """Turn one run's gates into δ, and ∂c' into ∂c, in place."""
    input_gate, forget_gate, output_gate, candidate = _split(gates, len(dcell))
    for unit in range(len(dcell)):
        through_output = dhidden[unit] * output_gate[unit]
        dcell[unit] += through_output * (ONE - squashed[unit] * squashed[unit])
        output_gate[unit] = through_output * squashed[unit] * (ONE - output_gate[unit])
    for unit in range(len(dcell)):
        through_input = dcell[unit] * input_gate[unit]
        input_gate[unit] = through_input * candidate[unit] * (ONE - input_gate[unit])
        candidate[unit] = through_input * (ONE - candidate[unit] * candidate[unit])
    for unit in range(len(dcell)):
        dcell[unit] *= forget_gate[unit]
        forget_gate[unit] = dcell[unit] * cell_before[unit] * (ONE - forget_gate[unit])
