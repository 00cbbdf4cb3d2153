"""A board as Markdown."""

import html
import re

from tabulate import tabulate

from optgap.boards.board import Board
from optgap.boards.overview import METHOD, overview
from optgap.boards.table import Table
from optgap.rendering import cells
from optgap.storage.files import MARK
from optgap.wording import printable

_ACTIVE = re.compile(
    r"""[\\`*\[\]|~$#!@]                # always
      | (?<![^\W_])_ | _(?![^\W_])      # an underscore, but for one inside a word
      | (?<=:)/(?=/) | (?<=www)\.       # what would become a link
    """,
    re.VERBOSE,
)


def markdown(board: Board) -> str:
    parts = [f"<!-- {MARK} from the JSON board. -->\n# Leaderboard ({board.split} paths)"]
    parts.append(_text(f"{cells.protocol(board.tables, board.split)}. {cells.RANKS}"))
    parts += map(_text, cells.left_out(board))
    if wins := cells.win_cells(board):
        parts += ["## Who beats what", cells.WINS, _grid(wins)]
    if across := overview(board):
        parts += ["## Across games", f"{cells.overview_scale(across)} {METHOD}"]
        for group in across.groups:
            parts += [f"{cells.group_heading(across, group)}:", _grid(cells.group_cells(across, group))]
    for table in board.tables:
        parts += _scenario(board, table)
    return "\n\n".join(filter(None, parts)) + "\n"


def _scenario(board: Board, table: Table) -> list[str]:
    rows = cells.cells(board, table)
    heading = "; ".join(filter(None, [cells.facts(table), cells.protocol([table], board.split)]))
    notes = [f"- {_text(f'{table.name(row)}: {note}')}" for row in rows for note in cells.notes(board, table, row)]
    grid = _grid(list(rows.values()))
    return [f"## {_text(table.scenario)}", _text(heading), grid, _text(cells.leaders(table)), "\n".join(notes)]


def _grid(rows: list[dict[str, str]]) -> str:
    alignment = ["right" if name in cells.RIGHT_ALIGNED else "left" for name in rows[0]]
    escaped = [row | {"controller": _text(row["controller"])} for row in rows]
    return tabulate(escaped, "keys", "pipe", disable_numparse=True, colalign=alignment)


def _text(text: str) -> str:
    """Users' text, with nothing left in it that Markdown or HTML would act on."""
    escaped = _ACTIVE.sub(r"\\\g<0>", html.escape(printable(text), quote=False))
    return re.sub(r"^(\s*\d*)([-+.)])", r"\1\\\2", escaped.strip())  # the start of a list
