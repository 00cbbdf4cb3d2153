"""Two tanh layers and a linear head. With a row for each sample:

    h₁ = tanh(x W₁ + b₁)        h₂ = tanh(h₁ W₂ + b₂)        y = h₂ W₃ + b₃

Backward, with ∂ for the loss's gradient and ⊙ for the element-wise product:

    δ₂ = (∂y W₃ᵀ) ⊙ (1 − h₂²)        δ₁ = (δ₂ W₂ᵀ) ⊙ (1 − h₁²)
    ∂W₃ = h₂ᵀ ∂y        ∂W₂ = h₁ᵀ δ₂        ∂W₁ = xᵀ δ₁        and each ∂b sums its δ over the rows
"""

from operator import itemgetter
from typing import Any

import numpy as np

import optgap
from optgap import Array
from optgap_controllers.checkpoints import Weights
from optgap_controllers.networks.activations import FAST, ONE, inline, tanh
from optgap_controllers.networks.base import (
    Network,
    Sequences,
    head_backward,
    head_forward,
    head_weights,
    orthogonal,
)
from optgap_controllers.networks.matmul import aligned, aligned_copy, matmul

_BLOCK = 64  # rows at a time, so that a layer's output is still in the first-level cache for the next
_BIAS_SHARE = 0.7
_layers = itemgetter("first", "first_bias", "second", "second_bias", "head", "head_bias")


class FeedForward(Network):
    """`spread` is the deviation of a first unit's sum at the start, on inputs of unit size.

    At 0 it has the usual orthogonal weights and no biases. With few inputs those leave tanh nearly linear, and odd.
    """

    def __init__(
        self, random: np.random.Generator, inputs: int, hidden: int, outputs: int, gain: float, spread: float = 0.0
    ) -> None:
        first = {"first": orthogonal(random, inputs, hidden), "first_bias": np.zeros(hidden)}
        if spread:
            first["first"] *= spread * np.sqrt(max(1, hidden / inputs))
            first["first_bias"] = _BIAS_SHARE * spread * random.standard_normal(hidden)
        second = {"second": orthogonal(random, hidden, hidden), "second_bias": np.zeros(hidden)}
        super().__init__(first | second | head_weights(random, hidden, outputs, gain))

    def forward_pass(self, sequences: Sequences, keeps_tape: bool = False) -> tuple[Array, Array, Any]:
        x = sequences.inputs.reshape(-1, sequences.inputs.shape[2])
        y, h1, h2 = _forward(x, keeps_tape, *_layers(self.weights))
        return y, sequences.memory, (x, h1, h2)

    def backward_pass(self, tape: Any, output_gradient: Array, gradients: Weights) -> None:
        _backward(*tape, output_gradient, self.weights["second"], self.weights["head"], *_layers(gradients))


@inline
def _activate(sums: Array, bias: Array) -> None:
    for row in range(len(sums)):
        for unit in range(len(bias)):
            sums[row, unit] = tanh(sums[row, unit] + bias[unit])


@optgap.kernel(**FAST)
def _forward(
    x: Array, keeps_tape: bool, w1: Array, b1: Array, w2: Array, b2: Array, w3: Array, b3: Array
) -> tuple[Array, Array, Array]:
    """Without a tape, every block reuses the same rows of h₁ and h₂."""
    kept_rows = len(x) if keeps_tape else min(len(x), _BLOCK)
    h1 = aligned(kept_rows, len(b1))
    h2 = aligned(kept_rows, len(b2))
    y = np.empty((len(x), len(b3)), np.float32)
    w3_transposed = aligned_copy(w3.T)
    for start in range(0, len(x), _BLOCK):
        end = min(start + _BLOCK, len(x))
        first = start if keeps_tape else 0
        h1_block = h1[first : first + end - start]
        h2_block = h2[first : first + end - start]
        matmul(x[start:end], w1, h1_block, False)
        _activate(h1_block, b1)
        matmul(h1_block, w2, h2_block, False)
        _activate(h2_block, b2)
        head_forward(h2_block, w3_transposed, b3, y[start:end])
    return y, h1, h2


@inline
def _through_tanh(gradient: Array, output: Array, bias_gradient: Array) -> None:
    for row in range(len(gradient)):
        for unit in range(len(bias_gradient)):
            gradient[row, unit] *= ONE - output[row, unit] * output[row, unit]
            bias_gradient[unit] += gradient[row, unit]


@optgap.kernel(**FAST)
def _backward(
    x: Array,
    h1: Array,
    h2: Array,
    dy: Array,
    w2: Array,
    w3: Array,
    dw1: Array,
    db1: Array,
    dw2: Array,
    db2: Array,
    dw3: Array,
    db3: Array,
) -> None:
    w2_transposed = aligned_copy(w2.T)
    w3_transposed = aligned_copy(w3.T)
    dw3_transposed = np.zeros_like(w3_transposed)
    deltas1 = aligned(_BLOCK, len(db1))
    deltas2 = aligned(_BLOCK, len(db2))
    for start in range(0, len(x), _BLOCK):
        end = min(start + _BLOCK, len(x))
        delta1 = deltas1[: end - start]
        delta2 = deltas2[: end - start]
        delta2[:] = 0
        head_backward(h2[start:end], w3_transposed, dy[start:end], delta2, dw3_transposed)
        _through_tanh(delta2, h2[start:end], db2)
        matmul(h1[start:end].T, delta2, dw2, True)
        matmul(delta2, w2_transposed, delta1, False)
        _through_tanh(delta1, h1[start:end], db1)
        matmul(x[start:end].T, delta1, dw1, True)
    dw3 += dw3_transposed.T
    for output in range(len(db3)):
        db3[output] += dy[:, output].sum()
