"""`--against`: another board's scenarios and protocol, as a suite."""

import fnmatch
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from optgap.contracts.specs import typed_path
from optgap.errors import InputError
from optgap.loading.component import Component
from optgap.loading.selection import Item, Selector
from optgap.planning.request import Request
from optgap.planning.suite import Block
from optgap.storage.published import PUBLISHED, published_folder
from optgap.storage.records import RowPlan, usual_split
from optgap.storage.store import Store
from optgap.wording import unknown


@dataclass(frozen=True)
class Rivals:
    """The rows of another folder that a run's own are to be ranked among."""

    store: Store
    rows: list[RowPlan]


def find_rivals(request: Request, split: str | None, selector: Selector) -> Rivals:
    if request.suite is not None or request.paths is not None:
        raise InputError("--against takes its scenarios and paths from that board; drop the suite and --paths")
    name = str(request.against)
    store = Store(published_folder() / name.casefold() if name.casefold() in PUBLISHED else typed_path(name))
    if not store.folder.is_dir():
        raise unknown("board", name, PUBLISHED, " (nor is it a folder)")
    rows = store.rows()
    split = split or usual_split(rows)
    rows = [row for row in rows if row.split == split]
    if not rows:
        raise InputError(f"{name!r} holds no results on the split {split!r}")
    wanted = {scenario for typed in request.scenarios for scenario in _matching(typed, rows, selector, name)}
    return Rivals(store, [row for row in rows if row.scenario in wanted or not wanted])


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
    for row in rivals.rows:
        tables.setdefault((row.scenario, row.paths), []).append(row)
    blocks = []
    for (_, paths), rows in tables.items():
        learners = [row for row in rows if row.trains] or [row for row in rivals.rows if row.trains]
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
