"""Fitted Q-iteration with quadratic values.

With V(x) = xᵀPx the next step's value and z = (x, u), each step regresses

    r + V(x') − V(x)    on all products of z,    which gives    zᵀDz = Q(x, u) − V(x)

With H = −Duu, and a trust region Λ around the gain K₀ that explored, it then takes

    K = (H + Λ)⁻¹ (Dux + Λ K₀)        P ← P + (I, K)ᵀ D (I, K)

Subtracting V(x) is what lets short steps work:
whatever the reward charges and the value gives back cancels in the target exactly, and not to a critic's precision.

A step is fitted on all the transitions of a window of steps around it, with its own V in their targets. The target
is linear in P, so sums of products stand in for the transitions, and no step has to visit them again.
"""

import numpy as np

from optgap import Array

_RIDGE = 1e-6
_STANDARD_ERRORS = 4.0  # of the curvature, by which the greedy step is held to the policy that explored
_BUFFERED_ROWS = 2048


def windows_of(steps: int, share: float) -> Array:
    """Each step's window. They shorten toward the end, and the first and the last step stand alone."""
    edges = [0]
    while True:
        following = edges[-1] + max(1, int(share * edges[-1]))
        if following * (1 + share / 2) >= steps:  # what is left would be too short a window
            break
        edges.append(following)
    return np.searchsorted(np.unique([*edges, steps - 1]), np.arange(steps)[::-1], "right") - 1


class Experience:
    """For each window, the weighted sums of products of (z's products, the change in x's products, the reward)."""

    def __init__(self, windows: Array, states: int, actions: int) -> None:
        self.windows = windows
        self.states = states
        self.z_pairs = np.triu_indices(states + actions)
        self.x_pairs = np.triu_indices(states)
        size = len(self.z_pairs[0]) + len(self.x_pairs[0]) + 1
        self.sums = np.zeros((windows.max() + 1, size, size))
        self.counts = np.zeros(len(self.sums))
        self._waiting: list[Array] = []

    def add(self, step: int, state: Array, action: Array, reward: Array, next_state: Array) -> None:
        self._waiting.append(np.vstack([state.T, action.T, next_state.T, reward]))
        window = self.windows[step]
        is_last = step + 1 == len(self.windows) or self.windows[step + 1] != window
        if is_last or len(self._waiting) * len(state) >= _BUFFERED_ROWS:
            self._add_waiting(window)

    def _add_waiting(self, window: int) -> None:
        z, next_x, reward = np.split(np.hstack(self._waiting), [-1 - self.states, -1])
        self._waiting = []
        x = z[: self.states]
        left, right = self.x_pairs
        change = next_x[left] * next_x[right] - x[left] * x[right]
        rows = np.vstack([z[self.z_pairs[0]] * z[self.z_pairs[1]], change, reward])
        rows /= np.sqrt((x * x).mean(axis=0))  # a target's noise grows with the state
        self.sums[window] += rows @ rows.T
        self.counts[window] += rows.shape[1]


class _Regression:
    """One window's, for any target: that is a vector of weights on (the change in x's products, the reward)."""

    def __init__(self, experience: Experience, window: int) -> None:
        left, right = experience.z_pairs
        sums = experience.sums[window]
        gram = sums[: len(left), : len(left)]
        moments = sums[: len(left), len(left) :]
        size = np.sqrt(gram.diagonal())
        size = np.where(size > 0, size, 1)
        inverse = np.linalg.inv(gram / size / size[:, None] + _RIDGE * np.eye(len(size))) / size / size[:, None]
        self.coefficients = inverse @ moments
        self.residuals = (sums[len(left) :, len(left) :] - moments.T @ self.coefficients) / max(
            1, experience.counts[window]
        )
        self.curvature_variance = inverse.diagonal()[(left == right) & (left >= experience.states)]


def greedy_gains(experience: Experience, explored: Array) -> Array:
    """(steps, actions, states). Where the fit overflows, the gains that `explored` are kept."""
    n = experience.states
    regressions = [_Regression(experience, window) for window in range(len(experience.sums))]
    left, right = experience.x_pairs
    times_counted = np.where(left == right, 1, 2)
    gains = explored.copy()
    value = np.zeros((n, n))
    upper = np.zeros((n + gains.shape[1],) * 2)
    closed_loop = np.eye(len(upper), n)
    target = np.ones(len(left) + 1)
    for step in reversed(range(len(gains))):
        regression = regressions[experience.windows[step]]
        target[:-1] = times_counted * value[left, right]
        variance = abs(target @ regression.residuals @ target)
        if not variance < np.inf:
            break
        upper[experience.z_pairs] = regression.coefficients @ target
        d = (upper + upper.T) / 2
        curvature = -d[n:, n:]
        standard_errors = np.sqrt(variance * regression.curvature_variance)
        wrong_way = max(0.0, -np.linalg.eigvalsh(curvature)[0])
        trust = np.diag(_STANDARD_ERRORS * standard_errors + 2 * wrong_way + np.finfo(float).tiny)
        gains[step] = np.linalg.solve(curvature + trust, d[n:, :n] + trust @ explored[step])
        closed_loop[n:] = gains[step]
        value += closed_loop.T @ d @ closed_loop
    return gains
