"""What a path looks like under a linear policy without an action limit: Gaussian, with known moments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from optgap.contracts.game import Array
from optgap.errors import InputError
from optgap.lq.kalman import Filter
from optgap.lq.problem import Problem

_FAR_FROM_ZERO = 5.0  # standard deviations
_CONSTANT = 1e-12  # a spread below this share of the level is rounding
_CANCELLED = 1e-7  # and so is one below this share of its terms, since variances hold half the digits


@dataclass(frozen=True)
class ClosedLoop:
    """x' = transition[k] x + noise[k] ε from x = start, with the action gain[k] x."""

    transition: Array
    noise: Array
    start: Array
    gain: Array

    @cached_property
    @np.errstate(all="ignore")
    def moments(self) -> tuple[Array, Array]:
        """The mean and the standard deviation of (x, action) at each step, each (steps, n + m)."""
        steps, states, _ = self.transition.shape
        mean = np.empty((steps, states))
        covariance = np.zeros((steps, states, states))
        mean[0] = self.start
        for k in range(steps - 1):
            mean[k + 1] = self.transition[k] @ mean[k]
            carried = self.transition[k] @ covariance[k] @ self.transition[k].T
            covariance[k + 1] = carried + self.noise[k] @ self.noise[k].T
        action_mean = np.einsum("kan,kn->ka", self.gain, mean)
        action_variance = ((self.gain @ covariance) * self.gain).sum(axis=2)
        variance = np.hstack([np.einsum("kii->ki", covariance), action_variance])
        return np.hstack([mean, action_mean]), np.sqrt(np.maximum(variance, 0))

    @np.errstate(all="ignore")
    def centre_and_scale(self) -> tuple[Array, Array]:
        """A typical level and size of (x, action). The level is 0 unless, like a price, it stays far from 0."""
        mean, deviation = self.moments
        level = mean.mean(axis=0)
        spread = np.sqrt(mean.var(axis=0) + (deviation**2).mean(axis=0))
        if not np.isfinite(spread).all():
            raise InputError("the state overflows even under the best policy, which lets it grow; use fewer steps")
        centre = np.where(abs(level) > _FAR_FROM_ZERO * spread, level, 0.0)
        scale = np.hypot(spread, level - centre)
        state_size = np.hypot(mean, deviation)[:, : len(self.start)]
        terms = np.hstack([np.einsum("kin,kn->ki", abs(each), state_size) for each in (self.transition, self.gain)])
        rounding = np.where(centre, _CONSTANT * abs(level), _CANCELLED * terms.mean(axis=0))
        return centre, np.where(scale > rounding, scale, 1.0)


def under_gain(problem: Problem, start: Array, gain: Array) -> ClosedLoop:
    """The loop of a policy that sees the whole state."""
    n = problem.states
    transition = problem.dynamics[:, :, :n] + problem.dynamics[:, :, n:] @ gain
    return ClosedLoop(transition, problem.each_step(problem.noise), start, gain)


def under_filter(problem: Problem, loop: ClosedLoop, kalman: Filter, observed: list[int]) -> ClosedLoop:
    """The loop of the same gain K on the filter's estimate. Its state is x and the estimate's error e:

    x' = (A + B K) x − B K e + N ε,   e' = (I − L' C)(A e + N ε),   action = K (x − e)
    """
    n = problem.states
    kept = np.tile(np.eye(n), (problem.steps, 1, 1))  # I − L' C
    kept[:-1, :, observed] -= kalman.gain[1:]
    transition = np.block(
        [
            [loop.transition, -problem.dynamics[:, :, n:] @ loop.gain],
            [np.zeros_like(kept), kept @ problem.dynamics[:, :, :n]],
        ]
    )
    noise = np.concatenate([loop.noise, kept @ loop.noise], axis=1)
    gain = np.concatenate([loop.gain, -loop.gain], axis=2)
    return ClosedLoop(transition, noise, np.append(loop.start, np.zeros(n)), gain)
