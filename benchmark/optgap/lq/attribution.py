"""Which part of the state a policy mishandles, and what that costs.

At a step, regress the policy's error on the state across the paths: u − K x = D x + c + rest. The step's regret is
E[(u − K x)ᵀ H (u − K x)]. What the regression explains of it goes to the states, in proportion to each one's own
term E[xⱼ²] Dⱼᵀ H Dⱼ. The remainder is `other`: the offset c, noise, curvature, and paths held at the action limit.
"""

from typing import TypeGuard

import numpy as np

from optgap.contracts.game import Array, Game
from optgap.lq.game import LinearQuadraticGame

# Ridges on the scaled states. Where states move together, the blame goes to those that the best policy uses.
_RIDGE_IF_USED = 1e-9
_RIDGE_IF_UNUSED = 1e-3
_FAINTER_FOR_GAINS = 1e-6  # a gain is shown as a figure, which a ridge must not shrink
_LEAST_OWN_SHARE = 1e-6
_NEGLIGIBLE_GAIN = 1e-9
_NEGLIGIBLE_STATE = 1e-9  # of its typical size
_PATHS_A_STATE = 3


def can_attribute(game: Game) -> TypeGuard[LinearQuadraticGame]:
    return isinstance(game, LinearQuadraticGame) and game.optimum is not None


def studied_steps(steps: int, most: int) -> Array:
    """About `most` steps: half spread evenly, and half crowded toward the end, where regret changes fastest."""
    even = np.linspace(0, steps - 1, min(steps, most))[:: 1 if steps <= most else 2]
    late = steps - np.geomspace(1, steps, most // 2)
    return np.unique(np.concatenate([even, late]).round().astype(int))


class Attribution:
    """Watches the paths being played, and keeps each studied step's weighted sums of products of (x, 1, u − K x)."""

    def __init__(self, game: LinearQuadraticGame, steps: Array) -> None:
        self.game = game
        self.steps = steps
        self._places = {step: place for place, step in enumerate(steps.tolist())}
        self._limit = game.bounds[1]
        self._errors = slice(len(game.states) + 1, None)
        size = len(game.states) + 1 + len(self._limit)
        self._products = np.zeros((len(steps), size, size))
        self._regret = np.zeros(len(steps))
        self._paths = np.zeros(len(steps))

    def see(self, step: int, state: Array, action: Array, weights: Array) -> None:
        place = self._places[step]
        error = action - state @ self.game.solution.gain[step].T
        self._regret[place] += weights @ ((error @ self.game.solution.root[step].T) ** 2).sum(axis=1)
        free = (abs(action) < self._limit).all(axis=1)
        rows = np.hstack([state - self.game.state_centre, np.ones((len(state), 1)), error])[free]
        self._products[place] += (rows.T * weights[free]) @ rows
        self._paths[place] += len(rows)

    def regret_by_part(self) -> Array:
        """(studied steps, states + 1): the regret that each stands for, by state and then `other`."""
        n = len(self.game.states)
        parts = np.zeros((len(self.steps), n + 1))
        for place, step in enumerate(self.steps):
            root = self.game.solution.root[step]
            products = self._products[place]
            costly_error = root @ self._coefficients(step)
            own_terms = (costly_error**2).sum(axis=0) * products.diagonal()[: n + 1]
            if not own_terms.any():
                continue
            total = np.trace(root @ products[self._errors, self._errors] @ root.T)
            unexplained = total - np.trace(costly_error @ products[: n + 1, self._errors] @ root.T)
            by_chance = self._paths[place] / (self._paths[place] - n - 1)  # what a fit explains of mere noise
            explained = np.clip(total - unexplained * by_chance, 0, total)
            parts[place, :n] = explained * own_terms[:n] / own_terms.sum()
        parts[:, n] = np.maximum(self._regret - parts.sum(axis=1), 0)
        edges = np.concatenate([[-0.5], (self.steps[1:] + self.steps[:-1]) / 2, [self.game.steps - 0.5]])
        return parts * np.diff(edges)[:, None]

    def gain(self, step: int) -> Array:
        """The policy's own, (actions, states). It is NaN for a state that stays at 0, or moves only with others."""
        n = len(self.game.states)
        if self._paths[self._places[step]] < _PATHS_A_STATE * n:
            return np.full((len(self._limit), n), np.nan)
        correlations, _, is_used = self._design(step, _FAINTER_FOR_GAINS)
        own_share = _own_shares(correlations)
        own_share[is_used] = _own_shares(correlations[np.ix_(is_used, is_used)])
        gain = self.game.solution.gain[step] + self._coefficients(step, _FAINTER_FOR_GAINS)[:, :n]
        return np.where(own_share[:n] > _LEAST_OWN_SHARE, gain, np.nan)

    def _coefficients(self, step: int, ridge_share: float = 1.0) -> Array:
        """D and then the intercept, as (actions, states + 1). They are 0 where the paths say nothing."""
        n = len(self.game.states)
        place = self._places[step]
        if self._paths[place] < _PATHS_A_STATE * n:
            return np.zeros((len(self._limit), n + 1))
        correlations, size, _ = self._design(step, ridge_share)
        return np.linalg.solve(correlations, self._products[place][: n + 1, self._errors] / size[:, None]).T / size

    def _design(self, step: int, ridge_share: float) -> tuple[Array, Array, Array]:
        """The correlations of (x, 1) with their ridge, each one's size, and which the best policy uses.

        The intercept, or a state that the best policy doesn't use, gives way to those that it does use if it moves
        only with them.
        """
        n = len(self.game.states)
        gram = self._products[self._places[step]][: n + 1, : n + 1]
        size = np.sqrt(gram.diagonal())
        is_used = np.append(self._is_used(step, size[:n]), False)
        size[:n][size[:n] <= _NEGLIGIBLE_STATE * np.asarray(self.game.state_scale)] = np.inf  # which drops it
        ridge = np.where(is_used, _RIDGE_IF_USED, _RIDGE_IF_UNUSED) * ridge_share
        return gram / size / size[:, None] + np.diag(ridge), size, is_used

    def _is_used(self, step: int, size: Array) -> Array:
        """Which states the best policy acts on, where they are of this size."""
        use = np.linalg.norm(self.game.solution.root[step] @ self.game.solution.gain[step], axis=0) * size
        return use > _NEGLIGIBLE_GAIN * use.max()


def _own_shares(correlations: Array) -> Array:
    """The share of each variable's mean square that the others don't explain."""
    return 1 / abs(np.linalg.inv(correlations).diagonal())
