"""Paired comparisons of controllers on one board."""

from dataclasses import dataclass, field
from typing import Any

from optgap.boards.board import Board
from optgap.boards.naming import Name, controller_names, latest
from optgap.boards.pairing import Measure, mismatch
from optgap.boards.row import Row
from optgap.boards.table import Table
from optgap.comparing.verdicts import UNDECIDED, Verdict, verdict
from optgap.errors import InputError
from optgap.wording import printable

OLDER_VERSION = "is an older version: its controller has been edited and run since"


@dataclass
class Comparison:
    """The same findings twice: as lines to print, and as records for a DataFrame."""

    lines: list[str] = field(default_factory=list)
    records: list[dict[str, Any]] = field(default_factory=list)
    passed: bool = True

    def __str__(self) -> str:
        return "\n".join(map(printable, self.lines))

    def add(self, scenario: str, found: Verdict, **more: Any) -> None:
        difference = found.difference
        self.lines += found.lines()
        self.records.append(
            {"scenario": scenario, "first": found.first, "second": found.second}
            | {"difference": difference.mean, "low": difference.low, "high": difference.high, "verdict": found.words}
            | {"advice": found.advice if found.words == UNDECIDED else "", "notes": "; ".join(found.remarks)}
            | more
        )

    def add_unfinished(self, scenario: str, first: str, second: str, status: str, why: str, **more: Any) -> None:
        self.lines.append(f"  {why}")
        self.records.append(
            {"scenario": scenario, "first": first, "second": second, "verdict": status, "notes": why} | more
        )

    def add_footer(self) -> int:
        """Returns the number of intervals."""
        count = sum("difference" in record for record in self.records)
        if count:
            self.lines.append("The interval is 95%." if count == 1 else "Each interval is 95% for its own pair alone.")
        return count


def compare_controllers(board: Board, typed: list[str], by: Measure = "payoff") -> Comparison:
    """Two controllers on each scenario that has both; with none named, each track's best against the rest."""
    names = controller_names(board.rows, typed)
    if len(names) not in (0, 2):
        raise InputError("name two controllers, as -c A -c B, or none to compare each track's best with the rest")
    comparison = Comparison()
    scenarios = [table.scenario for table in board.tables]
    for table in board.tables:
        pairs, remarks = _named_pair(table, names) if names else (_best_with_rest(table), [])
        if pairs:
            has_twin = scenarios.count(table.scenario) > 1
            comparison.lines.append(f"{table.scenario} ({table.paths:,} paths)" if has_twin else table.scenario)
        for first, second in pairs:
            older = [f"{table.name(row)} {OLDER_VERSION}" for row in (first, second) if row in board.older_versions]
            _compare(comparison, table, first, second, remarks + older, by)
    if not comparison.lines:
        raise InputError(_why_nothing(board, names))
    comparison.passed = comparison.add_footer() > 0
    return comparison


def _named_pair(table: Table, names: list[Name]) -> tuple[list[tuple[Row, Row]], list[str]]:
    first, first_remark = latest(table.rows, names[0])
    second, second_remark = latest(table.rows, names[1])
    if first is None or second is None:
        return [], []
    return [(first, second)], list(filter(None, [first_remark, second_remark]))


def _best_with_rest(table: Table) -> list[tuple[Row, Row]]:
    return [(ranking.rows[0], row) for ranking in table.rankings.values() for row in ranking.rows[1:]]


def _compare(comparison: Comparison, table: Table, first: Row, second: Row, remarks: list[str], by: Measure) -> None:
    if unfinished := next((row for row in (first, second) if not row.ok), None):
        why = f"{table.name(unfinished)} is {unfinished.status}: {unfinished.reason}"
        comparison.add_unfinished(table.scenario, table.name(first), table.name(second), unfinished.status, why)
        return
    if problem := mismatch(first, second):
        raise InputError(f"can't compare on {table.scenario}: {problem}")
    found = verdict(table, first, second, by)
    found.remarks.extend(remarks)
    comparison.add(table.scenario, found)


def _why_nothing(board: Board, names: list[Name]) -> str:
    if not names:
        return "no track has two rows on the same paths; name the two controllers to compare"
    for first in filter(names[0].matches, board.rows):
        for second in filter(names[1].matches, board.rows):
            if first.plan.scenario == second.plan.scenario:
                paths = f"paths is {first.plan.paths} in one and {second.plan.paths} in the other"
                return f"can't compare on {first.plan.scenario}: the paths differ: {paths}"
    return "no scenario has both controllers"
