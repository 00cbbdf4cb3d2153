"""`--against`: another board's scenarios and protocol, as a suite."""

import fnmatch
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from optgap.boards.board import board_of
from optgap.boards.currency import folder_rows
from optgap.boards.row import Row
from optgap.contracts.specs import typed_path
from optgap.errors import InputError
from optgap.loading.component import Component
from optgap.loading.selection import Item, Selector
from optgap.planning.request import Request
from optgap.planning.suite import Block
from optgap.storage.published import PUBLISHED, result_folder
from optgap.storage.records import RowPlan
from optgap.storage.store import Store
from optgap.wording import unknown


@dataclass(frozen=True)
class Rivals:
    """The current rows of another folder, which a run's own are to be ranked among. `notices` are for the user."""

    rows: list[Row]
    notices: list[str]


def find_rivals(request: Request, split: str | None, selector: Selector) -> Rivals:
    if request.suite is not None or request.paths is not None:
        raise InputError("--against takes its scenarios and paths from that board; drop the suite and --paths")
    if len(request.against) > 1:
        raise InputError("--against takes one board; join several with optgap merge first")
    name = str(request.against[0])
    folder = result_folder(typed_path(request.against[0]))
    if not folder.is_dir():
        raise unknown("board", name, PUBLISHED, " (nor is it a folder)")
    rows = board_of(folder_rows(Store(folder)), split, repr(name)).rows
    plans = [row.plan for row in rows]
    wanted = {scenario for typed in request.scenarios for scenario in _matching(typed, plans, selector, name)}
    is_shadowed = name in PUBLISHED and folder == Path(name)
    notices = [f"The rivals are those of the folder ./{name}, and not of the published board."] if is_shadowed else []
    return Rivals([row for row in rows if row.plan.scenario in wanted or not wanted], notices)


def _matching(typed: object, rows: list[RowPlan], selector: Selector, board: str) -> set[str]:
    names = {row.scenario for row in rows}
    if isinstance(typed, str) and (found := {n for n in names if fnmatch.fnmatchcase(n.casefold(), typed.casefold())}):
        return found
    specs = {component.spec for component in selector.select("scenario", [Item(typed)])}
    if found := {row.scenario for row in rows if row.scenario_spec in specs}:
        return found
    raise unknown("scenario", min(specs), names, f" on the board {board!r}")


def blocks_of(rivals: Rivals, selector: Selector) -> list[Block]:
    """A block for each scenario, with the seeds and budget that most of its learners had."""
    tables: dict[tuple[str, int], list[RowPlan]] = {}
    plans = [row.plan for row in rivals.rows]
    for row in plans:
        tables.setdefault((row.scenario, row.paths), []).append(row)
    blocks = []
    for (_, paths), rows in tables.items():
        learners = [row for row in rows if row.trains] or [row for row in plans if row.trains]
        protocols = Counter((row.seeds, row.budget) for row in learners)
        seeds, budget = protocols.most_common(1)[0][0] if learners else (Block.seeds, rows[0].budget)
        row = rows[0]
        today = selector.select_one("scenario", row.scenario_spec)
        item = Item(row.scenario_spec, changed_defaults(today, row.scenario_options), row.scenario, Path())
        blocks.append(Block((item,), (), seeds, (budget,), paths))
    return blocks


def changed_defaults(today: Component, stored: dict[str, str]) -> dict[str, str]:
    """The stored options that the same spec no longer gives, because a default has changed since."""
    return {option: text for option, text in stored.items() if today.options.get(option, text) != text}
