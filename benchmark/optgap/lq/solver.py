"""The backward Riccati recursion.

With n states x, m actions u, z = (x, u), a discount β, and V = 0 after the last step:

    Q[k] = reward[k] + β dynamics[k]ᵀ V[k+1] dynamics[k]     (n + m, n + m), in blocks Qxx, Qxu, Qux, Quu
    H[k] = −Quu                                              the curvature, (m, m)
    K[k] = H⁺ Qux                                            the gain, (m, n)
    V[k] = Qxx + Qxu K                                       the value, (n, n)
    c[k] = β (c[k+1] + tr(noise[k]ᵀ V[k+1] noise[k]))        what the noise adds to it

A maximum exists if H is positive semidefinite and Qux lies in its range. Each test against zero is relative to
the size of the terms that were summed, so that none depends on units.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from optgap.contracts.game import Array
from optgap.errors import InputError, UnboundedError
from optgap.lq.problem import Problem, checked_problem

_FLAT = 1e-13  # a curvature below this share of its terms is rounding
_FLAT_SLOPE = 1e-6  # and so is a slope below this share, along a direction that flat: about the root of _FLAT
_CANCELLED = 1e-14
_FEW_DIGITS_LEFT = 1e-12


@dataclass(frozen=True)
class Solution:
    """The best action is gain[k] @ x, worth xᵀ value[k] x + offset[k]. An error e in it costs eᵀ curvature[k] e.

    All are discounted to step 0. `root[k]` is a square root of the curvature: rootᵀ root = curvature.
    """

    gain: Array
    curvature: Array
    root: Array
    value: Array
    offset: Array


def solve_lq(
    dynamics: ArrayLike,
    reward: ArrayLike,
    noise: ArrayLike | None = None,
    *,
    steps: int | None = None,
    terminal_reward: ArrayLike | None = None,
    discount: float = 1.0,
) -> Solution:
    """Maximise E Σₖ discountᵏ zᵀ reward z over the m actions u, where z = (x, u) and x' = dynamics z + noise ε.

    Any matrix may have a leading axis of `steps`. Where several actions are equally good, the gain is the least.

    Args:
        dynamics: (n, n + m), for n states.
        reward: (n + m, n + m). Only its symmetric part matters.
        noise: (n, e), for e standard normals ε.
        steps: the number of steps; needed only if no matrix has an axis for them.
        terminal_reward: (n, n), a quadratic form of the last state.
        discount: above 0 and at most 1.

    Returns:
        Its `gain` (steps, m, n), `curvature` (steps, m, m), `value` (steps + 1, n, n) and `offset` (steps + 1,).

    Raises:
        UnboundedError: if the payoff has no maximum.
    """
    return solve(checked_problem(dynamics, reward, noise, steps, terminal_reward, discount))


@np.errstate(all="ignore")  # an overflow is caught below
def solve(problem: Problem) -> Solution:
    """Run the recursion in each step's own money, so that a discount can't underflow inside it."""
    n = problem.states
    dynamics = problem.each_step(problem.dynamics)
    reward = problem.each_step(problem.reward)
    dynamics_size = problem.each_step(abs(problem.dynamics))
    reward_size = problem.each_step(abs(problem.reward))
    gain = np.empty((problem.steps, problem.actions, n))
    root = np.empty((problem.steps, problem.actions, problem.actions))
    value = np.zeros((problem.steps + 1, n, n))
    largest_terms = np.zeros(n)
    for k in reversed(range(problem.steps)):
        later = problem.discount * value[k + 1]
        q = reward[k] + dynamics[k].T @ later @ dynamics[k]
        q_size = reward_size[k] + dynamics_size[k].T @ abs(later) @ dynamics_size[k]
        if not q_size.sum() < np.inf:
            raise InputError(
                f"the value overflows {problem.steps - k:,} steps before the end, as when a state that no action "
                "can hold back grows without limit; use fewer steps or a discount"
            )
        gain[k], root[k] = _best_action(q, q_size, n, k)
        best = q[:n, :n] + q[:n, n:] @ gain[k]
        best = (best + best.T) / 2
        # Where the best policy lets a free state grow, rounding left in its value would grow with it.
        best[abs(best) < _CANCELLED * q_size[:n, :n]] = 0
        value[k] = best
        largest_terms = np.maximum(largest_terms, q_size.diagonal()[:n])

    _require_digits(value, largest_terms)
    value = problem.discounted(value)
    added = (problem.noise * (value[1:] @ problem.noise)).sum(axis=(1, 2)) + problem.discounted(problem.constant)
    offset = np.append(np.cumsum(added[::-1])[::-1], 0)
    discount_weights = problem.discounted(np.ones((1, 1, 1)))
    root *= np.sqrt(discount_weights)
    return Solution(gain, root.swapaxes(1, 2) @ root, root, value, offset)


def _require_digits(value: Array, largest_terms: Array) -> None:
    """Refuse a state whose value is what little remains when far larger terms cancel."""
    largest_value = abs(value.diagonal(axis1=1, axis2=2)).max(axis=0)
    if ((largest_value > 0) & (largest_value < _FEW_DIGITS_LEFT * largest_terms)).any():
        raise InputError(
            "some rewards are over 10¹² times the value that remains of them, so rounding would spoil the optimum; "
            "lower the largest, such as a terminal penalty"
        )


def _best_action(q: Array, q_size: Array, n: int, step: int) -> tuple[Array, Array]:
    """The gain H⁺ Qux and a root of H, from H's eigenvectors in units that make each action's terms of size 1."""
    unit = np.sqrt(q_size.diagonal()[n:, None])
    unit[unit == 0] = 1
    curvatures, axes = np.linalg.eigh(-q[n:, n:] / unit / unit.T)
    slopes = axes.T @ (q[n:, :n] / unit)
    divisors = curvatures
    if curvatures[0] <= _FLAT:
        flat = curvatures <= _FLAT
        slope_sizes = abs(axes.T) @ (q_size[n:, :n] / unit)
        if curvatures[0] < -_FLAT:
            raise UnboundedError(f"the payoff is unbounded: at step {step}, ever larger actions earn ever more")
        if (abs(slopes[flat]) > _FLAT_SLOPE * slope_sizes[flat]).any():
            raise UnboundedError(f"the payoff is unbounded: at step {step}, an action that costs nothing earns")
        curvatures = np.where(flat, 0, curvatures)
        divisors = np.where(flat, np.inf, curvatures)
    gain = axes @ (slopes / divisors[:, None]) / unit
    root = (axes * unit * np.sqrt(curvatures)).T
    return gain, root
