"""Finding rows by what the user typed: a label, a spec with its options in any order, a glob, or NAME@BUDGET."""

import fnmatch
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from optgap.boards.board import Board, draw_up
from optgap.boards.numbers import short_count
from optgap.boards.row import Row
from optgap.contracts.conversion import convert
from optgap.contracts.specs import format_value, parse_spec, plain_value
from optgap.errors import InputError
from optgap.wording import resolve


@dataclass(frozen=True)
class Name:
    """A controller as a board calls it, and the budget if one was named."""

    controller: str
    budget: int | None = None

    def matches(self, row: Row) -> bool:
        return row.plan.controller == self.controller and self.budget in (None, row.plan.budget)


def controller_names(rows: list[Row], typed: Iterable[str]) -> list[Name]:
    names = []
    for text in typed:
        name, at, budget = str(text).rpartition("@")
        if not at or any(row.plan.controller == text for row in rows) or not budget.strip()[:1].isdigit():
            names += [Name(controller) for controller in _names(rows, "controller", text)]
            continue
        for controller in _names(rows, "controller", name):
            names.append(Name(controller, convert(budget, int, f"the budget in {text!r}")))
            if not any(map(names[-1].matches, rows)):
                budgets = sorted({row.plan.budget for row in rows if row.plan.controller == controller})
                raise InputError(
                    f"{controller} has no row at that budget; it has {', '.join(map(short_count, budgets))}"
                )
    return names


def scenario_names(rows: list[Row], typed: Iterable[str]) -> list[str]:
    return [name for text in typed for name in _names(rows, "scenario", text)]


def _names(rows: list[Row], kind: str, typed: str) -> list[str]:
    if not isinstance(typed, str):
        typed = typed.name if isinstance(typed, type) else repr(typed)  # a class or an instance, as a run takes them
    specs = {getattr(row.plan, kind): getattr(row.plan, f"{kind}_spec") for row in rows}
    if typed in specs:
        return [typed]
    by_spec = {_unordered(spec): name for name, spec in specs.items()}
    if (key := _unordered(typed)) and key in by_spec:
        return [by_spec[key]]
    matched = [name for name in specs if fnmatch.fnmatchcase(name.casefold(), typed.casefold())]
    return matched or [resolve(kind, typed, specs)]


def _unordered(spec: str) -> frozenset[tuple[str, str]]:
    with suppress(InputError):  # a label need not be a spec
        name, options = parse_spec(spec)
        values = {option.casefold(): format_value(plain_value(text)).casefold() for option, text in options.items()}
        return frozenset([("", name.casefold()), *values.items()])
    return frozenset()


def chosen(board: Board, scenarios: Iterable[str] = (), controllers: Iterable[str] = ()) -> Board:
    """The board of only these, ranked among themselves. An empty list stands for all."""
    wanted_scenarios = scenario_names(board.rows, scenarios)
    names = controller_names(board.rows, controllers)
    if not wanted_scenarios and not names:
        return board
    rows = [row for row in board.rows if row.plan.scenario in wanted_scenarios or not wanted_scenarios]
    rows = [row for row in rows if any(name.matches(row) for name in names) or not names]
    if not rows:
        raise InputError("none of those controllers ran on those scenarios")
    return Board(board.split, draw_up(rows).tables, board.older_versions)


def latest(rows: list[Row], name: Name) -> tuple[Row | None, str | None]:
    """The row that a name stands for among one scenario's, and a remark if it could have meant another."""
    matching = [row for row in rows if name.matches(row)]
    if len(matching) < 2:
        return next(iter(matching), None), None
    row = max(matching, key=lambda row: (row.plan.started_ns, row.plan.budget, row.plan.paths))
    remark = (
        f"{name.controller} has {len(matching)} rows here; this is the latest run's, at a budget of {row.plan.budget:,}"
    )
    if row.plan.train_on:
        remark += f", trained on {row.plan.train_on}"
    if other := next((other for other in matching if other.plan.budget != row.plan.budget), None):
        return row, f"{remark}. {name.controller}@{short_count(other.plan.budget)} picks another"
    return row, f"{remark} and on {row.plan.paths:,} paths"
