"""The page: one HTML file with its tables, its script and its charting library inside."""

import json
import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import jinja2
import vl_convert
from markupsafe import Markup

from optgap.boards.board import Board
from optgap.boards.overview import METHOD, Overview, overview
from optgap.boards.row import Row
from optgap.boards.table import Table
from optgap.notation import number
from optgap.rendering import cells
from optgap.rendering.report import latex, summary
from optgap.rendering.report.figures import Figure, measure
from optgap.rendering.report.pairs import MOST_ROWS_FOR_ALL_PAIRS, pair_verdicts
from optgap.rendering.report.series import Series, drawn_at_first, first_pair, is_own
from optgap.rendering.spreadsheet import spreadsheet
from optgap.storage.files import MARK
from optgap.wording import printable

_EXPORT = "window.vegaEmbed = vegaEmbed;"
_TRACKS = {
    "transitions": "learns from observations and rewards alone",
    "nominal": "also has the nominal model, which may be wrong",
    "simulator": "also has gradients through the true game",
    "oracle": "has the true model and the hidden state, so it is a reference and gets no rank",
}
_COLUMNS = {
    "rank": "is within a track. Rows share one unless a paired test, corrected for all pairs, separates them.",
    "regret": "is the payoff lost against the best policy. 0 is optimal, and less is better.",
    "95% interval": "allows for chance in both the seeds and the paths.",
    cells.VERSUS: "compares the row with heuristic, the game's rule of thumb; ? is undecided.",
    "payoff": "is the expected sum of the rewards. More is better.",
    "RMSE": "is the root-mean-square distance of the row's actions from the analytic policy's.",
    cells.STEPS: "are a seed's steps in training, and in validation. Only the first count toward the budget.",
    "gap closed": "is the share of the regret from trusting the wrong, nominal model that the row wins back.",
}


@dataclass(frozen=True)
class Section:
    """One scenario's part of the page. `slug` names it in links and files."""

    slug: str
    table: Table
    figures: list[Figure]


def page(board: Board, sections: list[Section], series: dict[Row, Series]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("optgap.rendering.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    controllers = {row.plan.controller: row for row in sorted(board.rows, key=lambda row: not is_own(row))}
    across = overview(board)
    return templates.get_template("page.html").render(
        board=board,
        sections=sections,
        series=series,
        controllers=controllers.values(),
        across=across,
        bar=partial(_bar, across) if across else None,
        colours={each.name: each.colour for each in series.values()},
        data=_data(board, sections, series) | {"overview": _overview_files(across)},
        library=Markup(
            vl_convert.javascript_bundle(_EXPORT).replace("</script", "<\\/script").replace("<!--", "\\x3C!--")
        ),
        **{"cells": cells, "summary": summary, "number": number, "measure": measure, "is_own": is_own},
        **{"MARK": MARK, "METHOD": METHOD, "TRACKS": _TRACKS, "COLUMNS": _COLUMNS},
    )


def _data(board: Board, sections: list[Section], series: dict[Row, Series]) -> dict[str, Any]:
    """What the script needs. PathValues, charts and sentences that several scenarios share stand once."""
    figures = {figure: None for section in sections for figure in section.figures}
    figure_numbers = {figure: place for place, figure in enumerate(figures)}
    charts: dict[str, int] = {}
    sentences: dict[str, int] = {}
    scenarios = {}
    for section in sections:
        table = section.table
        scenarios[section.slug] = {
            "scenario": table.scenario,
            "names": [table.name(row) for row in table.rows],
            "series": [series[row].name for row in table.rows],
            "atFirst": [table.rows.index(row) for row in drawn_at_first(table)],
            "firstPair": [table.rows.index(row) for row in first_pair(table)],
            "figures": [figure_numbers[figure] for figure in section.figures],
            "verdicts": pair_verdicts(table, sentences),
            "csv": spreadsheet([board.records[row] for row in table.rows]).decode(),
            "tex": latex.HEADER + "\n".join(latex.table_floats(board, table)),
        }
    drawn = [
        {
            "name": figure.name,
            "chart": charts.setdefault(json.dumps(figure.chart), len(charts)),
            "records": figure.records,
            "lacking": figure.lacking,
        }
        for figure in figures
    ]
    return {
        "scenarios": scenarios,
        "figures": drawn,
        "charts": list(map(json.loads, charts)),
        "sentences": list(sentences),
        "mostRowsForAllPairs": MOST_ROWS_FOR_ALL_PAIRS,
    }


def _bar(across: Overview, share: float) -> float:
    """The length of a bar in the overview, in per cent, on a log scale."""
    shares = [1.0, *(line.share for group in across.groups for line in group.lines)]
    start = min(shares) / 2
    return round(100 * math.log(share / start) / math.log(2 * max(shares) / start), 1)


def _overview_files(across: Overview | None) -> dict[str, str]:
    if across is None:
        return {}
    records = [
        {"controller": line.controller, "access": line.access, "games": len(group.tables), "group": place}
        | {"relative_regret": line.share, "low": line.low, "high": line.high, "beats_heuristic": line.beats_heuristic}
        for place, group in enumerate(across.groups)
        for line in group.lines
    ]
    return {"csv": spreadsheet(records).decode(), "tex": latex.HEADER + "\n".join(latex.overview_floats(across))}
