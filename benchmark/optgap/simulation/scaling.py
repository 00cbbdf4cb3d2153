"""A game's units, and the unit sizes that stock learners expect."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from optgap.contracts.game import Array, Game
from optgap.contracts.observation import Observation, as_actions, reset

_REACH = 4.0  # the typical actions either side of zero that [−1, 1] spans


class Scaling:
    """The typical figures come from the nominal model, since the true one's would give away how it differs."""

    def __init__(self, game: Game) -> None:
        model = game.model
        low, high = game.bounds
        self.observation_centre = np.append(0.0, _each(model.field_centre, len(game.fields)))
        self.observation_scale = np.append(game.horizon, _each(model.field_scale, len(game.fields)))
        self.action_scale = _each(1.0 if model.action_scale is None else model.action_scale, len(low))

        nearest_to_zero = np.clip(0.0, low, high)
        # A typical size says nothing of where the good actions lie in bounds that exclude zero.
        is_whole = np.isfinite(high - low) & ((nearest_to_zero != 0) | (model.action_scale is None))
        reach = np.where(is_whole, np.inf, _REACH * self.action_scale)
        least = np.maximum(low, nearest_to_zero - reach)
        most = np.minimum(high, nearest_to_zero + reach)
        self._middle = (most + least) / 2
        self._radius = (most - least) / 2

    def scaled(self, observations: Array) -> Array:
        return ((observations - self.observation_centre) / self.observation_scale).astype(np.float32, order="C")

    def in_game_units(self, actions: Any, paths: int) -> Array:
        actions = as_actions(actions, paths, len(self._middle))
        return self._middle + self._radius * np.minimum(np.maximum(actions, -1), 1)


class FromScaled:
    """A function from scaled observations to scaled actions, as a policy."""

    def __init__(self, act: Callable[[Array], Any], scaling: Scaling) -> None:
        self.act = act
        self.scaling = scaling
        self.suits_any_grid = not hasattr(act, "reset")

    def reset(self, paths: int) -> None:
        reset(self.act, paths)

    def __call__(self, obs: Observation) -> Array:
        return self.scaling.in_game_units(self.act(self.scaling.scaled(np.asarray(obs))), len(obs))


def spaces(game: Game, scaled: bool = False) -> tuple[Box, Box]:
    """The observation space, with time first, and the action space."""
    unbounded = np.full(len(game.fields), np.inf)
    low = np.append(0, -unbounded)
    high = np.append(1 if scaled else game.horizon, unbounded)
    if scaled:
        return Box(low.astype(np.float32), high.astype(np.float32)), Box(-1, 1, game.bounds[0].shape)
    return Box(low, high, dtype=np.float64), Box(*game.bounds, dtype=np.float64)


def _each(figures: ArrayLike, count: int) -> Array:
    return np.broadcast_to(np.asarray(figures, float), count).copy()
