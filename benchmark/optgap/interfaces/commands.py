"""What the command line and Python both do to folders."""

from collections.abc import Callable, Sequence
from pathlib import Path

from optgap.boards.board import Board, board_of, folder_rows
from optgap.boards.compare import Comparison, compare_controllers
from optgap.boards.gate import compare_boards
from optgap.boards.merge import joined, rows_already_in, write_merged
from optgap.boards.naming import chosen, scenario_names
from optgap.boards.row import Row
from optgap.contracts.conversion import convert
from optgap.contracts.options import NonNegative
from optgap.errors import InputError
from optgap.storage.published import PUBLISHED, published_folder
from optgap.storage.store import Store

type Source = tuple[str, list[Row]]
"""Some rows, and what to call them in an error."""


def result_folder(typed: Path) -> Path:
    """The folder itself, or the published board of that name if no results lie there."""
    return published_folder() / typed if str(typed) in PUBLISHED and not Store(typed).has_runs else typed


def folder_source(folder: Path) -> Source:
    return repr(str(folder)), folder_rows(Store(result_folder(folder)))


def board_from(source: Source, split: str | None) -> Board:
    where, rows = source
    return board_of(rows, split, where)


def comparison(
    source: Source,
    controllers: Sequence[str],
    scenarios: Sequence[str],
    baseline: Source | None,
    margin: float | str | None,
    split: str | None,
) -> Comparison:
    board = board_from(source, split)
    if baseline is None:
        if margin is not None:
            raise InputError("--margin needs --baseline, the folder to compare with")
        return compare_controllers(chosen(board, scenarios), list(controllers))
    before = board_from(baseline, board.split)
    wanted = scenario_names(before.rows, scenarios)
    tolerated = convert(margin, NonNegative | None, "margin")
    return compare_boards(chosen(board, wanted), chosen(before, wanted), list(controllers), tolerated)


def merged(sources: list[Source], out: Path | None, with_files: bool, warn: Callable[[str], None]) -> list[Row]:
    """The sources' rows as one set, written to `out`, beside its own, if that is given."""
    if not sources:
        raise InputError("there is nothing to merge; give one result folder or more")
    if out is None:
        return joined(sources, warn)
    return write_merged(joined([*rows_already_in(out), *sources], warn), out, with_files)
