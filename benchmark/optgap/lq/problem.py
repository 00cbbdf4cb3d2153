"""A linear-quadratic problem, checked. `solve_lq` and `LinearQuadraticGame` both take their matrices through here."""

import math
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from optgap import limits
from optgap.contracts.game import Array
from optgap.errors import InputError

_VANISHED = 1e-250  # rewards that a discount has shrunk to this have lost their digits, or soon will


@dataclass(frozen=True)
class Problem:
    """Maximise E Σₖ discountᵏ (zᵀ reward[k] z + constant[k]), where z = (x, u) and x' = dynamics[k] z + noise[k] ε.

    A matrix has a leading axis of `steps`, or of 1 if it doesn't vary. The reward is symmetric, and its last step
    includes the expected terminal reward.
    """

    steps: int
    dynamics: Array
    noise: Array
    reward: Array
    constant: Array
    discount: float

    @property
    def states(self) -> int:
        return self.dynamics.shape[1]

    @property
    def actions(self) -> int:
        return self.dynamics.shape[2] - self.states

    def each_step(self, matrices: Array) -> Array:
        """A view with one matrix for every step."""
        return np.broadcast_to(matrices, (self.steps, *matrices.shape[1:]))

    def discounted(self, array: Array) -> Array:
        """An array that is indexed by the step, with step k's entry counted discountᵏ times."""
        if self.discount == 1:
            return array
        weights = self.discount ** np.arange(max(len(array), self.steps))
        return array * weights.reshape(-1, *[1] * (array.ndim - 1))


def checked_problem(
    dynamics: ArrayLike,
    reward: ArrayLike,
    noise: ArrayLike | None,
    steps: int | None,
    terminal_reward: ArrayLike | None,
    discount: float,
) -> Problem:
    """The problem that these arguments state, or an InputError that names the one at fault."""
    dynamics = real_array("dynamics", dynamics)
    reward = real_array("reward", reward)
    if dynamics.ndim not in (2, 3) or not 0 < dynamics.shape[-2] < dynamics.shape[-1]:
        raise InputError(
            f"dynamics has shape {dynamics.shape}; it needs a row for each state, "
            "and a column for each state and then for each action"
        )
    states, size = dynamics.shape[-2:]
    noise = real_array("noise", np.zeros((states, 1)) if noise is None else noise)
    steps = _steps(steps, dynamics, reward, noise)
    _require_size(steps, size)
    if not 0 < positive_number("discount", discount) <= 1:
        raise InputError(f"discount can't be {discount!r}: it should be above 0 and at most 1")

    dynamics = by_step("dynamics", dynamics, steps, states, size)
    if noise.ndim < 2:
        raise InputError(
            f"noise has shape {noise.shape}; it needs a row for each state and a column for each independent noise, "
            "as np.diag(deviations) has"
        )
    noise = by_step("noise", noise, steps, states, max(1, noise.shape[-1]))
    reward = by_step("reward", reward, steps, size, size)
    constant = np.zeros(steps)
    if terminal_reward is not None:
        terminal = discount * by_step("terminal_reward", terminal_reward, steps, states, states)[-1]
        reward = np.repeat(reward, steps // len(reward), axis=0)
        reward[-1] += dynamics[-1].T @ terminal @ dynamics[-1]
        constant[-1] = np.trace(noise[-1].T @ terminal @ noise[-1])
    reward = (reward + reward.swapaxes(1, 2)) / 2
    reward[abs(reward).max(axis=(1, 2)) < _VANISHED] = 0
    return Problem(steps, dynamics, noise, reward, constant, float(discount))


def real_array(name: str, given: Any, may_be_infinite: bool = False) -> Array:
    """A float64 copy of an argument, so that a later change to the caller's array changes no game."""
    try:
        array = np.asarray(given)
    except ValueError:
        raise InputError(f"{name} has rows of unequal length") from None
    if array.dtype.kind == "c":
        raise InputError(f"{name} holds complex numbers; it must be real")
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} must be an array of real numbers, not {given!r:.60}")
    if np.isnan(array).any() or (np.isinf(array).any() and not may_be_infinite):
        raise InputError(f"{name} holds a number that is not finite")
    return array.astype(float, order="C")


def by_step(name: str, given: Any, steps: int, rows: int, columns: int) -> Array:
    """A matrix as (1, rows, columns), or one for each step as (steps, rows, columns)."""
    matrix = real_array(name, given)
    if matrix.shape not in ((rows, columns), (steps, rows, columns)):
        raise InputError(f"{name} has shape {matrix.shape}; it needs ({rows}, {columns}), or that for each step")
    return matrix.reshape(-1, rows, columns)


def vector(name: str, given: Any, size: int, may_be_infinite: bool = False) -> Array:
    """One number for all, or a row or column of `size` numbers, as (size,)."""
    array = real_array(name, given, may_be_infinite)
    if array.shape not in ((), (1,), (size,), (size, 1), (1, size)):
        raise InputError(f"{name} has shape {array.shape}; it needs ({size},), or one number for all")
    return np.broadcast_to(array.ravel(), size).copy()


def positive_number(name: str, given: Any) -> float:
    if not isinstance(given, numbers.Real) or not 0 < float(given) < math.inf:
        raise InputError(f"{name} can't be {given!r:.60}: it should be a finite number above 0")
    return float(given)


def _steps(given: Any, *matrices: Array) -> int:
    if given is None:
        given = next((len(matrix) for matrix in matrices if matrix.ndim == 3), None)
    if given is None:
        raise InputError("steps is needed, since no matrix has a leading axis of steps")
    if not positive_number("steps", given).is_integer() or given > limits.STEPS:
        raise InputError(f"steps can't be {given!r}: it should be a whole number from 1 to {limits.STEPS:,}")
    return int(given)


def _require_size(steps: int, size: int) -> None:
    if steps * size**2 > limits.SOLUTION_NUMBERS:
        raise InputError(
            f"steps × (states + actions)² is {steps * size**2:,}; the limit is {limits.SOLUTION_NUMBERS:,}, "
            "so lower the steps or the size of the game"
        )
