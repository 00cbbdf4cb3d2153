"""Figures of regret against whatever a run varied: the budget, a controller's option or a scenario's."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from optgap.boards.board import Board
from optgap.boards.row import Row
from optgap.boards.table import Table
from optgap.rendering.report import charts
from optgap.rendering.report.figures import Figure, Record, bounds, measure, record
from optgap.rendering.report.series import Series

_LOG_FROM_RATIO = 10


def sweep_figures(board: Board, series: dict[Row, Series]) -> dict[Table, list[Figure]]:
    """A scenario option's figure is shared by all the scenarios on it."""
    figures = defaultdict(list)
    table_of = {row: table for table in board.tables for row in table.rows if row.ok and measure(table) in row.per_seed}
    options = [name for name in board.records[board.rows[0]] if name.startswith(("scenario.", "controller."))]
    for column in ("budget", *options):
        lines_by_figure: dict[Hashable, dict[Hashable, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for row, table in table_of.items():
            if (row.budget if column == "budget" else board.records[row][column]) is not None:
                game = (measure(table), table.paths, _without(row, "scenario", column))
                protocol = (row.plan.train_on, None if column == "budget" else row.budget)
                lines_by_figure[game][_without(row, "controller", column), protocol].append(row)
        for lines in lines_by_figure.values():
            varied = [rows for rows in lines.values() if len({board.records[row][column] for row in rows}) > 1]
            if varied:
                figure = _figure(board, column, measure(table_of[varied[0][0]]), varied, series)
                for table in dict.fromkeys(table_of[row] for rows in varied for row in rows):
                    figures[table].append(figure)
    return figures


def _without(row: Row, kind: str, column: str) -> Hashable:
    """What identifies the row's scenario or controller, but for the option in this column."""
    options = getattr(row.plan, f"{kind}_options")
    others = frozenset(item for item in options.items() if f"{kind}.{item[0]}" != column)
    return getattr(row.plan, f"{kind}_spec").partition(":")[0], others


def _figure(board: Board, column: str, name: str, lines: list[list[Row]], series: dict[Row, Series]) -> Figure:
    values = {row: board.records[row][column] for rows in lines for row in rows}
    scale = _scale(list(values.values()))
    order = sorted(dict.fromkeys(values.values()), key=_numbers_first)
    lines = [sorted(rows, key=lambda row: order.index(values[row])) for rows in lines]
    if scale == "point":
        values = {row: str(value) for row, value in values.items()}
    option = column.rpartition(".")[2]
    records = [_line(rows, values, option, name, series) for rows in lines]
    is_budget = column == "budget"
    return Figure(
        f"by-{column}",
        "How much data does it need?" if is_budget else f"How does it depend on {option}?",
        f"The mean {name} and its 95% interval, with all else equal. A triangle marks a mean that is only a bound.",
        charts.sweep("budget in transitions" if is_budget else option, name, name == "regret", scale, order),
        records,
        f"{option} doesn't vary",
    )


def _numbers_first(value: Any) -> tuple[bool, float, str]:
    """Numbers in their order, and then text such as inf."""
    is_number = type(value) in (int, float)
    return not is_number, value if is_number else 0, str(value)


def _scale(values: list[Any]) -> str:
    if not all(type(value) in (int, float) for value in values):
        return "point"
    return "log" if 0 < _LOG_FROM_RATIO * min(values) <= max(values) else "linear"


def _line(rows: list[Row], values: dict[Row, Any], option: str, name: str, series: dict[Row, Series]) -> Record:
    names = list(dict.fromkeys(series[row].name for row in rows))
    first = series[rows[0]]
    if len(names) > 1:
        first = replace(first, name=rows[0].plan.controller if option == "budget" else f"{first.name}, …")
    means, lows, highs = zip(*(bounds(row, name) for row in rows), strict=True)
    columns = {"x": [values[row] for row in rows], "bound": [row.loss.is_bound for row in rows]}
    return record(first, y=means, low=lows, high=highs, **columns) | {"of": names}
