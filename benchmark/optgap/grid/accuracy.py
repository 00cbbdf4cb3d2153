"""The optimum, and how far it may be off.

A table is less exact than the policy that is greedy on it. So the optimum is that policy's payoff, which is at most
the true one. What the policy may still lose is judged from how much worse it is with half the nodes.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from optgap.contracts.game import Array
from optgap.contracts.utility import contributions
from optgap.errors import InputError
from optgap.grid.induction import Tables
from optgap.simulation.compounding import Compounding
from optgap.simulation.noise import path_noise

_STANDARD_ERRORS = 4.0
_SAFETY = 2.0
_FLOOR = 1e-5  # of the values' size: the lattices leave out the noise's far tails
_MOST_OUTSIDE = 0.02  # of the steps played


@dataclass(frozen=True)
class _Play:
    """A greedy policy's paths. A state's residual is what its table misses of the best action's value there.

    payoffs: an unbiased estimate on each path.
    residual: the mean deviation of the residuals at a step, summed over the steps.
    residual_outside: their mean size beyond the box, summed likewise.
    residual_nearby: their mean change from states that are on a node to the cells beside it, summed likewise.
    tails: what noise beyond the lattices would take from the payoff.
    """

    payoffs: Array
    residual: float
    residual_outside: float
    residual_nearby: float
    tails: float
    visited: _Visits


def optimum_and_resolution(fine: Tables, coarse: Tables, advance: Callable[[int], None]) -> tuple[float, float]:
    paths = fine.method.paths(fine.game.steps)
    played = _play(fine, fine, paths, advance)
    if fine.game.risk_aversion * played.tails > 1:
        raise InputError("the payoff rests on the noise's far tails, and may be −∞; lower the risk aversion")
    played.visited.require_within_box()
    rival = _play(coarse, fine, paths, advance)
    # The policy loses about the square of what its table misses, once more nodes are seen to make that small.
    convergence = min(1, played.residual / rival.residual) if rival.residual else 1
    resolution = (
        _STANDARD_ERRORS * played.payoffs.std(ddof=1) / np.sqrt(paths)
        + _SAFETY * abs(played.payoffs.mean() - rival.payoffs.mean())
        + played.residual * convergence**2
        + played.residual_outside
        + _SAFETY * (played.residual_nearby + played.tails)
        + _FLOOR * abs(played.payoffs).mean()
    )
    if not np.isfinite(resolution):
        raise InputError("solve found no finite optimum; mend step, or the box")
    return float(played.payoffs.mean()), float(resolution)


def _play(policy: Tables, judge: Tables, paths: int, advance: Callable[[int], None]) -> _Play:
    """The `judge`'s tables take the noise out of the payoffs."""
    game = policy.game
    draws = path_noise("solve", 0, paths, game.noises, game.steps + 1)
    state = game.source.start(next(draws))
    typical = judge.start_value()
    compounding = Compounding(game, judge, typical)
    payoffs = np.full(paths, typical)
    residual = residual_outside = residual_nearby = tails = 0.0
    visited = _Visits(policy)
    for step, noise in enumerate(draws):
        action, best = policy.greedy(step, state)
        residuals = best - policy.value(step, state)
        if step and policy is judge:
            residual_nearby += _change_off_nodes(policy, step, state, residuals)
        residual += abs(residuals - residuals.mean()).mean()
        residual_outside += (abs(residuals) * visited.see(state, action)).mean()
        value = typical if game.risk_aversion and not step else judge.value(step, state)  # a random start is a risk
        loss = value - judge.action_value(step, state, action, noise)
        if game.risk_aversion:
            tails += judge.beyond_lattice(step, state, action, noise).mean()
            outcome, loss = compounding.step(step, state, action, noise, loss)
        else:
            outcome = game.step(step, state, action, noise)
        payoffs -= loss
        state = outcome.state
        advance(paths)
    payoffs = contributions(payoffs, np.full(paths, 1 / paths), game.risk_aversion)
    return _Play(payoffs, residual, residual_outside, residual_nearby, abs(tails), visited)


def _change_off_nodes(tables: Tables, step: int, state: Array, residuals: Array) -> float:
    """A table that is too low beside a node holds its policy on that node, where it misses nothing."""
    nearby = tables.method.grid.off_nodes(state, np.random.default_rng(step))
    moved = (nearby != state).any(axis=1)
    if not moved.any():
        return 0.0
    others = tables.greedy(step, nearby[moved])[1] - tables.value(step, nearby[moved])
    return float(np.maximum(others - residuals[moved], 0).sum() / len(state))


class _Visits:
    """Where the paths went, beside the box and the range of actions that was searched."""

    def __init__(self, tables: Tables) -> None:
        self._grid = tables.method.grid
        self._actions = tables.game.actions
        self._steps = tables.game.steps
        self._least = self._grid.low
        self._most = self._grid.high
        self._outside = np.zeros(len(self._grid.nodes))
        self._fractional = np.zeros(len(self._grid.nodes), bool)
        self._beyond_search = 0.0

    def see(self, state: Array, action: Array) -> Array:
        """Returns which paths are outside the box."""
        outside = self._grid.outside(state)
        self._outside += outside.mean(axis=0) / self._steps
        self._least = np.minimum(self._least, state.min(axis=0))
        self._most = np.maximum(self._most, state.max(axis=0))
        self._fractional |= (abs(state - state.round()) > 1e-9).any(axis=0) & self._grid.whole
        low, high = self._actions.searched_range()
        self._beyond_search += ((action < low) | (action > high)).any(axis=1).mean() / self._steps
        return outside.any(axis=1)

    def require_within_box(self) -> None:
        if self._fractional.any():
            raise InputError(f"state {self._fractional.argmax()} is listed in whole, but takes other values too")
        if self._beyond_search > _MOST_OUTSIDE:
            raise InputError(
                "the best actions lie beyond 10 action scales, where solve does not look; give the game finite bounds "
                "or a larger action_scale, and check that its payoff is bounded"
            )
        if self._outside.max() > _MOST_OUTSIDE:
            axis = self._outside.argmax()
            raise InputError(
                f"good play leaves the box on {self._outside[axis]:.0%} of its steps: state {axis} goes from "
                f"{self._least[axis]:.3g} to {self._most[axis]:.3g}; widen low and high"
            )
