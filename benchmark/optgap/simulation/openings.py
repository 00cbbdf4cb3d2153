"""A policy's first few actions on known paths, which tell cheaply whether it is still the same policy."""

from collections.abc import Callable

import numpy as np

from optgap.contracts.game import Array
from optgap.contracts.observation import Policy
from optgap.simulation.offer import Offer
from optgap.simulation.rollout import Transition, play
from optgap.simulation.sample import Batch

_LEAST_STEPS = 8
_SHARE_OF_STEPS = 0.01
_SETTLING_REPLAYS = 3
_FEWEST_REPLAYS = 8
_MOST_REPLAYS = 40
_FURTHEST = 5.0  # times the distance of any replay from their mean
_LEAST_ERRATIC = 0.7  # von Neumann's ratio, which is 2 for independent draws and near 0 for a drift


class Opening:
    """Watches the first steps of the first batch."""

    def __init__(self, game: Offer) -> None:
        self.steps = range(min(game.steps, max(_LEAST_STEPS, int(_SHARE_OF_STEPS * game.steps))))
        self._actions: list[Array] = []

    def see(self, transition: Transition) -> None:
        if len(self._actions) < len(self.steps):
            self._actions.append(transition.action)

    @property
    def actions(self) -> Array:
        """(steps, paths, actions)."""
        return np.array(self._actions)


def opening_actions(game: Offer, policy: Policy, batch: Batch, seed: int, oracle: bool) -> Array:
    opening = Opening(game)
    play(game, policy, batch, seed, oracle, game.plain_move, [opening], len(opening.steps))
    return opening.actions


def carries_over(first: Array, replay: Callable[[], Array]) -> bool:
    """Whether a policy remembers earlier episodes. `replay` gives its actions on the paths where it `first` gave these.

    A policy with a generator or a key of its own never repeats itself either. But its plays are independent draws,
    and the first is one like any other. A memory makes them drift, or settle far from the first.
    """
    if same(first, replay()):
        return False
    for _ in range(_SETTLING_REPLAYS):
        replay()
    plays = [replay() for _ in range(_FEWEST_REPLAYS)]
    while not _are_independent_draws(first, np.array(plays)):
        if len(plays) == _MOST_REPLAYS:
            return True
        plays.append(replay())
    return False


def _are_independent_draws(first: Array, plays: Array) -> bool:
    mean = plays.mean(axis=0)
    squares = ((plays - mean) ** 2).reshape(len(plays), -1).sum(axis=1)
    is_erratic = (np.diff(plays, axis=0) ** 2).sum() > _LEAST_ERRATIC * squares.sum()
    return bool(is_erratic and ((first - mean) ** 2).sum() <= _FURTHEST**2 * squares.max())


def same(first: Array, second: Array) -> bool:
    """Equal but for the rounding of single precision."""
    size = np.abs(first).max(initial=0)
    return np.shape(first) == np.shape(second) and np.allclose(first, second, rtol=1e-4, atol=1e-5 * size)
