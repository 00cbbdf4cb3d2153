"""What the networks share. Torch sees a network as one flat parameter and one differentiable operation."""

from typing import Any, NamedTuple

import numpy as np
import torch

from optgap import Array
from optgap_controllers.checkpoints import Weights
from optgap_controllers.networks.activations import inline

_NOTHING = np.empty(0)


class Sequences(NamedTuple):
    """Runs of consecutive steps, side by side.

    inputs: (steps, runs, inputs), float32.
    memory: (runs, memory), as it was before the first step.
    starts: (steps, runs), true where an episode starts, so that the memory is wiped.
    """

    inputs: Array
    memory: Array
    starts: Array


def without_memory(inputs: Array) -> Sequences:
    """(rows, inputs) as runs of one step, for a network that has no memory."""
    return Sequences(inputs[None], _NOTHING, _NOTHING)


class Network(torch.nn.Module):
    """`weights` and `gradients` are named views of the flat parameter. Call `rebind` if an optimiser has moved that."""

    memory_size = 0

    def __init__(self, initial: Weights) -> None:
        super().__init__()
        self._shapes = {name: array.shape for name, array in initial.items()}
        self._ends = np.cumsum([array.size for array in initial.values()]).tolist()
        flat = np.concatenate([array.ravel() for array in initial.values()]).astype(np.float32)
        self.flat = torch.nn.Parameter(torch.from_numpy(flat))
        self.rebind()

    def rebind(self) -> None:
        self.weights = self.named(self.flat.detach().numpy())
        self.gradients = {} if self.flat.grad is None else self.named(self.flat.grad.numpy())

    def named(self, flat: Array) -> Weights:
        """Views of a flat array, shaped like the weights."""
        spans = zip(self._shapes.items(), [0, *self._ends], self._ends, strict=False)
        return {name: flat[start:end].reshape(shape) for (name, shape), start, end in spans}

    def forward_pass(self, sequences: Sequences, keeps_tape: bool = False) -> tuple[Array, Array, Any]:
        """The outputs as (steps × runs, outputs), the memory afterwards, and a tape for the backward pass."""
        raise NotImplementedError

    def backward_pass(self, tape: Any, output_gradient: Array, gradients: Weights) -> None:
        """Add to `gradients` the loss's gradient in each weight, given that in each output."""
        raise NotImplementedError

    def forward(self, sequences: Sequences) -> torch.Tensor:
        return _Differentiable.apply(self.flat, self, sequences)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, flat: torch.Tensor, network: Network, sequences: Sequences) -> torch.Tensor:
        outputs, _, context.tape = network.forward_pass(sequences, keeps_tape=True)
        context.network = network
        return torch.from_numpy(outputs)

    @staticmethod
    def backward(context: Any, *output_gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        network = context.network
        flat = np.zeros(len(network.flat), np.float32)
        network.backward_pass(context.tape, output_gradient[0].contiguous().numpy(), network.named(flat))
        context.tape = None
        return torch.from_numpy(flat), None, None


def orthogonal(random: np.random.Generator, rows: int, columns: int) -> Array:
    u, _, v_transposed = np.linalg.svd(random.standard_normal((rows, columns)), full_matrices=False)
    return u @ v_transposed


def head_weights(random: np.random.Generator, hidden: int, outputs: int, gain: float) -> Weights:
    return {"head": gain * orthogonal(random, hidden, outputs), "head_bias": np.zeros(outputs)}


@inline
def head_forward(hidden: Array, head_transposed: Array, bias: Array, outputs: Array) -> None:
    """outputs = hidden @ head + bias. There are few outputs, so each is a dot product along the units."""
    for row in range(len(hidden)):
        for output in range(len(bias)):
            total = bias[output]
            for unit in range(hidden.shape[1]):
                total += hidden[row, unit] * head_transposed[output, unit]
            outputs[row, output] = total


@inline
def head_backward(
    hidden: Array, head_transposed: Array, gradient: Array, hidden_gradient: Array, transposed_gradient: Array
) -> None:
    """hidden_gradient += gradient @ headᵀ, and the head's own, transposed, += gradientᵀ @ hidden."""
    for row in range(len(hidden)):
        for output in range(len(head_transposed)):
            each = gradient[row, output]
            for unit in range(hidden.shape[1]):
                hidden_gradient[row, unit] += each * head_transposed[output, unit]
            for unit in range(hidden.shape[1]):
                transposed_gradient[output, unit] += each * hidden[row, unit]
