"""The figures of one scenario: the question that each answers, its chart and its data."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from optgap.boards.row import Row
from optgap.boards.table import Table
from optgap.contracts.game import Array
from optgap.rendering.report import charts
from optgap.rendering.report.series import Series

_MOST_CURVE_POINTS = 48
_MOST_CURVE_SEEDS = 20
_TIME_PARTS = 10
_MOST_STATE_PARTS = 8
_PROFIT_SHARES = [percent / 100 for percent in (1, 2, 5, *range(10, 100, 10), 95, 98, 99)]
_REFERENCE_COLOUR = "currentColor"

type Record = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Figure:
    """Each record is drawn when one of the series in its `of` is chosen, or always if there are none.

    `lacking` says why a row may have no record.
    """

    name: str
    title: str
    caption: str
    chart: charts.Spec
    records: list[Record]
    lacking: str = ""


def record(series: Series, **columns: Any) -> Record:
    return asdict(series) | {"of": [series.name]} | columns


def rounded(values: Iterable[float], digits: int = 4) -> list[float | None]:
    """For a small page. JSON has no infinity."""
    return [float(f"{value:.{digits}g}") if np.isfinite(value) else None for value in values]


def measure(table: Table) -> str:
    return "payoff" if table.game.optimum is None else "regret"


def axis_title(table: Table) -> str:
    return measure(table) + (" in certainty equivalent" if table.game.risk_aversion else "")


def bounds(row: Row, name: str) -> list[float | None]:
    """The mean regret or payoff and its interval's ends, or the mean thrice. A regret of rounding alone is 0."""
    mean = float(row.per_seed[name].mean())
    ends = [end if np.isfinite(end) else mean for end in (row.intervals[f"{name}_low"], row.intervals[f"{name}_high"])]
    return rounded([row.unless_rounding(each) if name == "regret" else each for each in (mean, *ends)], 6)


def scenario_figures(table: Table, series: dict[Row, Series]) -> list[Figure]:
    rows = {row: series[row] for row in table.rows if row.ok and measure(table) in row.per_seed}
    figures = [_intervals(table, rows), *_learning(table, rows)]
    if table.game.optimum is not None:
        losing = {row: each for row, each in rows.items() if row.loss.mean > row.rounding}
        figures += [_by_time(losing), _by_state(losing)]
    return [figure for figure in (*figures, _profits(rows), *_sample_paths(table, rows)) if figure.records]


def _intervals(table: Table, rows: dict[Row, Series]) -> Figure:
    name = measure(table)
    records = []
    for row, series in rows.items():
        mean, low, high = bounds(row, name)
        seeds = rounded(row.per_seed[name], 6) if row.plan.seeds > 1 else []
        records.append(record(series, mean=mean, low=low, high=high, seeds=seeds, bound=row.loss.is_bound))
    caption = f"The large dot is the mean {name}, the bar its 95% interval, and each small ring one seed. "
    if any(row.loss.is_bound for row in rows):
        caption += "Where the table says “at least” or “at most”, the dot is a triangle that points to the worse side. "
    if name == "payoff":
        return Figure(
            name,
            "Who earns most?",
            caption + "Further right is better.",
            charts.intervals(axis_title(table), False),
            records,
        )
    caption += "Further left is better."
    return Figure(name, "How far from optimal?", caption, charts.intervals(axis_title(table), True), records)


def _learning(table: Table, rows: dict[Row, Series]) -> list[Figure]:
    """The harness's own curve where there is one, and else the learner's."""
    exact = {row: each for row, each in rows.items() if measure(table) == "regret" and _has_curve(row, "regret")}
    logged = {row: each for row, each in rows.items() if row not in exact and _has_curve(row, "validation")}
    caption = "on the validation paths. The bold line is the median of the seeds,"
    caption += f" and each faint one a seed (up to {_MOST_CURVE_SEEDS})."
    caption += " A diamond marks the checkpoint that was scored, where that is known."
    caption += " On the page, a click on the legend picks one row."
    return [
        Figure(
            "learning",
            "How fast does it learn?",
            f"Regret {caption}",
            charts.curves("transitions", "regret", log=True),
            [_curve(row, series, "regret") for row, series in exact.items()],
            "no regret curve",
        ),
        Figure(
            "validation",
            "What did validation see?",
            f"The payoff that the learner logged {caption}",
            charts.curves("transitions", "validation payoff"),
            [_curve(row, series, "validation") for row, series in logged.items()],
            "no such curve, or a regret curve in its place",
        ),
    ]


def _has_curve(row: Row, name: str) -> bool:
    return any(name in result.curve_names for result in row.results)


def _curve(row: Row, series: Series, name: str) -> Record:
    curves = [result.curves.get(name, np.empty((0, 2))) for result in row.results]
    curves = [points[np.isfinite(points).all(axis=1)] for points in curves]
    steps = max(curves, key=len)[:, 0]
    steps = steps[_thinned(len(steps))]
    each_seed = [np.interp(steps, *points.T) for points in curves if len(points)]
    columns = _bold(rounded(steps), rounded(np.median(each_seed, axis=0) if each_seed else [], 5))
    for seed, (result, points) in enumerate(zip(row.results[:_MOST_CURVE_SEEDS], curves, strict=False)):
        marked = points[:, 0] == result.checkpoint
        kept = marked.copy()
        kept[_thinned(len(points))] = True
        columns["x"] += rounded(points[kept, 0])
        columns["y"] += rounded(points[kept, 1], 5)
        columns["seed"] += [seed] * kept.sum()
        columns["marked"] += marked[kept].astype(int).tolist()
    return record(series, **columns)


def _thinned(points: int) -> Array:
    return np.linspace(0, points - 1, min(points, _MOST_CURVE_POINTS)).round().astype(int)


def _mean_array(row: Row, name: str) -> Array | None:
    arrays = [result.arrays.get(name) for result in row.results]
    if any(array is None or array.shape != arrays[0].shape or not array.size for array in arrays):  # type: ignore[union-attr]
        return None
    return np.mean(arrays, axis=0)  # type: ignore[arg-type]


def _shares(series: Series, parts: list[str], regrets: Array) -> Record:
    return record(series, part=parts, share=rounded(regrets / (regrets.sum() or 1), 3))


def _by_time(rows: dict[Row, Series]) -> Figure:
    records = []
    for row, series in rows.items():
        if (profile := _mean_array(row, "profile")) is not None:
            ends = np.linspace(0, len(profile), min(_TIME_PARTS, len(profile)) + 1)
            regrets = np.diff(np.interp(ends, np.arange(len(profile) + 1), np.append(0, profile.cumsum())))
            records.append(_shares(series, [f"{end / len(profile):.0%}" for end in ends[1:]], regrets))
    caption = "Each row's regret, split over equal parts of the episode, in per cent."
    return Figure(
        "when", "When is it lost?", caption, charts.shares("the part of the episode up to"), records, "no regret"
    )


def _by_state(rows: dict[Row, Series]) -> Figure:
    """A game of many states shows those that cost most."""
    regrets = {row: parts for row in rows if (parts := _mean_array(row, "regret_by_part")) is not None}
    names = next((row.game.parts for row in regrets), [])
    regrets = {row: parts for row, parts in regrets.items() if row.game.parts == names}
    importance = sum((parts / (parts.sum() or 1) for parts in regrets.values()), np.zeros(len(names)))
    shown = np.sort(np.argsort(-importance)[:_MOST_STATE_PARTS])
    labels = [names[part] for part in shown] + ([f"{len(names) - len(shown)} more"] if len(shown) < len(names) else [])
    records = [
        _shares(rows[row], labels, np.append(parts[shown], np.delete(parts, shown).sum())[: len(labels)])
        for row, parts in regrets.items()
    ]
    caption = "Each row's regret, in per cent, by the state to which it responds wrongly."
    caption += " “other” is what no linear response to the state explains."
    return Figure(
        "where",
        "On which part of the state?",
        caption,
        charts.shares("state", max(map(len, labels), default=0)),
        records,
        "no regret, or no such record",
    )


def _profits(rows: dict[Row, Series]) -> Figure:
    records = []
    for row, series in rows.items():
        profits = np.quantile(row.figures("realised").without_stress().values, _PROFIT_SHARES)
        records.append(record(series, **_bold(rounded(profits), _PROFIT_SHARES)))
    caption = "The share of the plain paths, over all seeds, whose realised payoff is at most this, from 1% to 99%."
    caption += " Further right is more profit, and a steeper line is less risk."
    return Figure(
        "profit", "How is its profit spread?", caption, charts.curves("realised payoff", "share of paths"), records
    )


def _sample_paths(table: Table, rows: dict[Row, Series]) -> list[Figure]:
    paths = {series.name: (series, row.results[0].arrays["sample"]) for row, series in rows.items()}
    reference = next(
        (row.results[0].arrays["analytic_sample"] for row in rows if "analytic_sample" in row.results[0].arrays), None
    )
    caption = "The first scored path, with the same noise for every row, and each row's first seed."
    if reference is not None:
        caption += f" The dotted line in the text's colour is the {table.game.reference} policy."
    choices = ", ".join(f"{index} {name}" for index, name in enumerate(table.game.choices))
    figures = []
    for column, name, title, label in [
        (1, "action", "What does it do?", f"choice ({choices})" if choices else "action (the first)"),
        (2, "state", "Where does that lead?", table.game.plotted),
    ]:
        records = [_path(series, points, column) for series, points in paths.values()]
        if reference is not None:
            series = Series(f"the {table.game.reference} policy", _REFERENCE_COLOUR, [2, 3])
            records.append(_path(series, reference, column) | {"of": []})
        figures.append(Figure(name, title, caption, charts.curves("time", label), records))
    return figures


def _path(series: Series, points: Array, column: int) -> Record:
    return record(series, **_bold(rounded(points[:, 0], 3), rounded(points[:, column])))


def _bold(x: list[Any], y: list[Any]) -> Record:
    return {"x": x, "y": y, "seed": [-1] * len(x), "marked": [0] * len(x)}
