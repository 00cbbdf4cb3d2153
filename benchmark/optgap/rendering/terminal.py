"""A board for the terminal, in 100 columns."""

import textwrap

from tabulate import tabulate

from optgap.boards.board import Board
from optgap.boards.overview import METHOD, overview
from optgap.boards.table import HEURISTIC, Table
from optgap.rendering import cells, commands
from optgap.wording import printable

WIDTH = 100
_COLUMN_GAP = 2
_HEADER_PADDING = 2  # tabulate's
_NARROWEST_NAME = 24
_DROPPED_FIRST = ("payoff", "seeds", cells.STEPS, "RMSE", "at start")


def terminal(board: Board) -> str:
    parts = [_scenario(board, table) for table in board.tables]
    parts += map(wrapped, cells.left_out(board))
    if across := overview(board):
        groups = [
            f"{cells.group_heading(across, group)}\n{_grid(cells.group_cells(across, group))}"
            for group in across.groups
        ]
        scale = wrapped(f"{cells.overview_scale(across)} {METHOD}")
        parts.append("Across games\n" + "\n\n".join(groups) + "\n" + scale)
    if wins := cells.win_cells(board):
        parts.append(f"Who beats what\n{_grid(wins)}\n{wrapped(cells.WINS)}")
    legend = cells.RANKS
    if any(table.reference(HEURISTIC) for table in board.tables):
        legend += (
            f' "{cells.VERSUS}" compares a row with heuristic, the rule of thumb, by that pair alone; ? is undecided.'
        )
    parts.append(wrapped(legend))
    if best := cells.best_settings(board):
        parts.append("\n".join(["The best settings", *(wrapped(line, "  ", "  ") for line in best)]))
    if winners := commands.to_test_the_winners(board):
        parts.append("\n".join([commands.ON_THE_TUNE_SPLIT, *(f"  {printable(line)}" for line in winners)]))
    return "\n\n".join(parts)


def wrapped(text: str, indent: str = "", hanging: str = "") -> str:
    return textwrap.fill(
        printable(text), WIDTH, initial_indent=indent, subsequent_indent=indent + hanging, break_on_hyphens=False
    )


def _scenario(board: Board, table: Table) -> str:
    rows = cells.cells(board, table)
    listed = []
    track = None
    for row in rows.values():
        is_new_track = row["access"] != track
        track = row["access"]
        listed.append({"track": track if is_new_track else ""} | {name: row[name] for name in row if name != "access"})
    heading = [table.scenario, cells.facts(table), cells.protocol([table], board.split)]
    lines = [wrapped(heading[0]), *(wrapped(line, "  ") for line in heading[1:] if line), _grid(listed)]
    lines.append(wrapped(cells.leaders(table), hanging="  "))
    for note, noted in cells.rows_by_note(board, table, rows).items():
        line = f"{', '.join(map(table.name, noted))}: {note}"
        # A failure stays on one line, so that it can be searched for.
        lines.append(printable(f"  {line}") if note.startswith("failed") else wrapped(line, "  ", "  "))
    return "\n".join(filter(None, lines))


def _grid(rows: list[dict[str, str]]) -> str:
    """A long name is wrapped, after the least needed columns have made way for it."""
    widths = {name: max(len(name) + _HEADER_PADDING, *(len(row[name]) for row in rows)) for name in rows[0]}

    def room() -> int:
        return WIDTH - sum(width + _COLUMN_GAP for name, width in widths.items() if name != "controller")

    for name in _DROPPED_FIRST:
        if room() < min(widths["controller"], _NARROWEST_NAME) and (name != "payoff" or "regret" in widths):
            widths.pop(name, None)
    lines = []
    for row in rows:
        first, *rest = _broken(printable(row["controller"]), room())
        lines.append([first if name == "controller" else printable(row[name]) for name in widths])
        lines += [[part if name == "controller" else "" for name in widths] for part in rest]
    alignment = ["right" if name in cells.RIGHT_ALIGNED else "left" for name in widths]
    return tabulate(lines, list(widths), "simple", disable_numparse=True, colalign=alignment)


def _broken(name: str, width: int) -> list[str]:
    """A name in pieces that fit, broken after a comma, a colon or a space where it can be."""
    pieces = []
    while len(name) > width:
        cut = max(name.rfind(mark, 0, width) for mark in ",: ") + 1 or width
        pieces.append(name[:cut])
        name = name[cut:]
    return [*pieces, name]
