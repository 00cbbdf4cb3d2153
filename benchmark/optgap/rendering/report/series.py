"""What stands for each row in the figures, and which rows are drawn at first."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from optgap.boards.board import Board
from optgap.boards.contest import own_rows
from optgap.boards.overview import line_names
from optgap.boards.row import Row
from optgap.boards.sweeps import sweeps_in
from optgap.boards.table import ANALYTIC, HEURISTIC, Table

# Each has a contrast of at least 3 with both themes' backgrounds.
PALETTE = ("#2f7ed8", "#d9600f", "#1f9a5b", "#c44bb4", "#a58500", "#7c8594", "#de3f55", "#0e97a7")
DASHES = ([1, 0], [7, 3], [2, 2], [9, 2, 2, 2])
_DRAWN_AT_FIRST = 8
_MOST_OWN_AT_FIRST = 6


@dataclass(frozen=True)
class Series:
    """A controller has one colour, and dashes tell apart those that must share it."""

    name: str
    colour: str
    dash: list[int]


def drawn_at_first(table: Table, own: set[Row]) -> list[Row]:
    """The user's best rows; then the references, each track's best, and the best of the rest."""
    finished = [row for row in table.rows if row.ok]
    hers = [row for row in finished if row in own][:_MOST_OWN_AT_FIRST]
    references = filter(None, map(table.reference, (HEURISTIC, ANALYTIC)))
    leaders = [ranking.rows[0] for ranking in table.rankings.values() if ranking.rows]
    rest = sorted(finished, key=lambda row: (row.budget is None, row.plan.access != "transitions"))
    return list(dict.fromkeys([*hers, *references, *leaders, *rest]))[: max(_DRAWN_AT_FIRST, len(hers) + 4)]


def first_pair(table: Table, own: set[Row]) -> list[Row]:
    """The pair that the page compares at first: the user's best row, or the best learner, against a reference."""
    rows = drawn_at_first(table, own)
    first = sorted(rows, key=lambda row: (row not in own, row.budget is None))[:1]
    return first + sorted((row for row in rows if row not in first), key=lambda row: row in own)[:1]


def spelt_out(board: Board) -> dict[Row, str]:
    """For each row of a sweep, its controller with every option that varies, also one that is at its default."""
    sweeps = [sweep for table in board.tables for sweep in sweeps_in(table)]
    return {row: sweep.name(row) for sweep in sweeps for row in sweep.rows}


def renamed(name: str, row: Row, settings: dict[Row, str]) -> str:
    return settings.get(row, row.plan.controller) + name.removeprefix(row.plan.controller)


def series_of(board: Board) -> dict[Row, Series]:
    """Each controller gets the colour that is least often drawn beside it, and the most drawn ones choose first."""
    own = own_rows(board)
    companions: dict[str, Counter[str]] = defaultdict(Counter)
    for table in board.tables:
        drawn = [row.plan.controller for row in drawn_at_first(table, own)]
        for controller in drawn:
            companions[controller].update(drawn)
    settings = spelt_out(board)
    names = {row: renamed(name, row, settings) for row, name in line_names(board).items()}
    colours: dict[str, str] = {}
    uses: Counter[str] = Counter()
    by_name: dict[str, Series] = {}
    for row in sorted(
        board.rows, key=lambda row: (-companions[row.plan.controller].total(), row not in own, names[row])
    ):
        controller = row.plan.controller
        if controller not in colours:
            clashes = Counter(colours.get(other) for other in companions[controller].elements())
            colours[controller] = min((clashes[each], uses[each], place, each) for place, each in enumerate(PALETTE))[
                -1
            ]
        if names[row] not in by_name:
            colour = colours[controller]
            by_name[names[row]] = Series(names[row], colour, DASHES[uses[colour] % len(DASHES)])
            uses[colour] += 1
    return {row: by_name[names[row]] for row in board.rows}
