"""What the command line and Python both do to folders."""

from collections.abc import Sequence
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
from optgap.storage.store import Store

Source = tuple[str, list[Row]]
"""Some rows, and what to call them in an error."""


def folder_source(folder: Path) -> Source:
    return repr(str(folder)), folder_rows(Store(folder))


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
            raise InputError("a margin needs a baseline to compare with")
        return compare_controllers(chosen(board, scenarios), list(controllers))
    before = board_from(baseline, board.split)
    wanted = scenario_names(before.rows, scenarios)
    tolerated = convert(margin, NonNegative | None, "margin")
    return compare_boards(chosen(board, wanted), chosen(before, wanted), list(controllers), tolerated)


def merged(sources: list[Source], out: Path | None, with_files: bool) -> list[Row]:
    """The sources' rows as one set, written to `out`, beside its own, if that is given."""
    if not sources:
        raise InputError("there is nothing to merge; give one result folder or more")
    if out is None:
        return joined(sources)
    return write_merged(joined([*rows_already_in(out), *sources]), out, with_files)
