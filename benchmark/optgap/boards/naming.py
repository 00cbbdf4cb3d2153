"""Finding rows by what the user typed: a label, a spec with its options in any order, a glob, or a printed name."""

import fnmatch
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from optgap.boards.board import Board, draw_up
from optgap.boards.row import Row
from optgap.contracts.conversion import convert
from optgap.contracts.specs import format_value, parse_spec, plain_value
from optgap.errors import InputError
from optgap.notation import short_count
from optgap.wording import resolve

_TRAINED_ON = re.compile(r"(.+) \(trained on (.+)\)")


@dataclass(frozen=True)
class Name:
    """A controller as a board calls it, with the budget and the scenario of its training if they were named."""

    controller: str
    budget: int | None = None
    train_on: str | None = None

    def matches(self, row: Row) -> bool:
        plan = row.plan
        is_trained_so = self.budget in (None, plan.budget) and self.train_on in (None, plan.train_on)
        return plan.controller == self.controller and is_trained_so


def controller_names(rows: list[Row], typed: Iterable[str]) -> list[Name]:
    names = []
    for text in typed:
        parts = _TRAINED_ON.fullmatch(str(text))
        if not parts or any(row.plan.controller == text for row in rows):
            names += _names_at_budget(rows, text)
            continue
        for name in _names_at_budget(rows, parts[1]):
            known = {row.plan.train_on: row.plan.train_on for row in rows if name.matches(row) and row.plan.train_on}
            if not known:
                raise InputError(f"{parts[1]} has no row that was trained on another scenario")
            names += [replace(name, train_on=each) for each in _among(known, "scenario of training", parts[2])]
    return names


def _names_at_budget(rows: list[Row], text: str) -> list[Name]:
    name, at, budget = str(text).rpartition("@")
    if not at or any(row.plan.controller == text for row in rows) or not budget.strip()[:1].isdigit():
        return [Name(controller) for controller in _names(rows, "controller", text)]
    names = []
    for controller in _names(rows, "controller", name):
        names.append(Name(controller, convert(budget, int, f"the budget in {text!r}")))
        if not any(map(names[-1].matches, rows)):
            budgets = sorted({row.plan.budget for row in rows if row.plan.controller == controller})
            raise InputError(f"{controller} has no row at that budget; it has {', '.join(map(short_count, budgets))}")
    return names


def scenario_names(rows: list[Row], typed: Iterable[str]) -> list[str]:
    return [name for text in typed for name in _names(rows, "scenario", text)]


def _names(rows: list[Row], kind: str, typed: str) -> list[str]:
    if not isinstance(typed, str):
        typed = typed.name if isinstance(typed, type) else repr(typed)  # a class or an instance, as a run takes them
    return _among({getattr(row.plan, kind): getattr(row.plan, f"{kind}_spec") for row in rows}, kind, typed)


def _among(specs: dict[str, str], kind: str, typed: str) -> list[str]:
    """`specs` has each name's."""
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
    shown = {row.plan.scenario for row in rows}
    left_out = {row: why for row, why in board.left_out.items() if row.plan.scenario in shown}
    return replace(draw_up(rows, board.older_versions), left_out=left_out)


def latest(rows: list[Row], name: Name) -> tuple[Row | None, str | None]:
    """The row that a name stands for among one scenario's, and a remark if it could have meant another."""
    matching = [row for row in rows if name.matches(row)]
    matching = [row for row in matching if not row.plan.train_on] or matching  # as the board names them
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
    if other := next((other for other in matching if other.plan.train_on != row.plan.train_on), None):
        return row, f"{remark}. {other.name(with_budget=False, with_train_on=True)!r} picks another"
    return row, f"{remark} and on {row.plan.paths:,} paths"
