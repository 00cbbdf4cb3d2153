"""A policy's first few actions on known paths, which tell cheaply whether it is still the same policy."""

import gc
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from optgap.contracts.game import Array, Game
from optgap.contracts.observation import Policy
from optgap.errors import PolicyError
from optgap.simulation.rollout import Transition, plain_move, play
from optgap.simulation.sample import Batch

_LEAST_STEPS = 8
_SHARE_OF_STEPS = 0.01


class Opening:
    """Watches the first steps of the first batch."""

    def __init__(self, game: Game) -> None:
        self.steps = range(min(game.steps, max(_LEAST_STEPS, int(_SHARE_OF_STEPS * game.steps))))
        self._actions: list[Array] = []

    def see(self, transition: Transition) -> None:
        if len(self._actions) < len(self.steps):
            self._actions.append(transition.action)

    @property
    def actions(self) -> Array:
        """(steps, paths, actions)."""
        return np.array(self._actions)


def opening_actions(game: Game, policy: Policy, batch: Batch, seed: int, oracle: bool) -> Array:
    opening = Opening(game)
    play(game, policy, batch, seed, oracle, plain_move(game), [opening], len(opening.steps))
    return opening.actions


def require_no_carry_over(first: Array, game: Game, policy: Policy, batch: Batch, seed: int, oracle: bool) -> None:
    """Refuse a policy that no longer opens this batch as it `first` did, unless only its own generator moved on."""
    if same(first, opening_actions(game, policy, batch, seed, oracle)):
        return
    with generators_restored():
        second = opening_actions(game, policy, batch, seed, oracle)
    third = opening_actions(game, policy, batch, seed, oracle)
    is_random = not same(third, opening_actions(game, policy, batch, seed, oracle))
    if not (is_random and same(second, third)):
        raise PolicyError(
            "the policy carries state from one batch of episodes to the next, so its score would depend on what it "
            "played before; give it a reset(paths) method that clears all its memory"
        )


def same(first: Array, second: Array) -> bool:
    """Equal but for the rounding of single precision."""
    size = np.abs(first).max(initial=0)
    return np.shape(first) == np.shape(second) and np.allclose(first, second, rtol=1e-4, atol=1e-5 * size)


@contextmanager
def generators_restored() -> Iterator[None]:
    """Put back every random generator in the process, wherever a policy keeps its own."""
    torch = sys.modules.get("torch")
    tracked = gc.get_objects()
    held = gc.get_referents(*tracked)
    held += gc.get_referents(*(item for item in held if type(item) is dict))
    with ExitStack() as undo:
        for item in {id(item): item for item in tracked + held}.values():
            kind = type(item)
            if issubclass(kind, np.random.BitGenerator):
                undo.callback(setattr, item, "state", item.state)
            elif kind is np.random.RandomState:
                undo.callback(item.set_state, item.get_state(legacy=False))
            elif kind is random.Random:
                undo.callback(item.setstate, item.getstate())
            elif torch and kind is torch.Generator:
                undo.callback(item.set_state, item.get_state())
        yield
