"""A game's action space: all that the core knows of what an action is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from optgap.compiling import kernel
from optgap.contracts.game import Array, Step
from optgap.contracts.observation import as_actions
from optgap.errors import DivergedError

_FAR = 10.0  # stands for a bound that is infinite, where one is to be held


@dataclass(frozen=True)
class ActionSpace:
    """Real actions between `low` and `high`. `typical` is the size of each, if the game gives one."""

    low: Array
    high: Array
    typical: ArrayLike | None = None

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

    def for_gymnasium(self, scaled: bool) -> Box:
        return Box(-1, 1, self.low.shape) if scaled else Box(self.low.copy(), self.high.copy(), dtype=np.float64)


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
