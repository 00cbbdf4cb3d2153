"""Controllers across games, compared only where they ran the same ones.

A controller's figure is the geometric mean of its regret over a reference's, in which each family of games
counts alike. The games share seeds and noise, so the interval takes their errors to move together: it is the same
mean of their intervals' ends.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from optgap.boards.board import Board
from optgap.boards.row import Row
from optgap.boards.table import HEURISTIC, Table

LEAST_SHARE = 1e-6
METHOD = (
    "Each figure is a geometric mean over solved games, in which each family of games counts alike and a share "
    "below 1e-6 counts as 1e-6. A game is left out if the regret to divide by is only a bound. "
    "Only controllers that ran the same games are listed together."
)


@dataclass(frozen=True)
class Line:
    controller: str
    access: str
    share: float
    low: float
    high: float
    is_learner: bool
    is_bound: bool


@dataclass(frozen=True)
class Group:
    """The controllers that ran just these games, the best first."""

    tables: list[Table]
    lines: list[Line]


@dataclass(frozen=True)
class Overview:
    """`reference` is the controller whose regret counts as 1. The groups with a learner come first, by their games."""

    reference: str
    games: int
    groups: list[Group]

    @property
    def measure(self) -> str:
        """A row's own `relative_regret` is a share of the idle policy's."""
        return "regret over rule" if self.reference == HEURISTIC else "relative regret"


def family(table: Table) -> str:
    """The scenario's name up to its first hyphen: all brokers are one family."""
    return table.rows[0].plan.scenario_spec.partition(":")[0].partition("-")[0]


def reference_regrets(board: Board) -> tuple[str, dict[Table, float]]:
    """The rule of thumb's regret on each solved game, if all have it, and else the idle policy's where it is known."""
    solved = [table for table in board.tables if table.game.optimum is not None and table.rows[0].ok]
    solved = [table for table in solved if not _has_bound_for_scale(table)]
    heuristics = {table: table.reference(HEURISTIC) for table in solved}
    regrets = {table: row.loss.mean for table, row in heuristics.items() if row and row.loss.mean > row.rounding}
    if solved and len(regrets) == len(solved):
        return HEURISTIC, regrets
    return "idle", {table: table.game.idle_loss or 0 for table in solved if "relative_regret" in table.rows[0].per_seed}


def _has_bound_for_scale(table: Table) -> bool:
    """A share of a lower bound says nothing."""
    heuristic = table.reference(HEURISTIC)
    return table.game.runs_away or (heuristic is not None and heuristic.loss.is_bound)


def line_names(board: Board) -> dict[Row, str]:
    """What a row is called across tables: with its budget if the board has several, and what it was trained on."""
    has_budgets = len({row.budget for row in board.rows} - {None}) > 1
    has_train_on = len({row.plan.train_on for row in board.rows}) > 1
    return {row: row.name(has_budgets, has_train_on) for row in board.rows}


def overview(board: Board) -> Overview | None:
    """None where no controller has two solved games."""
    reference, regrets = reference_regrets(board)
    names = line_names(board)
    most_paths = {table.scenario: table for table in sorted(regrets, key=lambda table: table.paths)}
    rows_of: dict[tuple[str, str], dict[Table, Row]] = defaultdict(dict)
    for table in (table for table in regrets if most_paths[table.scenario] is table):
        for row in table.rows:
            if row.ok and row.game.optimum is not None and row not in board.older_versions:
                rows_of[names[row], row.plan.access][table] = row
    lines = defaultdict(list)
    for (name, access), rows in rows_of.items():
        if len(rows) > 1:
            lines[tuple(rows)].append(_line(name, access, rows, regrets))
    groups = [Group(list(tables), sorted(each, key=lambda line: line.share)) for tables, each in lines.items()]
    groups.sort(key=lambda group: (not any(line.is_learner for line in group.lines), -len(group.tables)))
    return Overview(reference, len(most_paths), groups) if groups else None


def _line(name: str, access: str, rows: dict[Table, Row], regrets: dict[Table, float]) -> Line:
    sizes = Counter(map(family, rows))
    weights = [1 / sizes[family(table)] for table in rows]
    shares = [
        np.array([row.loss.mean, row.intervals["regret_low"], row.intervals["regret_high"]]) / regrets[table]
        for table, row in rows.items()
    ]
    share, low, high = np.exp(np.average(np.log(np.maximum(shares, LEAST_SHARE)), axis=0, weights=weights)).tolist()
    is_learner = any(row.is_learner or not row.plan.built_in for row in rows.values())
    return Line(name, access, share, low, high, is_learner, any(row.loss.is_bound for row in rows.values()))
