"""Which part of the state a policy mishandles, and what that costs.

At a step, regress the policy's error on the state across the paths: u − K x = D x + rest. The step's regret is
E[(u − K x)ᵀ H (u − K x)]. What the regression explains of it goes to the states, in proportion to each one's own
term E[xⱼ²] Dⱼᵀ H Dⱼ. The remainder is `other`: noise, curvature in the policy, and paths held at the action limit.
"""

from typing import TypeGuard

import numpy as np

from optgap.contracts.game import Array, Game
from optgap.lq.game import LinearQuadraticGame

# Ridges on the scaled states. Where states move together, the blame goes to those that the best policy uses.
_RIDGE_IF_USED = 1e-9
_RIDGE_IF_UNUSED = 1e-3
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
    """Watches the paths being played, and keeps each studied step's weighted sums of products."""

    def __init__(self, game: LinearQuadraticGame, steps: Array) -> None:
        self.game = game
        self.steps = steps
        self._places = {step: place for place, step in enumerate(steps.tolist())}
        self._limit = game.bounds[1]
        size = len(game.states) + len(self._limit)
        self._products = np.zeros((len(steps), size, size))
        self._regret = np.zeros(len(steps))
        self._paths = np.zeros(len(steps))

    def see(self, step: int, state: Array, action: Array, weights: Array) -> None:
        place = self._places[step]
        error = action - state @ self.game.solution.gain[step].T
        self._regret[place] += weights @ ((error @ self.game.solution.root[step].T) ** 2).sum(axis=1)
        free = (abs(action) < self._limit).all(axis=1)
        rows = np.hstack([state - self.game.state_centre, error])[free]
        self._products[place] += (rows.T * weights[free]) @ rows
        self._paths[place] += len(rows)

    def regret_by_part(self) -> Array:
        """(studied steps, states + 1): the regret that each stands for, by state and then `other`."""
        n = len(self.game.states)
        parts = np.zeros((len(self.steps), n + 1))
        for place, step in enumerate(self.steps):
            root = self.game.solution.root[step]
            products = self._products[place]
            costly_error = root @ self.gain_error(step)
            own_terms = (costly_error**2).sum(axis=0) * products.diagonal()[:n]
            if not own_terms.any():
                continue
            total = np.trace(root @ products[n:, n:] @ root.T)
            unexplained = total - np.trace(costly_error @ products[:n, n:] @ root.T)
            explained = total - unexplained * self._paths[place] / (self._paths[place] - n)  # less what chance fits
            parts[place, :n] = np.clip(explained, 0, total) * own_terms / own_terms.sum()
        parts[:, n] = np.maximum(self._regret - parts.sum(axis=1), 0)
        edges = np.concatenate([[-0.5], (self.steps[1:] + self.steps[:-1]) / 2, [self.game.steps - 0.5]])
        return parts * np.diff(edges)[:, None]

    def gain(self, step: int) -> Array:
        """The policy's own, (actions, states). It is NaN for a state that the paths say nothing of."""
        n = len(self.game.states)
        place = self._places[step]
        size = np.sqrt(self._products[place].diagonal()[:n])
        is_seen = size > _NEGLIGIBLE_STATE * np.asarray(self.game.state_scale)
        is_seen &= self._paths[place] >= _PATHS_A_STATE * n
        return np.where(is_seen, self.game.solution.gain[step] + self.gain_error(step), np.nan)

    def gain_error(self, step: int) -> Array:
        """D, (actions, states). It is 0 for a state that the paths say nothing of."""
        n = len(self.game.states)
        place = self._places[step]
        products = self._products[place]
        if self._paths[place] < _PATHS_A_STATE * n:
            return np.zeros((len(self._limit), n))
        size = np.sqrt(products.diagonal()[:n])
        size[size == 0] = 1
        use = np.linalg.norm(self.game.solution.root[step] @ self.game.solution.gain[step], axis=0) * size
        ridge = np.where(use > _NEGLIGIBLE_GAIN * use.max(), _RIDGE_IF_USED, _RIDGE_IF_UNUSED)
        correlations = products[:n, :n] / size / size[:, None] + np.diag(ridge)
        return np.linalg.solve(correlations, products[:n, n:] / size[:, None]).T / size
