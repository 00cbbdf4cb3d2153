"""A path's loss under a risk aversion γ, where the steps' losses compound and don't add up.

Let R be the rewards so far, and M = exp(−γ(R + V(x) − optimum)). Then for any V, along a path,

    exp(γ × loss) = exp(γ × the first step's loss) + Σ M (exp(γ × a later step's loss) − 1)

is unbiased for E exp(−γ(Σ r − optimum)). M is largest on rare, bad paths. So each step's noise is shifted toward
those, by the solution's `tilt`, and M is multiplied by the likelihood ratio. That leaves M nearly free of noise.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from optgap.contracts.game import Array
from optgap.simulation.offer import Offer, Outcome

_NEARLY_ALL = -1e-13  # in logs: a negative loss may take this much of what the path has, and no more


class Compounded(Protocol):
    """What compounding needs of a solution."""

    @property
    def value(self) -> Callable[[int, Array], Array]: ...

    @property
    def tilt(self) -> Callable[[int, Array, Array], Array]: ...


class Compounding:
    """One batch of paths, from step 0."""

    def __init__(self, game: Offer, solution: Compounded, optimum: float, is_tilted: bool = True) -> None:
        self._game = game
        self._solution = solution
        self._optimum = optimum
        self._is_tilted = is_tilted

    def step(self, step: int, state: Array, action: Array, noise: Array, loss: Array) -> tuple[Outcome, Array]:
        """The step's outcome on shifted noise, and what its `loss` adds to the path's."""
        aversion = self._game.risk_aversion
        if step == 0:
            self._log_weight = np.zeros(len(state))  # of the rewards so far and the likelihood ratio, over the loss
        else:
            loss = _added(
                self._log_weight + aversion * (self._optimum - self._solution.value(step, state)), loss, aversion
            )
        shift = self._solution.tilt(step, state, action) if self._is_tilted else np.zeros_like(noise)
        outcome = self._game.step(step, state, action, noise + shift)
        self._log_weight -= aversion * (outcome.reward + loss) + (shift * (noise + shift / 2)).sum(axis=1)
        return outcome, loss

    def move(self, step: int, state: Array, action: Array, noise: Array) -> tuple[Array, Array, Array, Array]:
        assert self._game.solution
        outcome, loss = self.step(step, state, action, noise, self._game.solution.loss(step, state, action, noise))
        return outcome.state, outcome.reward, loss, action


@np.errstate(divide="ignore")
def _added(log_weight: Array, loss: Array, aversion: float) -> Array:
    """log(1 + weight × (exp(γ loss) − 1)) / γ."""
    exponent = aversion * loss
    log_size = log_weight + np.maximum(exponent, 0) + np.log(-np.expm1(-abs(exponent)))
    taken = np.log1p(-np.exp(np.minimum(log_size, _NEARLY_ALL)))
    return np.where(loss > 0, np.logaddexp(0, log_size), taken + 0 * loss) / aversion
