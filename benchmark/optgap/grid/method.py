"""From what the user asked for to how finely the game is taken. Input past the limits is refused here."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge

from optgap import limits
from optgap.contracts.conversion import convert
from optgap.errors import InputError
from optgap.grid.quadrature import Lattice, lattice_for
from optgap.grid.search import Enumeration, Search, search_for
from optgap.grid.table import Grid
from optgap.lq.problem import vector
from optgap.simulation.offer import Offer

_MOST = {"states": 3, "actions": 2, "noises": 3}
_USUAL_ROWS = 180_000_000  # of `step`, which take a few seconds
_FEWEST_NODES = 9
_MOST_NODES = 401
_STUDIED_STEPS = 5
_ROWS_FOR_PATHS = 30_000_000
_FEWEST_PATHS = 256
_MOST_PATHS = 4096


@dataclass(frozen=True)
class Method:
    """How finely the states, the actions and the noise are taken. The last step often has a kink of its own."""

    grid: Grid
    search: Search | Enumeration
    lattice: Lattice
    last_lattice: Lattice

    def coarser(self) -> Method:
        grid = self.grid
        pairs = zip(grid.nodes, grid.whole, strict=True)
        nodes = tuple(count if is_whole else max(2, (count + 1) // 2) for count, is_whole in pairs)
        return Method(
            replace(grid, nodes=nodes), self.search.coarser(), self.lattice.coarser(), self.last_lattice.coarser()
        )

    def rows_a_state(self, steps: int) -> int:
        """How many rows of `step` it takes to find the best action at every step."""
        return self.search.size(len(self.grid.nodes)) * ((steps - 1) * self.lattice.size + self.last_lattice.size)

    def paths(self, steps: int) -> int:
        """On how many to play its policy."""
        return int(np.clip(_ROWS_FOR_PATHS // self.rows_a_state(steps), _FEWEST_PATHS, _MOST_PATHS))


def method_for(game: Offer, low: Any, high: Any, nodes: Any, whole: Any) -> Method:
    states = game.source.start(np.zeros((1, game.noises))).shape[1]
    for what, count in {"states": states, "actions": len(game.actions), "noises": game.noises}.items():
        if count > _MOST[what]:
            raise InputError(f"solve takes at most {_MOST[what]} {what}, and this game has {count}; leave some out")
    box = _box(states, low, high, whole)
    given = None if nodes is None else _listed(nodes, Annotated[int, Ge(3)], "nodes")
    if given is not None and len(given) not in (1, states):
        raise InputError(f"nodes needs one number, or one for each of the {states} states")

    last = game.steps - 1
    earlier = np.unique(np.linspace(0, max(0, last - 1), _STUDIED_STEPS).astype(int)).tolist()
    method = Method(box, search_for(game.actions), lattice_for(game, box, earlier), lattice_for(game, box, [last]))
    rows_a_state = method.rows_a_state(game.steps)
    grid = _with_nodes(box, given or [_usual_nodes(box, _USUAL_ROWS / rows_a_state)])
    spare = _USUAL_ROWS / rows_a_state / max(grid.size, _FEWEST_PATHS)
    method = Method(grid, method.search, method.lattice.finer(spare), method.last_lattice.finer(spare))
    _require_size(method, game.steps)
    return method


def _listed(given: Any, kind: Any, name: str) -> list[int]:
    return convert(np.ravel(given).tolist() if hasattr(given, "__len__") else given, list[kind], name)


def _box(states: int, low: Any, high: Any, whole: Any) -> Grid:
    """With two nodes on each axis that is not whole."""
    low, high = vector("low", low, states), vector("high", high, states)
    if (low > high).any():
        raise InputError(f"low is above high for state {(low > high).argmax()}")
    indices = _listed(whole, int, "whole")
    if not set(indices) <= set(range(states)):
        raise InputError(f"whole lists states by their index, from 0 to {states - 1}; it can't be {whole!r:.60}")
    is_whole = np.isin(np.arange(states), indices)
    low, high = np.where(is_whole, np.floor(low), low), np.where(is_whole, np.ceil(high), high)
    nodes = tuple(max(2, int(span) + 1) if each else 2 for span, each in zip(high - low, is_whole, strict=True))
    return Grid(low, high, nodes, tuple(is_whole.tolist()))


def _free_axes(box: Grid) -> list[bool]:
    return [not is_whole and low < high for is_whole, low, high in zip(box.whole, box.low, box.high, strict=True)]


def _with_nodes(box: Grid, counts: list[int]) -> Grid:
    wanted = counts * (len(box.nodes) // len(counts))
    nodes = (count if is_free else own for count, own, is_free in zip(wanted, box.nodes, _free_axes(box), strict=True))
    return replace(box, nodes=tuple(nodes))


def _usual_nodes(box: Grid, affordable: float) -> int:
    """For each free axis, of this many nodes in all. It is odd, so that the middle of the box is a node."""
    free = sum(_free_axes(box))
    count = (affordable / box.size * 2**free) ** (1 / max(1, free))
    return int(np.clip(count, _FEWEST_NODES, _MOST_NODES) - 1) // 2 * 2 + 1


def _require_size(method: Method, steps: int) -> None:
    grid = method.grid
    sizes = [
        ("nodes", grid.size, limits.GRID_NODES),
        ("numbers in its tables", (steps + 1) * math.prod(grid.table_shape), limits.GRID_NUMBERS),
        ("rows of step to play", method.rows_a_state(steps) * (grid.size + method.paths(steps)), limits.GRID_ROWS),
    ]
    for what, size, limit in sizes:
        if size > limit:
            raise InputError(
                f"a grid of {' × '.join(map(str, grid.nodes))} over {steps:,} steps has {size:,} {what}, and the limit "
                f"is {limit:,}; lower nodes or steps, or narrow the box of a state that is whole"
            )
