"""A game's units, and the unit sizes that stock learners expect."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from optgap.contracts.conversion import convert
from optgap.contracts.game import Array
from optgap.contracts.observation import Observation, reset, suits_any_grid
from optgap.contracts.options import Positive
from optgap.errors import DivergedError, InputError
from optgap.simulation.ledger import Ledger
from optgap.simulation.offer import Offer
from optgap.simulation.policies import on_state
from optgap.simulation.rollout import Transition, play
from optgap.simulation.sample import probe_batch
from optgap.simulation.seeding import globals_restored

LEAST_REACH = 4.0
UNKNOWN_REACH = (
    "from_scaled can't tell which actions this policy was trained on, and takes today's; "
    "give it reach=4 for a policy from optgap 0.2 or from a -v0 environment, or else reach=task.reach"
)
_PATHS = 512
_LOUDER = 1.4  # noise, so that these few paths show the actions of rare ones
_NEAR_BOUNDS = 16.0  # action scales


class Scaling:
    """The typical figures come from the nominal model, since the true one's would give away how it differs."""

    def __init__(self, game: Offer) -> None:
        self.game = game
        model = game.model.source
        fields = len(game.fields) - 1
        self.observation_centre = np.append(0.0, np.broadcast_to(model.field_centre, fields))
        self.observation_scale = np.append(game.source.horizon, np.broadcast_to(model.field_scale, fields))

    def scaled(self, observations: Array) -> Array:
        return ((observations - self.observation_centre) / self.observation_scale).astype(np.float32, order="C")

    @cached_property
    def reach(self) -> Array:
        """For each action, how many of its scales [−1, 1] must span either side of idling to hold the best policy's."""
        actions = self.game.actions
        to_bounds = np.maximum(actions.high - actions.idle, actions.idle - actions.low) / actions.scale
        needed = np.where(to_bounds <= _NEAR_BOUNDS, to_bounds, 0)
        if solved := [game for game in dict.fromkeys([self.game, self.game.model]) if game.rules]:
            needed = np.max([_largest_actions(game) for game in solved], axis=0) / actions.scale
        unit = 2 ** np.floor(np.log2(np.maximum(needed, LEAST_REACH)) - 2)
        return np.maximum(np.ceil(needed / unit) * unit, LEAST_REACH)  # rounded up, so that it is stable

    def checked_reach(self, given: Any) -> Array:
        """The reach that a user gave, or by default the game's own."""
        if given is None:
            return self.reach
        reach = convert(np.ravel(given).tolist(), list[Positive], "reach")
        if len(reach) not in (1, len(self.game.actions)):
            raise InputError(f"reach needs one number, or one for each of the {len(self.game.actions)} actions")
        return np.array(reach)


def _largest_actions(game: Offer) -> Array:
    largest = _LargestAction(game)
    with globals_restored(), np.errstate(all="ignore"), suppress(DivergedError):
        policy = on_state(game.rules[str(game.best_rule)])
        play(game, policy, probe_batch(_PATHS, _LOUDER), 0, True, game.plain_move, [largest])
    return largest.distances


class _LargestAction:
    def __init__(self, game: Offer) -> None:
        self.steps = range(game.steps)
        self.distances = np.zeros(len(game.actions))
        self._idle = game.actions.idle

    def see(self, transition: Transition) -> None:
        self.distances = np.maximum(self.distances, abs(transition.action - self._idle).max(axis=0))


class FromScaled:
    """A function from scaled observations to scaled actions, as a policy.

    Without a `reach` it takes that of the scaled environment which was trained on, as the ledger has it.
    """

    def __init__(self, act: Callable[[Array], Any], scaling: Scaling, reach: ArrayLike | None, ledger: Ledger) -> None:
        self.act = act
        self.suits_any_grid = suits_any_grid(act)
        self._scaling = scaling
        self._actions = scaling.game.actions
        self._ledger = ledger
        self._ends = None if reach is None else self._actions.scaled_ends(scaling.checked_reach(reach))
        self._has_warned = False

    def reset(self, paths: int) -> None:
        reset(self.act, paths)

    def __call__(self, obs: Observation) -> Array:
        scaled = self.act(self._scaling.scaled(np.asarray(obs)))
        return self._actions.from_scaled(scaled, self._found_ends() if self._ends is None else self._ends, len(obs))

    def _found_ends(self) -> Array:
        if trained := [self._actions.scaled_ends(reach) for reach in self._ledger.reaches()]:
            if not all(np.array_equal(ends, trained[0]) for ends in trained):
                raise InputError("this task's scaled environments had different reaches; give from_scaled the policy's")
            self._ends = trained[0]
            return self._ends
        ends = self._actions.scaled_ends(self._scaling.reach)
        if not self._has_warned and not np.array_equal(ends, self._actions.scaled_ends(LEAST_REACH)):
            self._has_warned = True
            self._ledger.note("unknown_reach")
            warnings.warn(UNKNOWN_REACH, stacklevel=3)
        return ends


def observation_space(game: Offer, scaled: bool = False) -> Box:
    """With time first."""
    unbounded = np.full(len(game.fields) - 1, np.inf)
    kind = np.float32 if scaled else np.float64
    high = np.append(1 if scaled else game.source.horizon, unbounded)
    return Box(np.append(0, -unbounded).astype(kind), high.astype(kind), dtype=kind)
