"""What a path looks like under the best policy: a typical one, and one that runs into the action limit."""

from dataclasses import dataclass

import numpy as np

from optgap.game import Array
from optgap.lq.solver import Solution

_NEVER_BINDS = 5.0  # standard deviations between the best action's mean and its limit
_OVERSHOOT = 1.1  # how many more a rare path goes; docs/statistics.md gives the coverage
_TIMES_TO_GO = (0.0, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9)


@dataclass(frozen=True)
class Moments:
    """The mean and variance of (state, action) at each step, each (steps, n + m)."""

    mean: Array
    variance: Array

    def centre_and_scale(self) -> tuple[Array, Array]:
        """A typical level and size. The level is 0 unless, like a price, the figure stays far from it."""
        level = self.mean.mean(axis=0)
        spread = np.sqrt(self.mean.var(axis=0) + self.variance.mean(axis=0))
        centre = np.where(abs(level) > 5 * spread, level, 0.0)
        scale = np.hypot(spread, level - centre)
        return centre, np.where(scale > 1e-12 * np.maximum(1, abs(level)), scale, 1.0)


def _with_action(gain: Array) -> Array:
    steps, _, states = gain.shape
    return np.concatenate([np.broadcast_to(np.eye(states), (steps, states, states)), gain], axis=1)


def moments(dynamics: Array, noise: Array, start: Array, gain: Array) -> Moments:
    """The moments of a path under the unlimited action gain[k] @ x."""
    expand = _with_action(gain)
    closed_loop, shocks = dynamics @ expand, noise @ noise.swapaxes(1, 2)
    mean, covariance = np.empty(closed_loop.shape[:2]), np.zeros(closed_loop.shape)
    mean[0] = start
    for k in range(len(gain) - 1):
        mean[k + 1] = closed_loop[k] @ mean[k]
        covariance[k + 1] = closed_loop[k] @ covariance[k] @ closed_loop[k].T + shocks[k]
    variance = ((expand @ covariance) * expand).sum(axis=2)
    return Moments((expand @ mean[..., None])[..., 0], np.maximum(variance, 0))


def rare_loss(dynamics: Array, noise: Array, start: Array, solution: Solution, typical: Moments, limit: Array) -> float:
    """The regret that the action limit adds on a rare path.

    The best action is Gaussian, so the limit is some number of deviations away where it is nearest. For each
    action and a few steps, take the likeliest noise that moves the action a little further than that, and
    play it with the limit on. The answer is the worst such path's regret over that of the noiseless path.
    """
    steps, actions, states = solution.gain.shape
    deviation, mean = np.sqrt(typical.variance[:, states:]), typical.mean[:, states:]
    room = np.divide(limit - abs(mean), deviation, out=np.full_like(mean, np.inf), where=deviation > 1e-12)
    if room.min() > _NEVER_BINDS:
        return 0.0
    rare = max(room.min(), 0) + _OVERSHOOT
    candidates = {round((steps - 1) * (1 - to_go)) for to_go in _TIMES_TO_GO} | set(room.argmin(0).tolist())
    targets = [(k, action) for k in sorted(candidates) for action in range(actions) if room[k, action] < rare]
    closed_loop = dynamics @ _with_action(solution.gain)
    shocks = np.zeros((steps, noise.shape[2], len(targets) + 1))
    sensitivity = np.zeros((states, len(targets) + 1))
    for k in reversed(range(steps)):
        shocks[k] = noise[k].T @ sensitivity
        sensitivity = closed_loop[k].T @ sensitivity
        for path, (step, action) in enumerate(targets, start=1):
            if step == k:
                push = np.copysign(rare / deviation[k, action], mean[k, action])
                sensitivity[:, path] = push * solution.gain[k, action]
    state, regret = np.repeat(start[:, None], len(targets) + 1, axis=1), np.zeros(len(targets) + 1)
    for k in range(steps):
        best = solution.gain[k] @ state
        executed = best.clip(-limit[:, None], limit[:, None])
        regret += ((solution.curvature[k] @ (executed - best)) * (executed - best)).sum(axis=0)
        state = dynamics[k] @ np.vstack([state, executed]) + noise[k] @ shocks[k]
    return float(regret.max() - regret[0])
