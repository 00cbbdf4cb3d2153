"""A game's action space: all that the core knows of what an action is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import ArrayLike

from optgap.compiling import kernel
from optgap.contracts.game import Array, Game, Step
from optgap.contracts.observation import as_actions
from optgap.errors import DivergedError, PolicyError
from optgap.wording import counted, some

_FAR = 10.0  # stands for a bound that is infinite, where one is to be held
_RADIANS_A_CHOICE = 1.7
_MODERATE_IDLING = 0.7
_MOST_NAMED = 6


@dataclass(frozen=True)
class ActionSpace:
    """Real actions between `low` and `high`. `typical` is the size of each, if the game gives one."""

    low: Array
    high: Array
    typical: ArrayLike | None = None
    choices: tuple[str, ...] = ()

    dtype: ClassVar[type] = float
    has_distance: ClassVar[bool] = True
    """Whether one action can be nearer to another than a third is."""

    def __len__(self) -> int:
        return len(self.low)

    @cached_property
    def idle(self) -> Array:
        """The action nearest to zero."""
        return self.clip(0.0)

    @property
    def scale(self) -> Array:
        return np.broadcast_to(np.asarray(1.0 if self.typical is None else self.typical, float), len(self)).copy()

    @property
    def is_limited(self) -> bool:
        return bool(np.isfinite([self.low, self.high]).any())

    def clip(self, actions: ArrayLike) -> Array:
        return np.clip(actions, self.low, self.high)

    def at_limit(self, actions: Array) -> Array:
        """For each path, whether one of its executed `actions` is at a bound."""
        return ((actions == self.low) | (actions == self.high)).any(axis=1)

    def executed(self, chosen: object, clipped: Array, step: Step) -> Array:
        """A copy of a policy's actions, checked and clipped. The paths that needed it are marked in `clipped`."""
        action = as_actions(chosen, len(clipped), len(self.low)).T.copy()
        if not _clip(action, self.low, self.high, clipped):
            raise DivergedError(f"an action is not finite (NaN or infinite) at step {np.max(step)}")
        return action.T

    def moderate(self, phases: Array) -> Array:
        """Actions of moderate size that swing with the (paths,) `phases`. Stored results hold what they earn."""
        middle = np.clip(0.0, self.low + np.minimum(1, (self.high - self.low) / 2), self.high)
        swing = np.minimum(1, (self.high - self.low) / 4)
        return middle + swing * np.sin(phases[:, None] + np.arange(len(self)))

    def extremes(self) -> Array:
        """The lowest action and the highest, as (2, actions). They are finite."""
        bounds = np.array([self.low, self.high])
        return np.where(np.isfinite(bounds), bounds, self.idle + np.array([[-_FAR], [_FAR]]))

    def searched_range(self) -> Array:
        """Where to look for a good action, as (2, actions): the bounds, or many typical sizes where there is none."""
        bounds = np.array([self.low, self.high])
        return np.where(np.isfinite(bounds), bounds, self.idle + np.outer([-_FAR, _FAR], self.scale))

    def sample(self, random: np.random.Generator, near: Array) -> Array:
        """An action for each row of `near`: from very close to it, to as far as the bounds."""
        span = np.ptp(self.searched_range(), axis=0)
        return self.clip(near + span * 10 ** random.uniform(-4, 0, (len(near), 1)) * random.normal(size=near.shape))

    def uniform(self, random: np.random.Generator, paths: int) -> Array:
        """Actions from all over the searched range."""
        low, high = self.searched_range()
        return random.uniform(low, high, (paths, len(self)))

    def offsets(self, wanted: Sequence[float]) -> Sequence[float]:
        """The ways in which to try moving an action, given those that were asked for."""
        return wanted

    def added(self, actions: ArrayLike, changes: ArrayLike) -> Array:
        return self.clip(np.add(actions, changes))

    def columns(self, name: str, actions: Array) -> dict[str, Array]:
        """A table's columns for the (rows, actions) `actions`."""
        return by_action(name, actions.T)

    def scaled_ends(self, reach: ArrayLike) -> Array:
        """The actions that −1 and 1 stand for, as (2, actions): `reach` typical sizes either side of the idle one."""
        # A typical size says nothing of where the good actions lie in bounds that exclude zero.
        is_whole = np.isfinite(self.high - self.low) & ((self.idle != 0) | (self.typical is None))
        distance = np.where(is_whole, np.inf, np.multiply(reach, self.scale))
        return self.clip([self.idle - distance, self.idle + distance])

    def from_scaled(self, scaled: object, ends: Array, paths: int) -> Array:
        shares = np.minimum(np.maximum(as_actions(scaled, paths, len(self.low)), -1), 1)
        return (ends[1] + ends[0]) / 2 + (ends[1] - ends[0]) / 2 * shares

    def described(self) -> list[str]:
        """Each action's range, as text that rounding doesn't change."""
        return [f"{low + 0.0:.9g} to {high + 0.0:.9g}" for low, high in zip(self.low, self.high, strict=True)]

    def outline(self) -> str:
        """What another game must share, for a policy to be played on both."""
        return counted(len(self), "action")

    def for_gymnasium(self, scaled: bool) -> Box | Discrete:
        return Box(-1, 1, self.low.shape) if scaled else Box(self.low.copy(), self.high.copy(), dtype=np.float64)


@dataclass(frozen=True)
class Choices(ActionSpace):
    """One action, which is an integer index into `choices`. Scaling leaves it as it is."""

    dtype = np.int64
    has_distance = False

    @cached_property
    def idle(self) -> Array:
        return np.zeros(1, self.dtype)

    @property
    def is_limited(self) -> bool:
        return False

    def clip(self, actions: ArrayLike) -> Array:
        """An index is never clipped or rounded: one that would need it is a fault."""
        given = np.asarray(actions, float)
        is_index = (given >= 0) & (given < len(self.choices)) & (given == np.floor(given))
        if not is_index.all():
            meanings = some([f"{index} for {name}" for index, name in enumerate(self.choices)], _MOST_NAMED)
            raise PolicyError(f"an action must be the index of a choice ({meanings}), not {given[~is_index][0]:.17g}")
        return given.astype(self.dtype)

    def executed(self, chosen: object, clipped: Array, step: Step) -> Array:
        return self.clip(as_actions(chosen, len(clipped), 1))

    def moderate(self, phases: Array) -> Array:
        """Often the idle one, since another may end all that is at stake."""
        turns = phases[:, None] / _RADIANS_A_CHOICE
        return np.where(turns % 1 < _MODERATE_IDLING, 0, 1 + turns % (len(self.choices) - 1)).astype(self.dtype)

    def extremes(self) -> Array:
        return np.array([self.low, self.high])

    def sample(self, random: np.random.Generator, near: Array) -> Array:
        return self.uniform(random, len(near))

    def uniform(self, random: np.random.Generator, paths: int) -> Array:
        return random.integers(len(self.choices), size=(paths, 1))

    def offsets(self, wanted: Sequence[float]) -> Sequence[float]:
        return range(len(self.choices))

    def added(self, actions: ArrayLike, changes: ArrayLike) -> Array:
        return self.clip(np.add(actions, changes) % len(self.choices))

    def columns(self, name: str, actions: Array) -> dict[str, Array]:
        return {name: actions[:, 0], name.replace("action", "choice"): np.array(self.choices, object)[actions[:, 0]]}

    def scaled_ends(self, reach: ArrayLike) -> Array:
        return self.extremes()

    def from_scaled(self, scaled: object, ends: Array, paths: int) -> Array:
        return self.clip(as_actions(scaled, paths, 1))

    def described(self) -> list[str]:
        return list(self.choices)

    def outline(self) -> str:
        return f"the choices {', '.join(self.choices)}"

    def for_gymnasium(self, scaled: bool) -> Discrete:
        return Discrete(len(self.choices))


def actions_of(game: Game) -> ActionSpace:
    """The typical size is the nominal model's, since the true one's would give away how it differs."""
    if game.choices:
        return Choices(*game.bounds, choices=tuple(game.choices))
    return ActionSpace(*game.bounds, game.model.action_scale)


def by_action(name: str, rows: Array) -> dict[str, Array]:
    """A column for each action: `name` alone for one, and `name_0`, `name_1`, … for several."""
    return {name: rows[0]} if len(rows) == 1 else {f"{name}_{action}": row for action, row in enumerate(rows)}


@kernel()
def _clip(action: Array, low: Array, high: Array, clipped: Array) -> bool:
    finite = True
    for row in range(len(action)):
        least = low[row]
        most = high[row]
        for path in range(action.shape[1]):
            wanted = action[row, path]
            finite &= abs(wanted) < np.inf
            clipped[path] |= (wanted < least) | (wanted > most)
            action[row, path] = min(max(wanted, least), most)
    return finite
