"""The best payoff that anyone has reached, for games whose optimum is unknown or only an upper bound."""

import json
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

from optgap.boards.row import Row
from optgap.boards.sameness import same_answers
from optgap.storage.published import published_folder

FILE = "best-known.json"


@dataclass(frozen=True)
class BestKnown:
    """`low` is the lower end of its interval, and so of the true optimum. `board` names a published one."""

    payoff: float
    low: float
    controller: str
    board: str | None = None


def best_on_board(rows: list[Row]) -> BestKnown | None:
    """Of these finished rows of one game, that with the highest lower end. None where the optimum is exact."""
    rows = [row for row in rows if not row.loss.is_bound]
    if not rows or (rows[0].game.optimum is not None and not any(row.game.limit_binds for row in rows)):
        return None
    return _surest([BestKnown(row.payoff, row.intervals["payoff_low"], row.plan.controller) for row in rows])


def best_known(rows: list[Row]) -> BestKnown | None:
    """The same, among the published rows too."""
    own = best_on_board(rows)
    if own is None:
        return None
    return _surest([own, *(BestKnown(**entry["best"]) for entry in published() if _is_of_game(entry, rows[0]))])


def _surest(candidates: list[BestKnown]) -> BestKnown:
    return max(candidates, key=lambda best: (best.low, best.payoff))


def entry_for(row: Row, best: BestKnown) -> dict[str, Any]:
    """What the published file holds for the game of this row."""
    return {"scenario": row.plan.scenario_spec, "game": row.game.moderate_answers, "best": asdict(best)}


def _is_of_game(entry: dict[str, Any], row: Row) -> bool:
    """The spec must agree too, since moderate actions reach no limit and don't show what is hidden."""
    return entry["scenario"] == row.plan.scenario_spec and same_answers(entry["game"], row.game.moderate_answers)


@cache
def published() -> list[dict[str, Any]]:
    file = published_folder() / FILE
    return json.loads(file.read_text("utf-8")) if file.is_file() else []
