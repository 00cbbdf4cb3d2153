"""The true game's step on torch tensors, with gradients.

A game's functions are pure and batched, so central differences give their Jacobians in one more call, exactly
where they are quadratic. No game needs a second copy of its step. A linear-quadratic one has its gradient from its
matrices.
"""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from optgap.contracts.game import Array
from optgap.contracts.observation import as_actions
from optgap.errors import DivergedError
from optgap.simulation.offer import Offer
from optgap.simulation.sample import half_stressed
from optgap.simulation.streams import Streams

_NUDGE = 1e-5  # of an input's size: near the best for central differences in double precision


class Simulator:
    """Tensors are float64 on the CPU, with a row for each path. A state is the hidden one."""

    def __init__(self, game: Offer, streams: Streams) -> None:
        self._game = game
        self._ledger = streams.ledger
        self._generator = streams.generator()
        self._bounds = [torch.from_numpy(bound) for bound in (game.actions.low, game.actions.high)]
        self._scales = (game.model.source.state_scale, game.actions.scale)
        self._is_linear = game.step_gradient is not None
        self.noises = game.noises

    def noise(self, paths: int) -> torch.Tensor:
        """Fresh training noise for this many `paths`: (paths, noises) standard normals."""
        return torch.from_numpy(self._generator.standard_normal((self.noises, paths)).T)

    def stressed_noise(self, paths: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Whole episodes' noise for this many `paths`, half of them pushed toward the nominal model's action limit.

        Returns:
            The noise as (1 + steps, paths, noises), with the start's first, and weights that make a mean unbiased.
        """
        noise = self._generator.standard_normal((1 + self._game.steps, self.noises, paths))
        weights = np.full(paths, 1 / paths)
        if stress := self._game.model.source.stress():
            noise, weights = half_stressed(noise, stress, int(self._generator.integers(stress.shifts.size)))
        return torch.from_numpy(noise.transpose(0, 2, 1)), torch.from_numpy(weights)

    def start(self, noise: torch.Tensor | int) -> torch.Tensor:
        """The first state, from `noise`, or from a number of paths to draw it for."""
        noise = self.noise(noise) if isinstance(noise, int) else noise
        return torch.tensor(self._game.source.start(_array(noise)), dtype=torch.float64)

    def observe(self, step: int, state: torch.Tensor) -> torch.Tensor:
        """What a policy sees of the `state` at this `step`: (paths, fields), with time first."""
        return self.differentiate(
            lambda states: self._game.observation(step, states), [state], self._scales[:1], self._is_linear
        )

    def step(
        self, step: int, state: torch.Tensor, action: torch.Tensor, noise: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The next state and the reward. Each path is charged one step of the budget, and its gradient is free.

        Under a risk aversion too, the reward is the plain profit.

        Args:
            step: the step's index.
            state: (paths, states).
            action: (paths, actions), which is clipped to its bounds.
            noise: (paths, noises); by default it is drawn afresh.
        """
        shape = as_actions(action, len(state), len(self._game.actions)).shape
        if not torch.isfinite(action).all():
            raise DivergedError(f"an action is not finite (NaN or infinite) at step {step}")
        self._ledger.charge(len(state))
        drawn = _array(self.noise(len(state)) if noise is None else noise)

        def next_state_and_reward(states: Array, actions: Array) -> Array:
            repeated = np.concatenate([drawn.T] * (len(states) // len(drawn)), axis=1).T
            outcome = self._game.step(step, states, actions, repeated)
            return np.concatenate([outcome.state.T, outcome.reward[None]]).T

        executed = action.double().reshape(shape).clamp(*self._bounds)
        if gradient := self._game.step_gradient:
            outputs = _KnownGradient.apply(next_state_and_reward, partial(gradient, step), state.double(), executed)
        else:
            outputs = self.differentiate(next_state_and_reward, [state, executed], self._scales)
        return outputs[:, :-1], outputs[:, -1]

    @staticmethod
    def differentiate(
        function: Callable[..., Array],
        inputs: Sequence[torch.Tensor],
        scales: Sequence[ArrayLike],
        affine: bool = False,
    ) -> torch.Tensor:
        """Any smooth NumPy function of batches, such as `task.model.value`, as a differentiable torch operation.

        Args:
            function: from (rows, columns) arrays to one array with as many rows. For the gradient it is called
                on several copies of the batch, one under another.
            inputs: its arguments.
            scales: the typical size of each argument's columns.
            affine: whether it has one Jacobian for all rows, which is then found from the first alone.
        """
        return _CentralDifferences.apply(function, scales, affine, *(each.double() for each in inputs))


class _CentralDifferences(torch.autograd.Function):
    """∂L/∂zⱼ = Σᵢ ∂L/∂fᵢ × (fᵢ(z + h eⱼ) − fᵢ(z − h eⱼ)) / 2h, for every column j of every input at once."""

    @staticmethod
    def forward(
        context: Any, function: Callable[..., Array], scales: Any, affine: bool, *inputs: torch.Tensor
    ) -> torch.Tensor:
        context.function = function
        context.scales = scales
        context.affine = affine
        context.inputs = [each.numpy(force=True).copy(order="K") for each in inputs]
        return torch.from_numpy(np.array(function(*context.inputs), float))

    @staticmethod
    def backward(context: Any, *output_gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        inputs = [each[:1] for each in context.inputs] if context.affine else context.inputs
        ends = list(itertools.accumulate(each.shape[1] for each in inputs))
        spans = [slice(*pair) for pair in itertools.pairwise([0, *ends])]
        z = np.concatenate([each.T for each in inputs])  # (columns, paths)
        columns, paths = z.shape
        sizes = np.empty(columns)
        for span, scale in zip(spans, context.scales, strict=True):
            sizes[span] = scale
        nudges = _NUDGE * (abs(z) + sizes[:, None])

        nudged = np.empty((columns, 2, columns, paths))  # the column, up or down, the column nudged, the path
        nudged[:] = z[:, None, None]
        diagonal = np.einsum("jsjp->sjp", nudged)
        diagonal[0] += nudges
        diagonal[1] -= nudges
        outputs = context.function(*(nudged.reshape(columns, -1)[span].T for span in spans))

        outputs = outputs.T.reshape(-1, 2, columns, paths)
        differences = outputs[:, 0] - outputs[:, 1]  # the output, the column, the path
        weights = output_gradient[0].numpy().reshape(-1, len(outputs)).T
        moved = differences[:, :, 0].T @ weights if context.affine else np.einsum("ojp,op->jp", differences, weights)
        gradient = moved / (2 * nudges)
        return None, None, None, *(torch.from_numpy(gradient[span].T) for span in spans)


class _KnownGradient(torch.autograd.Function):
    """A step that gives its own gradient, whose cost doesn't grow with a copy of the batch for each state."""

    @staticmethod
    def forward(context: Any, step: Callable, gradient: Callable, *inputs: torch.Tensor) -> torch.Tensor:
        state, action = map(_array, inputs)
        context.gradient = partial(gradient, np.hstack([state, action]))
        context.states = state.shape[1]
        return torch.from_numpy(step(state, action))

    @staticmethod
    def backward(context: Any, *output_gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        in_outputs = output_gradient[0].numpy()
        in_inputs = torch.from_numpy(context.gradient(in_outputs[:, :-1], in_outputs[:, -1]))
        return None, None, in_inputs[:, : context.states], in_inputs[:, context.states :]


def _array(tensor: torch.Tensor) -> Array:
    return tensor.detach().numpy().astype(float, copy=False)
