"""Expectations over a step's noise, on evenly spaced nodes with normal weights.

Unlike Gauss and Hermite's nodes, these have no bias at a kink. And if they are laid through a path's own noise ε,
at the spacing h, their weighted mean is exactly E[f(ε) | ε mod h], which is unbiased for any f.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from optgap.contracts.game import Array
from optgap.grid.table import Grid
from optgap.simulation.offer import Offer

_WIDEST = 4.8  # deviations
_WIDEST_IN_SCORING = 5.8
_IRRATIONAL = np.sqrt([2.0, 3.0, 5.0]) % 1
# The nodes along one noise, by how many noises there are of its kind.
_SMOOTH_NODES = {1: 10, 2: 7, 3: 5}
_ROUGH_NODES = {1: 80, 2: 28, 3: 14}
_MOST_REFINEMENT = 5
_LINE = np.linspace(-4, 4, 129)
_LINES = 64
_ROUGH = 3e-4  # a fourth difference along a line, as a share of the range there


@dataclass(frozen=True)
class Lattice:
    """`counts` nodes along each noise, within `half_widths` deviations of 0."""

    counts: tuple[int, ...]
    half_widths: tuple[float, ...]

    @classmethod
    def of(cls, counts: Iterable[int]) -> Self:
        """So wide that the tails which are cut off matter as little as the gaps between the nodes."""
        counts = tuple(counts)
        return cls(counts, tuple(min(math.sqrt(math.pi * count), _WIDEST) for count in counts))

    @property
    def size(self) -> int:
        return math.prod(self.counts)

    def at_step(self, step: int) -> tuple[Array, Array]:
        """The (noises, size, 1) nodes and (size, 1) weights. Each step has its own shift, so that errors cancel."""
        shares = np.where(np.array(self.counts) > 1, (0.5 + step * _IRRATIONAL[: len(self.counts)]) % 1, 0.5)
        return self.through((self._spacings * shares - self.half_widths)[None])

    def through(self, noise: Array) -> tuple[Array, Array]:
        """The (noises, size, paths) nodes that pass through each path's `noise`, and their (size, paths) weights."""
        lines = []
        for drawn, count, half_width, spacing in zip(
            noise.T, self.counts, self.half_widths, self._spacings, strict=True
        ):
            line = (drawn + half_width) % spacing - half_width + spacing * np.arange(count)[:, None]
            lines.append(np.where(abs(drawn) < half_width, line, drawn))  # a draw beyond the nodes stands for itself
        places = np.indices(self.counts).reshape(len(lines), -1)
        nodes = np.array([line[place] for line, place in zip(lines, places, strict=True)])
        squares = (nodes**2).sum(axis=0)
        weights = np.exp((squares.min(axis=0) - squares) / 2)
        return nodes, weights / weights.sum(axis=0)

    def coarser(self) -> Lattice:
        return Lattice.of(max(min(count, 4), round(0.6 * count)) for count in self.counts)

    def finer(self, factor: float) -> Lattice:
        """With up to this many times the nodes, all along the noises that have a kink or a jump."""
        rough = [count > max(_SMOOTH_NODES.values()) for count in self.counts]
        each = min(max(factor, 1) ** (1 / max(1, sum(rough))), _MOST_REFINEMENT)
        return Lattice.of(
            int(each * count) if is_rough else count for count, is_rough in zip(self.counts, rough, strict=True)
        )

    @cached_property
    def for_scoring(self) -> Lattice:
        """Further into the tails, where a draw is too rare for any sample to show what it would add."""
        counts = np.where(np.array(self.counts) > 1, np.ceil(2 * _WIDEST_IN_SCORING / self._spacings), 1)
        return Lattice(tuple(counts.astype(int).tolist()), (_WIDEST_IN_SCORING,) * len(counts))

    def wider(self) -> Lattice:
        """The same nodes, and half as many again in the tails."""
        added = np.array(self.counts) // 4
        half_widths = self.half_widths + added * self._spacings
        return Lattice(tuple((self.counts + 2 * added).tolist()), tuple(half_widths.tolist()))

    @property
    def _spacings(self) -> Array:
        return 2 * np.array(self.half_widths) / self.counts


def lattice_for(game: Offer, grid: Grid, steps: list[int]) -> Lattice:
    """One node for a noise that these steps ignore, few where they are smooth in it, and many for a kink or a jump."""
    random = np.random.default_rng(0)
    changes = np.array([[_response(game, grid, step, axis, random) for step in steps] for axis in range(game.noises)])
    is_used, is_rough = changes.any(axis=1).T
    if not game.actions.has_distance:  # the value has a kink wherever the best choice changes
        is_rough = is_used
    smooth = _SMOOTH_NODES[3 if is_rough.any() else max(1, is_used.sum())]
    return Lattice.of(np.select([is_rough, is_used], [_ROUGH_NODES[max(1, is_rough.sum())], smooth], 1).tolist())


def _response(game: Offer, grid: Grid, step: int, axis: int, random: np.random.Generator) -> tuple[bool, bool]:
    """Whether the step changes along this noise, and whether it does so roughly."""
    state = random.uniform(grid.low, grid.high, (_LINES, len(grid.nodes)))
    state = np.where(grid.whole, state.round(), state)
    action = game.actions.sample(random, np.tile(game.actions.idle, (_LINES, 1)))
    action[::2] = game.actions.uniform(random, _LINES // 2)
    noise = random.standard_normal((_LINES, game.noises)).repeat(len(_LINE), axis=0)
    noise[:, axis] = np.tile(_LINE, _LINES)
    outcome = game.step(step, state.repeat(len(_LINE), axis=0), action.repeat(len(_LINE), axis=0), noise)
    lines = np.column_stack([outcome.state, outcome.reward]).reshape(_LINES, len(_LINE), -1)
    spread = np.ptp(lines, axis=1)
    rounding = 1e-12 * abs(lines).max(axis=1)
    return bool((spread > rounding).any()), bool(
        (abs(np.diff(lines, 4, axis=1)).max(axis=1) > _ROUGH * spread + rounding).any()
    )
