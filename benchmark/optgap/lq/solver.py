"""The backward Riccati recursion."""

from dataclasses import dataclass

import numpy as np

from optgap.errors import InputError
from optgap.game import Array


@dataclass(frozen=True)
class Solution:
    """The best action is gain[k] @ x, worth xᵀ value[k] x + offset[k]. An error e costs eᵀ curvature[k] e."""

    gain: Array
    curvature: Array
    value: Array
    offset: Array


class UnboundedError(InputError):
    """Some action is not costly enough for a best one to exist."""


def solve_lq(dynamics: Array, reward: Array, noise: Array | None = None) -> Solution:
    """Maximise E Σ zᵀ reward[k] z over actions u, where z = (x, u) and x' = dynamics[k] z + noise[k] ε.

    With n states, m actions and e standard normals ε, the shapes are (steps, n, n + m) for `dynamics`,
    (steps, n + m, n + m) for the symmetric `reward`, and (steps, n, e) for `noise`.
    Raises `UnboundedError` if the payoff has no maximum.
    """
    steps, states, size = dynamics.shape
    gain = np.empty((steps, size - states, states))
    curvature = np.empty((steps, size - states, size - states))
    value = np.zeros((steps + 1, states, states))
    with np.errstate(all="ignore"):
        for k in reversed(range(steps)):
            total = reward[k] + dynamics[k].T @ value[k + 1] @ dynamics[k]
            curvature[k] = -total[states:, states:]
            try:
                np.linalg.cholesky(curvature[k])
            except np.linalg.LinAlgError:
                raise UnboundedError(f"the payoff is unbounded: it is not concave in action {k}") from None
            gain[k] = np.linalg.solve(curvature[k], total[states:, :states])
            best = total[:states, :states] + total[:states, states:] @ gain[k]
            value[k] = (best + best.T) / 2
    if not np.isfinite(value).all():
        raise UnboundedError("the payoff is unbounded: the value function overflows")
    offset = np.zeros(steps + 1)
    if noise is not None:
        offset[:-1] = np.cumsum((noise * (value[1:] @ noise)).sum(axis=(1, 2))[::-1])[::-1]
    return Solution(gain, curvature, value, offset)
