"""The best action in each of many states, from few calls of the function that values actions.

A scan finds the best region, and halving then closes in on it, which also works on a staircase. The optimum often
sits on a kink, or on a lone point that pays no fee. So the bounds, 0 and each state's own value are tried apart.
"""

import copy
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from optgap.contracts.game import Array
from optgap.simulation.actions import ActionSpace

type Valuer = Callable[[Array], Array]
"""From (actions, candidates, paths) to (candidates, paths)."""

_SCANNED = {1: 8, 2: 5}  # points along each action, by the number of actions
_FINEST = 1 / 8  # of an action's typical size. A parabola goes the rest of the way
_FEWEST_HALVINGS = 5
_OFF_CENTRE = 0.4831  # of a scanned cell, so that no halving lands on 0 or on a bound
_INSIDE = 1e-5  # of the range: the scan and the halving stay this far from the bounds


@dataclass(frozen=True)
class Search:
    """`scanned` points along each action, and then so many `halvings` of their spacing."""

    actions: ActionSpace
    scanned: int
    halvings: int

    def coarser(self) -> Search:
        return Search(self.actions, self.scanned - 1, self.halvings - 1)

    def size(self, states: int) -> int:
        """About how many actions it values in a state."""
        count = len(self.actions)
        joint = self.scanned**count + self.halvings * (3**count - 1) + (1 if count == 1 else self.halvings)
        return joint + (3 + states) * count**2 + (count - 1) * count * (2 * self.halvings + 1)

    def best(self, value_of: Valuer, state: Array) -> tuple[Array, Array]:
        """The (paths, actions) best actions, and their values."""
        count = len(self.actions)
        low, high = self.actions.searched_range()
        spacing = (high - low) / self.scanned
        cells = np.array(list(itertools.product(range(self.scanned), repeat=count)))
        scan = (low + spacing * (cells + _OFF_CENTRE)).T[:, :, None]
        inner = _Best(value_of, np.broadcast_to(scan, (count, len(cells), len(state))))
        self._close_in(inner, list(range(count)), spacing)
        winner = copy.copy(inner)
        for axis in range(count):
            edge = _Best(value_of, self._special(inner.action, axis, state))
            for other in {*range(count)} - {axis}:
                corner = _Best(value_of, self._special(edge.action, other, state))
                self._close_in(edge, [other], spacing)
                edge.prefer(corner)
            winner.prefer(edge)
        return winner.action.T, winner.value

    def _special(self, action: Array, axis: int, state: Array) -> Array:
        """The action with each special value in this place. The idle one comes first, and so wins a tie."""
        low, high = self.actions.low[axis], self.actions.high[axis]
        fixed = [each for each in dict.fromkeys([self.actions.idle[axis], low, high]) if math.isfinite(each)]
        candidates = np.repeat(action[:, None], len(fixed) + state.shape[1], axis=1)
        candidates[axis, : len(fixed)] = np.array(fixed)[:, None]
        candidates[axis, len(fixed) :] = state.T.clip(low, high)
        return candidates

    def _close_in(self, best: _Best, axes: list[int], spacing: Array) -> None:
        low, high = self.actions.searched_range()
        inside = _INSIDE * (high - low)
        least, most = (self.actions.low + inside)[:, None, None], (self.actions.high - inside)[:, None, None]
        offsets = np.array([each for each in itertools.product((-1, 0, 1), repeat=len(axes)) if any(each)])
        directions = np.eye(len(spacing))[:, axes] * spacing[:, None]

        def tried(centre: Array, moves: Array) -> Array:
            candidates = centre[:, None] + np.tensordot(directions, moves, 1)
            candidates[axes] = candidates[axes].clip(least[axes], most[axes])
            return best.try_each(candidates)

        for halving in range(1, self.halvings + 1):
            directions = directions / 2
            centre, at_centre = best.action, best.value
            around = tried(centre, offsets.T[:, :, None])
            if len(axes) > 1 or halving == self.halvings:  # two actions may have a ridge that no halving follows
                tried(centre, _vertex(at_centre, around)[:, None])


class _Best:
    """Each path's best (actions, paths) action so far, and its value."""

    def __init__(self, value_of: Valuer, candidates: Array) -> None:
        self.value_of = value_of
        self.action = candidates[:, 0]
        self.value = np.full(candidates.shape[2], -np.inf)
        self.try_each(candidates)

    def try_each(self, candidates: Array) -> Array:
        values = self.value_of(candidates)
        for place, value in enumerate(values):
            self._take(value > self.value, candidates[:, place], value)
        return values

    def prefer(self, other: _Best) -> None:
        self._take(other.value >= self.value, other.action, other.value)

    def _take(self, is_better: Array, action: Array, value: Array) -> None:
        self.action = np.where(is_better, action, self.action)
        self.value = np.where(is_better, value, self.value)


@np.errstate(all="ignore")
def _vertex(centre: Array, around: Array) -> Array:
    """The (axes, paths) move to the top of the parabola through a point and its 2 or 8 neighbours; 0 if it has none."""
    if len(around) == 2:
        bend = 2 * centre - around[0] - around[1]
        return np.nan_to_num(np.where(bend > 0, (around[1] - around[0]) / (2 * bend), 0), posinf=0, neginf=0)[None]
    down_down, down, down_up, left, right, up_down, up, up_up = around
    first, second = (up - down) / 2, (right - left) / 2
    first_bend, second_bend = 2 * centre - up - down, 2 * centre - right - left
    twist = (up_up + down_down - up_down - down_up) / 4
    determinant = first_bend * second_bend - twist**2
    move = np.array([second_bend * first + twist * second, first_bend * second + twist * first]) / determinant
    return np.nan_to_num(np.where((first_bend > 0) & (determinant > 0), move, 0), posinf=0, neginf=0)


@dataclass(frozen=True)
class Enumeration:
    """Tries each of `count` choices. The earlier wins a tie."""

    count: int

    def coarser(self) -> Enumeration:
        return self

    def size(self, states: int) -> int:
        return self.count

    def best(self, value_of: Valuer, state: Array) -> tuple[Array, Array]:
        best = _Best(value_of, np.broadcast_to(np.arange(self.count)[:, None], (1, self.count, len(state))))
        return best.action.T, best.value


def search_for(actions: ActionSpace) -> Search | Enumeration:
    if actions.choices:
        return Enumeration(len(actions.choices))
    scanned = _SCANNED[len(actions)]
    low, high = actions.searched_range()
    typical = np.minimum(actions.scale, high - low)
    steps = np.divide((high - low) / scanned, _FINEST * typical, out=np.ones_like(low), where=typical > 0)
    return Search(actions, scanned, max(_FEWEST_HALVINGS, math.ceil(math.log2(steps.max()))))
