"""The leaderboard files of a result folder."""

import json
from contextlib import suppress
from pathlib import Path

from optgap.boards.board import COLUMNS, Board, draw_up
from optgap.boards.currency import folder_rows
from optgap.boards.row import Row
from optgap.errors import InputError
from optgap.rendering.cells import protocol
from optgap.rendering.markdown import markdown
from optgap.rendering.spreadsheet import spreadsheet
from optgap.storage.files import MARK, require_own, write_atomically
from optgap.storage.formats import FORMAT, DamagedError, from_json
from optgap.storage.store import Store

_MARKS = {"json": MARK, "md": MARK, "csv": ",".join(COLUMNS[:6])}


def stem(name: str, split: str) -> str:
    return name if split == "test" else f"{name}-{split}"


def board_file(folder: Path, split: str, extension: str) -> Path:
    return folder / f"{stem('leaderboard', split)}.{extension}"


def require_writable(folder: Path, split: str) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{str(folder)!r} is a file, not a folder")
    if (path := board_file(folder, split, "json")).is_file():
        with suppress(DamagedError):
            from_json(dict, path.read_bytes(), str(path))  # refuses a newer format
    for extension, mark in _MARKS.items():
        require_own(board_file(folder, split, extension), mark)


def write_folder_board(store: Store, split: str, known: Board | None = None) -> None:
    """Write the board of all the folder's current rows. One that is `known` spares ranking the same rows again."""
    runs = None
    while runs != (runs := store.runs()):  # another run may end meanwhile, and its rows must not be written over
        store.refresh()
        rows = [row for row in folder_rows(store) if row.plan.split == split]
        if rows:
            write_board(known if known and _are_the_same(known.rows, rows) else draw_up(rows), store.folder)


def _are_the_same(first: list[Row], second: list[Row]) -> bool:
    def contents(rows: list[Row]) -> dict[object, object]:
        return {
            row.identity: (row.plan, row.later_failure, [each and each.path for each in row.stored]) for row in rows
        }

    return contents(first) == contents(second)


def write_board(board: Board, folder: Path) -> None:
    require_writable(folder, board.split)
    document = {
        "format": FORMAT,
        "about": MARK,
        "split": board.split,
        "protocol": protocol(board.tables, board.split),
        "provenance": board.provenance(),
        "left_out": [
            {"scenario": row.plan.scenario, "controller": row.plan.controller, "reason": reason}
            for row, reason in board.left_out.items()
        ],
        "rows": list(board.records.values()),
    }
    contents = {
        "json": (json.dumps(document, indent=1, allow_nan=False) + "\n").encode(),
        "md": markdown(board).encode(),
        "csv": spreadsheet(board.records.values()),
    }
    for extension, content in contents.items():
        write_atomically(board_file(folder, board.split, extension), content)
