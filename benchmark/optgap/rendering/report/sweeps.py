"""Figures of regret against whatever a run varied: the budget, a controller's options or a scenario's."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

from optgap.boards.board import Board
from optgap.boards.row import Row
from optgap.boards.sweeps import Sweep, sweeps_in
from optgap.boards.table import Table
from optgap.notation import short_count
from optgap.rendering.report import charts
from optgap.rendering.report.figures import Figure, Record, bounds, measure, record
from optgap.rendering.report.series import DASHES, PALETTE, Series
from optgap.rendering.report.summary import score

_LOG_FROM_RATIO = 10


def sweep_figures(board: Board, series: dict[Row, Series]) -> dict[Table, list[Figure]]:
    """A sweep of two options gets a map, and all else lines. A scenario option's figure is shared by its scenarios."""
    figures = defaultdict(list)
    mapped: set[Row] = set()
    for table in board.tables:
        for sweep in sweeps_in(table):
            if len(sweep.options) == 2:
                figures[table].append(_map(board, table, sweep))
                mapped.update(sweep.rows)
    table_of = {row: table for table in board.tables for row in table.rows if row.ok and measure(table) in row.per_seed}
    options = [name for name in board.records[board.rows[0]] if name.startswith(("scenario.", "controller."))]
    for column in ("budget", *options):
        lines_by_figure: dict[Hashable, dict[Hashable, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for row, table in table_of.items():
            is_on_a_map = row in mapped and column.startswith("controller.")
            if (row.budget if column == "budget" else board.records[row][column]) is not None and not is_on_a_map:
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


def _map(board: Board, table: Table, sweep: Sweep) -> Figure:
    name = measure(table)
    across, down = ({row: board.records[row][f"controller.{option}"] for row in sweep.rows} for option in sweep.options)
    records = []
    for row in sweep.rows:
        mean, low, high = bounds(row, name) if row.ok else (None, None, None)
        place = {"x": _text(across[row]), "y": _text(down[row]), "best": row is sweep.rows[0], "of": []}
        shown = score(row) if row.ok else row.status
        records.append(place | {"name": sweep.setting(row), "mean": mean, "low": low, "high": high, "shown": shown})
    controller = sweep.controller + table.name(sweep.rows[0]).removeprefix(sweep.rows[0].plan.controller)
    orders = [list(map(_text, _in_order(values.values()))) for values in (across, down)]
    return Figure(
        f"map-{sweep.controller}" + (f"-{sweep.rows[0].budget}" if len(table.budgets) > 1 else ""),
        f"Which {' and '.join(sweep.options)} suit {controller}?",
        f"The mean {name} of each setting. Bluer is worse, and the best one has a frame.",
        charts.setting_map([f"{sweep.options[0]} (each cell is a {name})", sweep.options[1]], orders, name),
        records,
    )


def _figure(board: Board, column: str, name: str, lines: list[list[Row]], series: dict[Row, Series]) -> Figure:
    values = {row: board.records[row][column] for rows in lines for row in rows}
    scale = _scale(list(values.values()))
    order = _in_order(values.values())
    lines = [sorted(rows, key=lambda row: order.index(values[row])) for rows in lines]
    if scale == "point":
        values = {row: _text(value) for row, value in values.items()}
    labelled = _labelled(board, column, lines)
    records = [_line(rows, values, name, each, series) for each, rows in labelled]
    option = column.rpartition(".")[2]
    is_budget = column == "budget"
    return Figure(
        f"by-{column}",
        "How much data does it need?" if is_budget else f"How does it depend on {option}?",
        f"The mean {name} and its 95% interval, with all else equal. A triangle marks a mean that is only a bound.",
        charts.sweep(
            "budget in transitions" if is_budget else option, name, name == "regret", scale, list(map(_text, order))
        ),
        records,
    )


def _labelled(board: Board, column: str, lines: list[list[Row]]) -> list[tuple[Series, list[Row]]]:
    """Each line is named by its controller, and by whatever else differs from that controller's other lines."""

    def settings(row: Row) -> dict[str, Any]:
        options = {name: value for name, value in board.records[row].items() if name.startswith("controller.")}
        budget = {"budget": row.budget} if row.budget else {}
        return {
            name: value
            for name, value in (options | budget | {"train_on": row.plan.train_on}).items()
            if name != column
        }

    def controller(rows: list[Row]) -> str:
        names = {row.plan.controller.partition(":")[0] for row in rows}
        return names.pop() if len(names) == 1 else rows[0].plan.controller_spec.partition(":")[0]

    siblings = defaultdict(list)
    for rows in lines:
        siblings[controller(rows)].append((settings(rows[0]), rows))
    named = []
    for label, members in siblings.items():
        for own, rows in members:
            differing = {
                name: value for name, value in own.items() if any(each.get(name) != value for each, _ in members)
            }
            text = ",".join(f"{name.rpartition('.')[2]}={_text(value)}" for name, value in differing.items())
            place = (label, [*map(_numbers_first, differing.values())])
            named.append((place, f"{label}:{text}".rstrip(":"), rows))
    named.sort(key=lambda each: each[0])
    return [
        (Series(label, PALETTE[place % len(PALETTE)], DASHES[place // len(PALETTE) % len(DASHES)]), rows)
        for place, (_, label, rows) in enumerate(named)
    ]


def _text(value: Any) -> str:
    if type(value) is int:
        return short_count(value) if value >= 10_000 else str(value)
    return str(value).lower() if value is None or type(value) is bool else str(value)


def _in_order(values: Iterable[Any]) -> list[Any]:
    return sorted(dict.fromkeys(values), key=_numbers_first)


def _numbers_first(value: Any) -> tuple[bool, bool, float, str]:
    """Numbers in their order, then other text, and inf last."""
    is_number = type(value) in (int, float)
    return value == "inf", not is_number, value if is_number else 0, str(value)


def _scale(values: list[Any]) -> str:
    if not all(type(value) in (int, float) for value in values):
        return "point"
    return "log" if 0 < _LOG_FROM_RATIO * min(values) <= max(values) else "linear"


def _line(rows: list[Row], values: dict[Row, Any], name: str, line: Series, series: dict[Row, Series]) -> Record:
    means, lows, highs = zip(*(bounds(row, name) for row in rows), strict=True)
    columns = {"x": [values[row] for row in rows], "bound": [row.loss.is_bound for row in rows]}
    return record(line, y=means, low=lows, high=highs, **columns) | {
        "of": list({series[row].name: None for row in rows})
    }
