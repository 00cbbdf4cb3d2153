"""Which finished jobs a run keeps.

Nobody can see all that a program reads. So a job with any code of the user's is kept only if she asks to resume,
and thereby vouches for her data.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from optgap.boards.currency import has_changed_since, standing_results
from optgap.hashing import digest
from optgap.loading.ownership import library_version
from optgap.planning.plan import PlannedRow
from optgap.planning.request import Settings
from optgap.privacy import personal_path
from optgap.storage.records import Dependencies, RowPlan
from optgap.storage.store import Store
from optgap.wording import counted, some

_MOST_NAMED = 20


@dataclass
class Review:
    """rows: as planned, each with its results that are stale.
    kept: the (key, seed) of each result that the run keeps.
    resumable: the same for those that it would keep if asked to resume.
    changes: for a row's key, why results of it are stale.
    """

    rows: list[RowPlan] = field(default_factory=list)
    kept: set[tuple[str, int]] = field(default_factory=set)
    resumable: set[tuple[str, int]] = field(default_factory=set)
    changes: dict[str, str] = field(default_factory=dict)

    def kept_seeds(self, row: RowPlan) -> int:
        return sum((row.key, seed) in self.kept for seed in range(row.seeds))

    @property
    def reused_rows(self) -> list[RowPlan]:
        return [row for row in self.rows if self.kept_seeds(row) == row.seeds]

    def lines(self) -> list[str]:
        """What was reused and what is redone, for the user."""
        reused = defaultdict(list)
        redone = []
        for row in self.rows:
            seeds = self.kept_seeds(row)
            if seeds:
                share = "" if seeds == row.seeds else f" ({seeds} of {row.seeds} seeds)"
                reused[row.scenario].append(row.controller + share)
            if seeds < row.seeds and row.key in self.changes:
                redone.append(f"Redoing {row.scenario} / {row.controller}: {self.changes[row.key]}")
        lines = [*(f"Reused on {scenario}: {some(names, _MOST_NAMED)}" for scenario, names in reused.items()), *redone]
        return lines if len(lines) <= _MOST_NAMED else [*lines[:_MOST_NAMED], f"and {len(lines) - _MOST_NAMED:,} more"]


def resume_notice(jobs: int, flag: str) -> str:
    them = "it" if jobs == 1 else "them"
    return f"Running again {counted(jobs, 'finished job')} with code of yours; {flag} would keep {them}"


def review(planned_rows: list[PlannedRow], store: Store, settings: Settings, interrupted_ns: int | None) -> Review:
    """`interrupted_ns` is the start of the last run of just these rows, if that never ended."""
    found = Review()
    code = _CodeNow()
    for planned in planned_rows:
        stale = []
        for stored in (stored for results in store.history(planned.row).values() for stored in results):
            if not stored.failed and (change := code.change_in(stored.result.dependencies, planned.folders)):
                stale.append(stored.path.name)
                found.changes.setdefault(planned.row.key, change)
        found.rows.append(replace(planned.row, stale=stale))

    hers = {planned.row.key for planned in planned_rows if not planned.is_built_in}
    since = interrupted_ns or float("inf")
    # If the interrupted run got other figures than the one before it, her data had changed in between.
    data_changed = bool(interrupted_ns) and any(
        has_changed_since(store, row, int(since)) for row in found.rows if row.key in hers
    )
    for row in found.rows:
        only_new = settings.force or (data_changed and row.key in hers)
        standing = standing_results(store, row).items()
        finished = {(row.key, seed) for seed, stored in standing if stored.result.run_ns >= since or not only_new}
        if settings.resume or (row.key not in hers and not settings.force):
            found.kept |= finished
        elif not settings.force:
            found.resumable |= finished
    return found


class _CodeNow:
    """The libraries and the user's modules as they are now, each looked at once."""

    def __init__(self) -> None:
        self._library_version = cache(library_version)
        self._digest = cache(lambda file: digest([file.read_bytes()]) if file.is_file() else None)

    def change_in(self, dependencies: Dependencies, folders: tuple[str, ...]) -> str | None:
        for name, version in dependencies.libraries.items():
            if self._library_version(name, folders) != version:
                return f"the library {name} changed"
        for file, text in dependencies.modules.items():
            if self._digest(Path(*folders[:1], personal_path(file))) != text:
                return f"{file} changed"
        return None
