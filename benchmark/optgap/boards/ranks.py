"""Ranks within a track. A new rank starts at the first row that a row of the current rank beats.

So a row that beats another always ranks above it, and no row beats one of its own rank. The data chose the order,
so the tests are corrected for all pairs of the track, by Holm's step-down procedure.
"""

import itertools
import math
from collections.abc import Callable
from functools import cache

from optgap.boards.pairing import mismatch, paired
from optgap.boards.row import Row
from optgap.statistics.intervals import ALPHA

_MOST_STEPPED_DOWN = 40  # a longer track takes Bonferroni's level, and tests each row against only this many


class Ranking:
    """`rows` come best first. Those that can't be paired with most of the others get no rank."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = _largest_group(rows)
        self.pairs = math.comb(len(self.rows), 2)
        self._paired: Callable = cache(paired)
        self._alpha = self._level()
        self.rank: dict[Row, int] = {}
        self.beaten_by: dict[int, tuple[Row, Row]] = {}
        """For each rank but the first: who beat whom to start it."""
        current: list[Row] = []
        for row in self.rows:
            winner = next((other for other in current[:_MOST_STEPPED_DOWN] if self.separates(other, row)), None)
            if winner:
                self.beaten_by[self.rank[winner] + 1] = (winner, row)
                current = []
            current.append(row)
            self.rank[row] = 1 + len(self.beaten_by)

    def separates(self, better: Row, worse: Row) -> bool:
        return self._paired(better, worse).advantage(self._alpha).low > 0

    def _level(self) -> float:
        """The level of each test, once the pairs that stricter levels separate no longer count."""
        if len(self.rows) > _MOST_STEPPED_DOWN:
            return ALPHA / self.pairs
        pairs = [self._paired(*pair) for pair in itertools.combinations(self.rows, 2)]
        open_pairs = [pair for pair in pairs if not pair.is_identical]
        while True:
            alpha = ALPHA / max(1, len(open_pairs))
            still_open = [pair for pair in open_pairs if not pair.advantage(alpha).excludes_zero]
            if len(still_open) == len(open_pairs):
                return alpha
            open_pairs = still_open


def _largest_group(rows: list[Row]) -> list[Row]:
    groups: list[list[Row]] = []
    for row in rows:
        group = next((group for group in groups if not mismatch(group[0], row)), None)
        if group is None:
            groups.append([row])
        else:
            group.append(row)
    return max(groups, key=len, default=[])
