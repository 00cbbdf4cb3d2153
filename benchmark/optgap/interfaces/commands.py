"""What the command line and Python both do to folders."""

from collections.abc import Callable, Sequence
from pathlib import Path

from optgap.boards.board import Board, board_of
from optgap.boards.currency import folder_rows
from optgap.boards.naming import chosen, scenario_names
from optgap.boards.pairing import Measure
from optgap.boards.row import Row
from optgap.comparing.compare import Comparison, compare_controllers
from optgap.comparing.gate import compare_boards
from optgap.contracts.conversion import convert
from optgap.contracts.options import NonNegative
from optgap.errors import InputError
from optgap.merging.copying import add_rows
from optgap.merging.joining import joined
from optgap.storage.published import result_folder
from optgap.storage.store import Store

type Source = tuple[str, list[Row]]
"""Some rows, and what to call them in an error."""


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
    by: str,
) -> Comparison:
    measure = convert(by, Measure, "by")
    board = board_from(source, split)
    if baseline is None:
        if margin is not None:
            raise InputError("--margin needs --baseline, the folder to compare with")
        return compare_controllers(chosen(board, scenarios), list(controllers), measure)
    before = board_from(baseline, board.split)
    wanted = scenario_names(before.rows, scenarios)
    tolerated = convert(margin, NonNegative | None, "margin")
    return compare_boards(chosen(board, wanted), chosen(before, wanted), list(controllers), tolerated, measure)


def merged(sources: list[Source], out: Path | None, with_files: bool, warn: Callable[[str], None]) -> list[Row]:
    """The sources' rows as one set, written to `out`, beside its own, if that is given."""
    if not sources:
        raise InputError("there is nothing to merge; give one result folder or more")
    if out is None:
        return joined(sources, warn)
    present = [folder_source(out)] if Store(out).has_runs else []
    return add_rows(joined([*present, *sources], warn), out, with_files)
