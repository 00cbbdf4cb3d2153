"""Whose rows are whose: the colour of each, and which are drawn at first."""

from collections import Counter
from dataclasses import dataclass

from optgap.boards.board import Board
from optgap.boards.overview import line_names
from optgap.boards.row import Row
from optgap.boards.table import HEURISTIC, Table

# Each has a contrast of at least 3 with both themes' backgrounds.
PALETTE = (
    *("#2f7ed8", "#d9600f", "#1f9a5b", "#c44bb4", "#a58500", "#7d6be0"),
    *("#de3f55", "#0e97a7", "#9a6b4a", "#6f9416", "#7c8594", "#c9738f"),
)
DASHES = ([1, 0], [7, 3], [2, 2], [9, 2, 2, 2])
_DRAWN_AT_FIRST = 10


@dataclass(frozen=True)
class Series:
    """What stands for a row in every figure. A controller has one colour, and dashes tell its rows apart."""

    name: str
    colour: str
    dash: list[int]


def is_own(row: Row) -> bool:
    """Whether the controller is a user's."""
    return not row.plan.built_in


def drawn_at_first(table: Table) -> list[Row]:
    """All the user's own rows; then the references, each track's best, and the best of the rest."""
    finished = [row for row in table.rows if row.ok]
    own = [row for row in finished if is_own(row)]
    references = filter(None, map(table.reference, (HEURISTIC, "analytic")))
    leaders = [ranking.rows[0] for ranking in table.rankings.values() if ranking.rows]
    rest = sorted(finished, key=lambda row: (row.budget is None, row.plan.access != "transitions"))
    return list(dict.fromkeys([*own, *references, *leaders, *rest]))[: max(_DRAWN_AT_FIRST, len(own) + 2)]


def first_pair(table: Table) -> list[Row]:
    """The pair that the page compares at first: the user's best row, or the best learner, against a reference."""
    rows = drawn_at_first(table)
    first = sorted(rows, key=lambda row: (not is_own(row), row.budget is None))[:1]
    return first + sorted((row for row in rows if row not in first), key=is_own)[:1]


def series_of(board: Board) -> dict[Row, Series]:
    """The controllers that are most often drawn get the colours first, so that they seldom share one."""
    often = Counter(row.plan.controller for table in board.tables for row in drawn_at_first(table))
    names = line_names(board)
    colours: dict[str, str] = {}
    uses: Counter[str] = Counter()
    by_name: dict[str, Series] = {}
    for row in sorted(board.rows, key=lambda row: (not is_own(row), -often[row.plan.controller], names[row])):
        colour = colours.setdefault(row.plan.controller, PALETTE[len(colours) % len(PALETTE)])
        if names[row] not in by_name:
            by_name[names[row]] = Series(names[row], colour, DASHES[uses[colour] % len(DASHES)])
            uses[colour] += 1
    return {row: by_name[names[row]] for row in board.rows}
