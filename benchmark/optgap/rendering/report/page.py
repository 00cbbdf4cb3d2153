"""The page: one HTML file with its tables, its script and its charting library inside."""

import base64
import gzip
import json
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
import vl_convert

from optgap.boards.board import Board
from optgap.boards.contest import contestants, own_rows
from optgap.boards.overview import METHOD, Overview, overview
from optgap.boards.row import Row
from optgap.boards.standings import standing
from optgap.boards.sweeps import sweeps_in
from optgap.boards.table import Table
from optgap.compiling import lasting_cache
from optgap.installation import OPTGAP
from optgap.notation import number
from optgap.rendering import cells, commands
from optgap.rendering.report import columns, latex, summary
from optgap.rendering.report.figures import Figure, measure
from optgap.rendering.report.pairs import MOST_ROWS_FOR_ALL_PAIRS, pair_verdicts
from optgap.rendering.report.series import Series, drawn_at_first, first_pair, renamed, spelt_out
from optgap.rendering.spreadsheet import spreadsheet
from optgap.rendering.writing import stem
from optgap.storage.files import MARK, write_atomically
from optgap.wording import printable

_EXPORT = "window.vegaEmbed = vegaEmbed;"


@dataclass(frozen=True)
class Section:
    """One scenario's part of the page. `slug` names it in links and files. Its first figures are of `sweeps`."""

    slug: str
    table: Table
    figures: list[Figure]
    sweeps: int

    def title(self, figure: Figure, split: str) -> dict[str, str]:
        """For a figure that leaves the page."""
        paths = f"{self.table.paths:,} paths of the {split} split"
        return {"text": figure.title, "subtitle": f"{self.table.scenario}, {paths}"}


def page(board: Board, sections: list[Section], series: dict[Row, Series]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("optgap.rendering.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    own = own_rows(board)
    settings = spelt_out(board)
    names = {row: renamed(table.name(row), row, settings) for table in board.tables for row in table.rows}
    slugs = {section.table: section.slug for section in sections}

    def link(table: Table, *pair: Row | None) -> str:
        """To a game, with this pair compared."""
        query = urlencode([("pair", names[row]) for row in pair if row and row.ok])
        return f"#{slugs[table]}?{query}".rstrip("?")

    across = overview(board)
    data = _data(board, sections, series, names) | {"overview": _overview_files(across, board.split)}
    return templates.get_template("page.html").render(
        **{"board": board, "sections": sections, "series": series, "names": names, "own": own, "link": link},
        **{"cells": cells, "columns": columns, "commands": commands, "summary": summary, "number": number},
        **{"measure": measure, "standing": standing, "sweeps_in": sweeps_in, "MARK": MARK, "METHOD": METHOD},
        across=across,
        contestants=contestants(board),
        data=_packed(json.dumps(data, separators=(",", ":"), allow_nan=False)),
        library=_library(),
    )


def _library() -> str:
    """Bundling it is two fifths of a page's time, so it is kept beside the compiled kernels."""
    folder = lasting_cache(OPTGAP)
    file = Path(folder, f"vega-{version('vl-convert-python')}.txt") if folder else None
    if file and file.is_file():
        return file.read_text()
    library = _packed(vl_convert.javascript_bundle(_EXPORT))
    if file:
        with suppress(OSError):
            write_atomically(file, library.encode())
    return library


def _packed(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def _data(board: Board, sections: list[Section], series: dict[Row, Series], names: dict[Row, str]) -> dict[str, Any]:
    """What the script needs. Sentences that several pairs share stand once."""
    own = own_rows(board)
    sentences: dict[str, int] = {}
    scenarios = {}
    for section in sections:
        table = section.table
        scenarios[section.slug] = {
            "scenario": table.scenario,
            "names": [names[row] for row in table.rows],
            "series": [series[row].name for row in table.rows],
            "atFirst": [table.rows.index(row) for row in drawn_at_first(table, own)],
            "firstPair": [table.rows.index(row) for row in first_pair(table, own)],
            "figures": [vars(figure) | {"title": section.title(figure, board.split)} for figure in section.figures],
            "verdicts": pair_verdicts(table, sentences),
            "csv": spreadsheet([board.records[row] for row in table.rows]).decode(),
            "tex": latex.HEADER + "\n".join(latex.table_floats(board, table)),
        }
    return {
        "scenarios": scenarios,
        "sentences": list(sentences),
        "mostRowsForAllPairs": MOST_ROWS_FOR_ALL_PAIRS,
        "suffix": stem("", board.split),
    }


def _overview_files(across: Overview | None, split: str) -> dict[str, str]:
    if across is None:
        return {}
    records = [
        {"controller": line.controller, "access": line.access, "split": split, "games": len(group.tables)}
        | {"group": place, across.measure.replace(" ", "_"): line.share, "low": line.low, "high": line.high}
        for place, group in enumerate(across.groups)
        for line in group.lines
    ]
    return {"csv": spreadsheet(records).decode(), "tex": latex.HEADER + "\n".join(latex.overview_floats(across, split))}
