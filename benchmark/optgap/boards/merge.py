"""Joins the rows of several folders."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from optgap.boards.board import draw_up, folder_rows
from optgap.boards.pairing import mismatch, paired
from optgap.boards.row import Row
from optgap.boards.writing import require_writable, write_board
from optgap.errors import InputError
from optgap.hashing import files_under
from optgap.storage.records import Manifest, Result, RowPlan
from optgap.storage.store import Store, StoredResult, same_figures, write_files

_MOST_DIFFERENCES = 3


def joined(sources: list[tuple[str, list[Row]]], warn: Callable[[str], None]) -> list[Row]:
    """One row for each identity. Each source has a name, for errors."""
    rows: dict[tuple[object, ...], tuple[str, Row]] = {}
    for name, source in sources:
        for row in source:
            first_name, first = rows.setdefault(row.identity, (name, row))
            if first is row:
                continue
            where = f"{row.plan.scenario} / {row.plan.controller}"
            if problem := _obstacle(first, row):
                raise InputError(f"can't merge {where}: {problem} between {first_name} and {name}")
            if first.plan.key == row.plan.key and not _agree(first, row):
                warn(f"{where}: a seed differs in {first_name} and {name}, so only the later run's seeds count")
            rows[row.identity] = (name, _pooled(first, row) if first.plan.key == row.plan.key else _fuller(first, row))
    return [row for _, row in rows.values()]


def _obstacle(first: Row, second: Row) -> str | None:
    """Why two rows of one name are not the same thing, if they aren't."""
    if first.plan.key != second.plan.key:
        return None if _have_the_same_figures(first, second) else _difference(first.plan, second.plan)
    ours, theirs = ([stored for stored in row.stored if stored and not stored.failed] for row in (first, second))
    if ours and theirs and (file := ours[0].result.inputs.conflict_with(theirs[0].result.inputs)):
        return f"the file {file} that it read differs"
    for one, other in _shared_seeds(first, second):
        if one.inputs.variables_digest != other.inputs.variables_digest and not same_figures(one, other):
            return f"an environment variable that it read differs ({', '.join(other.inputs.variables[:5])})"
    return None


def _shared_seeds(first: Row, second: Row) -> list[tuple[Result, Result]]:
    pairs = zip(first.stored, second.stored, strict=False)
    return [(one.result, other.result) for one, other in pairs if one and other and not (one.failed or other.failed)]


def _agree(first: Row, second: Row) -> bool:
    return all(same_figures(*pair) for pair in _shared_seeds(first, second))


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


def write_merged(rows: list[Row], out: Path, with_files: bool) -> list[Row]:
    """Write the rows into a folder, with its leaderboards. Returns them as it has them."""
    splits = sorted({row.plan.split for row in rows})
    for split in splits:
        require_writable(out, split)
    target = Store(out)
    out.mkdir(parents=True, exist_ok=True)
    plans = [copy_results(row, target, with_files) for row in rows]
    target.record(Manifest(target.next_start(), plans))
    written = [Row.current(target, plan) for plan in plans]
    for split in splits:
        write_board(draw_up([row for row in written if row.plan.split == split]), out)
    return written


def rows_already_in(out: Path) -> list[tuple[str, list[Row]]]:
    target = Store(out)
    return [(repr(str(out)), folder_rows(target))] if target.has_runs else []


def copy_results(row: Row, target: Store, with_files: bool) -> RowPlan:
    """Returns the row's plan for the target, where no other result of its key then counts."""
    target.folder.mkdir(parents=True, exist_ok=True)
    history = target.history(row.plan)
    kept = set()
    for seed, stored in enumerate(row.stored):
        if stored is not None:
            twin = next((each for each in history.get(seed, []) if _is_copy(each, stored)), None)
            log, files = _log_and_files(stored) if with_files and not (twin and twin.files.is_dir()) else (b"", {})
            if twin and files:  # it came before without them
                write_files(twin, files)
            kept.add((twin or target.save(row.plan, seed, stored.content(), log, files, stored.moment)).path.name)
    others = [each.path.name for results in history.values() for each in results if each.path.name not in kept]
    return replace(row.plan, stale=others)


def _is_copy(one: StoredResult, other: StoredResult) -> bool:
    return one.result.job_seconds == other.result.job_seconds and one.content() == other.content()


def _log_and_files(stored: StoredResult) -> tuple[bytes, dict[str, bytes]]:
    def is_own(path: Path) -> bool:
        """A link in a stranger's folder could point at any file of ours."""
        return path.is_file() and path.resolve().is_relative_to(stored.path.parents[1].resolve())

    files = files_under(stored.files) if stored.files.is_dir() else {}
    log = stored.log.read_bytes() if is_own(stored.log) else b""
    return log, {name: file.read_bytes() for name, file in files.items() if is_own(file)}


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
