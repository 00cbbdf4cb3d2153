"""The leaderboard files of a result folder."""

import json
from contextlib import suppress
from pathlib import Path

from optgap.boards.board import COLUMNS, Board
from optgap.boards.cells import protocol
from optgap.boards.markdown import markdown
from optgap.boards.spreadsheet import spreadsheet
from optgap.errors import InputError
from optgap.storage.files import MARK, require_own, write_atomically
from optgap.storage.records import FORMAT, DamagedError, from_json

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


def write_board(board: Board, folder: Path) -> None:
    require_writable(folder, board.split)
    document = {
        "format": FORMAT,
        "about": MARK,
        "split": board.split,
        "protocol": protocol(board.tables, board.split),
        "provenance": board.provenance(),
        "rows": list(board.records.values()),
    }
    contents = {
        "json": (json.dumps(document, indent=1, allow_nan=False) + "\n").encode(),
        "md": markdown(board).encode(),
        "csv": spreadsheet(board.records.values()),
    }
    for extension, content in contents.items():
        write_atomically(board_file(folder, board.split, extension), content)
