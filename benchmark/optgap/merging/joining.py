"""Joins the rows of several folders."""

from collections.abc import Callable
from dataclasses import replace

from optgap.boards.currency import as_one_game, have_same_figures, of_earlier_games
from optgap.boards.pairing import mismatch, paired
from optgap.boards.row import Row
from optgap.boards.sameness import game_difference
from optgap.errors import InputError
from optgap.storage.records import Result, RowPlan
from optgap.wording import counted

_MOST_DIFFERENCES = 3


def joined(sources: list[tuple[str, list[Row]]], warn: Callable[[str], None]) -> list[Row]:
    """One row for each identity. Each source has a name, for errors."""
    rows: dict[tuple[object, ...], tuple[str, Row]] = {}
    games: dict[str, tuple[str, Row]] = {}
    for name, source in sources:
        for row in _current_rows(name, source, warn):
            _require_one_game(games, name, row)
            first_name, first = rows.setdefault(row.identity, (name, row))
            if first is row:
                continue
            where = f"{row.plan.scenario} / {row.plan.controller}"
            if problem := _obstacle(first, row):
                raise InputError(f"can't merge {where}: {problem} between {first_name} and {name}")
            if first.plan.key == row.plan.key and not _agree(first, row):
                warn(f"{where}: a seed differs in {first_name} and {name}, so only the later run's seeds count")
            rows[row.identity] = (name, _pooled(first, row) if first.plan.key == row.plan.key else _fuller(first, row))
    kept = [row for _, row in rows.values()]
    plans = as_one_game([row.plan for row in kept], warn)
    return [replace(row, plan=plan) for row, plan in zip(kept, plans, strict=True)]


def _current_rows(name: str, rows: list[Row], warn: Callable[[str], None]) -> list[Row]:
    left_out = of_earlier_games(rows)
    if left_out:
        warn(f"{name} has {counted(len(left_out), 'row')} of an earlier game, which the merge leaves out")
    return [row for row in rows if row not in left_out]


def _require_one_game(games: dict[str, tuple[str, Row]], name: str, row: Row) -> None:
    """`games` has, for each scenario so far, the row that says most of its game."""
    first_name, first = games.setdefault(row.plan.scenario, (name, row))
    if difference := game_difference(first, row):
        raise InputError(f"can't merge {row.plan.scenario}: the games of {first_name} and {name} differ: {difference}")
    if row.knows_game and not first.game.fingerprint:
        games[row.plan.scenario] = (name, row)


def _obstacle(first: Row, second: Row) -> str | None:
    """Why two rows of one name are not the same thing, if they aren't."""
    if first.plan.key != second.plan.key:
        return None if _have_the_same_figures(first, second) else _difference(first.plan, second.plan)
    ours, theirs = ([stored for stored in row.stored if stored and not stored.failed] for row in (first, second))
    if ours and theirs and (file := ours[0].result.dependencies.conflict_with(theirs[0].result.dependencies)):
        return f"the file {file} that it imported differs"
    return None


def _shared_seeds(first: Row, second: Row) -> list[tuple[Result, Result]]:
    pairs = zip(first.stored, second.stored, strict=False)
    return [(one.result, other.result) for one, other in pairs if one and other and not (one.failed or other.failed)]


def _agree(first: Row, second: Row) -> bool:
    return all(have_same_figures(*pair) for pair in _shared_seeds(first, second))


def _have_the_same_figures(first: Row, second: Row) -> bool:
    if first.status == second.status == "n/a":
        return True
    return first.ok and second.ok and not mismatch(first, second) and paired(first, second).is_identical


def _fuller(first: Row, second: Row) -> Row:
    """Of two rows with the same figures, the one with stressed paths, or else the later."""
    return max(first, second, key=lambda row: (row.ok and row.loss.is_stressed, row.plan.started_ns))


def _pooled(first: Row, second: Row) -> Row:
    """Each seed's newest good result. If the two disagree on a seed, the older gives none, lest versions mix."""
    older, newer = sorted([first, second], key=lambda row: max((each.moment for each in row.stored if each), default=0))
    rows = [newer, older] if _agree(older, newer) else [newer]
    stored = []
    for seed in range(max(len(row.stored) for row in rows)):
        found = [each for row in rows for each in row.stored[seed : seed + 1] if each]
        stored.append(max(found, key=lambda each: (not each.failed, each.moment, each.files.is_dir()), default=None))
    return Row(replace(newer.plan, seeds=len(stored)), stored)


def _difference(first: RowPlan, second: RowPlan) -> str:
    def covered(row: RowPlan) -> dict[str, object]:
        return {
            **{f"the scenario's option {name}": value for name, value in row.scenario_options.items()},
            **{f"the controller's option {name}": value for name, value in row.controller_options.items()},
            **{f"the source of the {part}": digest for part, digest in row.sources.items()},
            "the budget": row.budget,
        }

    one = covered(first)
    other = covered(second)
    differing = [name for name in one | other if one.get(name) != other.get(name)][:_MOST_DIFFERENCES]
    differences = [f"{name} differs ({one.get(name)}, {other.get(name)})" for name in differing]
    return " and ".join(differences) or "the policy differs"
