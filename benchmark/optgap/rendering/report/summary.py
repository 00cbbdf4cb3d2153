"""What the first screen says: the user's rows, what failed, and the grid of games by controllers."""

import itertools
from collections import defaultdict
from dataclasses import dataclass

from optgap.boards.board import Board
from optgap.boards.contest import Contestant, own_rows
from optgap.boards.pairing import mismatch, paired
from optgap.boards.row import Row
from optgap.boards.standings import Formula, formula
from optgap.boards.table import Table
from optgap.notation import number
from optgap.privacy import scrubbed
from optgap.rendering.cells import versus
from optgap.wording import counted

MARKS = {
    "formula": ("★", "beats the published formula"),
    "rule": ("✓", "beats only the rule of thumb"),
    "improved": ("↑", "improves on a start that already won"),
    "start": ("○", "wins, as its start already did"),
    "undecided": ("?", "undecided against the rule"),
    "same": ("≡", "is the rule"),
    "worse": ("✗", "worse than the rule"),
    "unjudged": ("·", "no rule of thumb was run"),
}
FORMULAS: dict[Formula, str] = {
    "approximate": "The formula is only approximate, so there is room to beat it",
    "exact": "The formula is exact, or loses under 1% of what the rule does",
    "unsolved": "No optimum is known, so these are payoffs, and more is better",
}
_LOG_LINES = 12
_LOG_LETTERS = 1500
_MOST_FAILURES = 20


def subject(board: Board) -> str:
    controllers = counted(len({row.plan.controller for row in board.rows}), "controller")
    return f"{controllers} on {counted(len({table.scenario for table in board.tables}), 'game')}"


def suites(board: Board) -> list[str]:
    return sorted({row.plan.suite for row in board.rows} - {""})


def by_formula(board: Board) -> dict[Formula, list[Table]]:
    groups = {kind: [table for table in board.tables if formula(table) == kind] for kind in FORMULAS}
    return {kind: tables for kind, tables in groups.items() if tables}


def column_groups(everyone: list[Contestant]) -> list[tuple[str, int]]:
    """The headings over the grid's columns, and how many each spans."""
    groups = itertools.groupby(everyone, lambda each: "yours" if each.is_own else each.access)
    return [(heading, len(list(members))) for heading, members in groups]


def score(row: Row | None, digits: int = 2) -> str:
    """Its regret, or its payoff where no optimum is known."""
    if row is None or not row.ok:
        return ""
    if row.game.optimum is None:
        return "≤" * row.loss.is_bound + number(row.payoff, digits + 2)
    return "≥" * row.loss.is_bound + number(row.unless_rounding(row.loss.mean), digits)


@dataclass(frozen=True)
class OwnLine:
    """One of the user's rows, and how it stands against the `rival`."""

    table: Table
    row: Row
    rival: Row | None
    verdict: str


def own_lines(board: Board, everyone: list[Contestant]) -> list[OwnLine]:
    """The rival is the best row of the same track that is not hers, or of any track if that has no learner."""
    own = own_rows(board)
    lines = []
    for table in board.tables:
        others = [row for row in table.current if row not in own and row.plan.access != "oracle" and row.is_learner]
        for row in (each.rows[table] for each in everyone if each.is_own and table in each.rows):
            if row.ok:
                rivals = [other for other in others if not mismatch(row, other)]
                rival = min(rivals, key=lambda other: other.plan.access != row.plan.access, default=None)
                lines.append(OwnLine(table, row, rival, versus(paired(row, rival).advantage()) if rival else ""))
    return lines


@dataclass(frozen=True)
class Failure:
    """The rows that failed for one reason, by game, and the end of the first one's log."""

    reason: str
    rows: list[tuple[Table, Row]]
    log: str


def failures(board: Board) -> list[Failure]:
    rows = defaultdict(list)
    for table in board.tables:
        for row in table.rows:
            if row.status in ("failed", "missing"):
                rows[f"{row.status}: {row.reason}"].append((table, row))
    return [Failure(reason, each, _end_of_log(each[0][1])) for reason, each in list(rows.items())[:_MOST_FAILURES]]


def _end_of_log(row: Row) -> str:
    """Earlier releases stored logs with the user's name in them. A link could lead out of the folder."""
    logs = [stored.log for stored in row.stored if stored and stored.failed]
    if not logs or logs[0].is_symlink() or not logs[0].is_file():
        return ""
    text = logs[0].read_text("utf-8", "replace")
    return "\n".join(scrubbed(text, text).splitlines()[-_LOG_LINES:])[-_LOG_LETTERS:]
