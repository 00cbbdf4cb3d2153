"""An LSTM with a feed-forward network beside it: y = FFNN(x) + 0.1 LSTM(x).

What needs no memory is learned far sooner without one. The small weight keeps the LSTM from fitting the noise of
whole paths at the learning rate that suits the other.
"""

from typing import Any

import numpy as np

from optgap import Array
from optgap_controllers.checkpoints import Weights
from optgap_controllers.networks.base import Network, Sequences
from optgap_controllers.networks.feed_forward import FeedForward
from optgap_controllers.networks.recurrent import Recurrent

_LSTM_WEIGHT = 0.1


class Bypassed(Network):
    def __init__(
        self, random: np.random.Generator, inputs: int, hidden: int, outputs: int, gain: float, spread: float = 0.0
    ) -> None:
        parts = {
            "lstm": Recurrent(random, inputs, hidden, outputs, 0.0),
            "ffnn": FeedForward(random, inputs, hidden, outputs, gain, spread),
        }
        self._parts: dict[str, Network] = parts
        super().__init__(
            {f"{role}.{name}": each for role, part in parts.items() for name, each in part.weights.items()}
        )
        self.memory_size = parts["lstm"].memory_size

    def rebind(self) -> None:
        super().rebind()
        for role, part in self._parts.items():
            part.weights = _of_part(role, self.weights)

    def forward_pass(self, sequences: Sequences, keeps_tape: bool = False) -> tuple[Array, Array, Any]:
        remembered, memory, lstm_tape = self._parts["lstm"].forward_pass(sequences, keeps_tape)
        direct, _, ffnn_tape = self._parts["ffnn"].forward_pass(sequences, keeps_tape)
        return _LSTM_WEIGHT * remembered + direct, memory, {"lstm": lstm_tape, "ffnn": ffnn_tape}

    def backward_pass(self, tape: Any, output_gradient: Array, gradients: Weights) -> None:
        self._parts["lstm"].backward_pass(tape["lstm"], _LSTM_WEIGHT * output_gradient, _of_part("lstm", gradients))
        self._parts["ffnn"].backward_pass(tape["ffnn"], output_gradient, _of_part("ffnn", gradients))


def _of_part(role: str, named: Weights) -> Weights:
    return {name.removeprefix(f"{role}."): each for name, each in named.items() if name.startswith(f"{role}.")}
