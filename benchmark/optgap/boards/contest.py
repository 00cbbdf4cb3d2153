"""The controllers that a summary follows from game to game."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from optgap.boards.board import Board
from optgap.boards.overview import line_names
from optgap.boards.row import Row
from optgap.boards.standings import Tally, tally
from optgap.boards.sweeps import sweeps_in
from optgap.boards.table import Table
from optgap.contracts.tracks import TRACKS

_MOST_SETTINGS_APART = 4


@dataclass(frozen=True)
class Contestant:
    """A controller with its row in each game. A large sweep is one contestant, with its best row in each."""

    name: str
    access: str
    is_own: bool
    rows: dict[Table, Row]

    @cached_property
    def tally(self) -> Tally:
        return tally(self.rows.items())


def own_rows(board: Board) -> set[Row]:
    """The user's: all that she ran against another board, or else those of her own controllers."""
    has_rivals = any(row.plan.is_rival for row in board.rows)
    return {row for row in board.rows if not row.plan.is_rival and (has_rivals or not row.plan.built_in)}


def contestants(board: Board) -> list[Contestant]:
    """The user's own first, and then the learners by track, those with the most wins first."""
    names = line_names(board)
    own = own_rows(board)
    found: dict[tuple[str, str, bool], dict[Table, Row]] = defaultdict(dict)
    most_paths = {table.scenario: table for table in sorted(board.tables, key=lambda table: table.paths)}
    for table in board.tables:
        large = [sweep for sweep in sweeps_in(table) if len(sweep.rows) > _MOST_SETTINGS_APART]
        swept = {
            row: f"{sweep.controller}{names[row].removeprefix(row.plan.controller)}, best setting"
            for sweep in large
            for row in sweep.rows
        }
        for row in table.rows:
            if row in table.older or row.plan.reference_rule or not (row in own or row.is_learner):
                continue
            key = (swept.get(row, names[row]), row.plan.access, row in own)
            if table is most_paths[table.scenario] or not _has(most_paths[table.scenario], row):
                found[key].setdefault(table, row)
    everyone = [Contestant(*key, rows) for key, rows in found.items()]
    return sorted((each for each in everyone if each.tally.games), key=_place)


def _has(table: Table, row: Row) -> bool:
    return any(other.name(True, True) == row.name(True, True) for other in table.rows)


def _place(each: Contestant) -> tuple[object, ...]:
    wins = each.tally.standings
    return (
        not each.is_own,
        list(TRACKS).index(each.access),
        -wins["formula"],
        -wins["rule"],
        -each.tally.games,
        each.name,
    )
