"""Copies rows into a folder."""

from dataclasses import replace
from pathlib import Path

from optgap.boards.currency import current_row
from optgap.boards.row import Row
from optgap.hashing import files_under
from optgap.rendering.writing import require_writable, write_folder_board
from optgap.storage.records import Manifest, RowPlan
from optgap.storage.store import Store, StoredResult, write_files


def add_rows(rows: list[Row], out: Path, with_files: bool) -> list[Row]:
    """Write the rows into a folder, and bring its leaderboards up to date. Returns them as it has them."""
    splits = sorted({row.plan.split for row in rows})
    for split in splits:
        require_writable(out, split)
    target = Store(out)
    plans = [copy_results(row, target, with_files) for row in rows]
    target.record(Manifest(target.next_start(), plans))
    for split in splits:
        write_folder_board(target, split)
    return [current_row(target, plan) for plan in plans]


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
            kept.add((twin or target.save(row.plan, seed, stored.result, log, files, stored.moment)).path.name)
    others = [each.path.name for results in history.values() for each in results if each.path.name not in kept]
    return replace(row.plan, stale=others)


def _is_copy(one: StoredResult, other: StoredResult) -> bool:
    return all(getattr(one.result, name) == getattr(other.result, name) for name in ("run_ns", "job_seconds", "status"))


def _log_and_files(stored: StoredResult) -> tuple[bytes, dict[str, bytes]]:
    def is_own(path: Path) -> bool:
        """A link in a stranger's folder could point at any file of ours."""
        return path.is_file() and path.resolve().is_relative_to(stored.path.parents[1].resolve())

    files = files_under(stored.files) if stored.files.is_dir() else {}
    log = stored.log.read_bytes() if is_own(stored.log) else b""
    return log, {name: file.read_bytes() for name, file in files.items() if is_own(file)}
