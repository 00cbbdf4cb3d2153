"""What the HTML page shows. The template escapes all text."""

import base64
import itertools
import math
from pathlib import Path
from typing import Any

import jinja2

from optgap import tables
from optgap.board import Board, Row, advantage, mismatch
from optgap.compare import verdict
from optgap.report.figures import TRACK_COLOURS, Drawn

_MOST_PAIRED = 16


def page(board: Board, figures: dict[str, list[Drawn]]) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"base64": lambda svg: base64.b64encode(svg).decode(), "number": tables.number}
    scenarios = [
        {
            "name": name,
            "heading": tables.heading(records := [record for _, record in group]),
            "rows": list(zip(tables.cells(records), records, map(tables.notes, records), strict=True)),
            "figures": figures[name],
            "pairs": _pairs([row for row, _ in group if row.ok][:_MOST_PAIRED]),
        }
        for name, group in board.by_scenario().items()
    ]
    template = environment.from_string((Path(__file__).parent / "page.html").read_text("utf-8"))
    return template.render(
        mark=tables.MARK,
        split=board.split,
        scale=tables.SCALE,
        overview=_overview(board.records),
        scenarios=scenarios,
        colours=TRACK_COLOURS,
        provenance=board.provenance(),
    )


def _overview(records: list[tables.Record]) -> list[dict[str, Any]]:
    across = {row["controller"]: row for row in tables.overview(records)}
    lines: dict[str, dict[str, Any]] = {name: {} for name in across}
    for record in records:
        line = lines.setdefault(record["controller"], {})
        line.update(controller=record["controller"], access=record["access"], across=across.get(record["controller"]))
        share = record["relative_regret"]
        closeness = None if share is None else math.log(min(1, max(share, tables.LEAST_SHARE)), tables.LEAST_SHARE)
        line.setdefault("cells", {})[record["scenario"]] = record | {"closeness": closeness}
    return list(lines.values())


def _pairs(rows: list[Row]) -> list[tuple[str, list[tuple[str, str]]]]:
    """For each row, its verdict against each column: a class, and the difference in words."""
    grid = [[("self", "")] * len(rows) for _ in rows]
    for (i, first), (j, second) in itertools.combinations(enumerate(rows), 2):
        if problem := mismatch(first, second):
            grid[i][j] = grid[j][i] = "apart", problem
            continue
        gain = advantage(first, second, math.comb(len(rows), 2))
        names = first.plan.controller, second.plan.controller
        words = verdict(gain, *names)
        text = f"{words}: {' − '.join(names)} = {tables.number(gain.mean)} {tables.interval(gain.low, gain.high)}"
        kinds = ("better", "worse") if gain.excludes_zero else (words, words)
        grid[i][j], grid[j][i] = (kinds[0], text), (kinds[1], text)
    return [(row.plan.controller, cells) for row, cells in zip(rows, grid, strict=True)]
