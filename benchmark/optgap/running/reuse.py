"""Which stored results a run may serve, and which jobs it must do."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from optgap.planning.plan import PlannedRow
from optgap.running.inside.inputs import Surroundings
from optgap.storage.records import RowPlan
from optgap.storage.store import Store, StoredResult

# A user's job may read what no record shows, so one that is this quick is done again.
_QUICK_FIT_SECONDS = 5.0
_QUICK_JOB_SECONDS = 30.0
_MOST_NAMED = 20


@dataclass
class Review:
    """rows: as planned, each with its results that are out of date.
    reusable: the (key, seed) of each result that stands.
    changes: for a row's key, why it is out of date.
    """

    rows: list[RowPlan] = field(default_factory=list)
    reusable: set[tuple[str, int]] = field(default_factory=set)
    changes: dict[str, str] = field(default_factory=dict)

    @property
    def reused_rows(self) -> list[RowPlan]:
        return [row for row in self.rows if all((row.key, seed) in self.reusable for seed in range(row.seeds))]

    def lines(self) -> list[str]:
        """What was reused and what is redone, for the user."""
        reused = defaultdict(list)
        for row in self.rows:
            seeds = sum((row.key, seed) in self.reusable for seed in range(row.seeds))
            if seeds:
                reused[row.scenario].append(
                    row.controller + ("" if seeds == row.seeds else f" ({seeds} of {row.seeds} seeds)")
                )
        lines = [f"Reused on {scenario}: {_some(names)}" for scenario, names in reused.items()]
        lines += [
            f"Redoing {row.scenario} / {row.controller}: {self.changes[row.key]}"
            for row in self.rows
            if row.key in self.changes and row not in self.reused_rows
        ]
        return lines if len(lines) <= _MOST_NAMED else [*lines[:_MOST_NAMED], f"and {len(lines) - _MOST_NAMED:,} more"]


def review(planned_rows: list[PlannedRow], store: Store, force: bool, resumes_from_ns: int | None) -> Review:
    """`resumes_from_ns` is the start of the interrupted run that this one resumes, whose quick jobs are kept too."""
    found = Review()
    surroundings = Surroundings()
    for planned in planned_rows:
        stale = []
        for stored in (stored for results in store.history(planned.row).values() for stored in results):
            if not stored.failed and (change := surroundings.change_in(stored.result.inputs, plugin_folders(planned))):
                stale.append(stored.path.name)
                found.changes.setdefault(planned.row.key, change)
        row = replace(planned.row, stale=stale)
        found.rows.append(row)
        standing = {seed: stored for seed, stored in store.current(row).items() if not stored.failed}
        if _is_best_redone(planned, list(standing.values())):
            since = resumes_from_ns or float("inf")
            standing = {seed: stored for seed, stored in standing.items() if stored.result.run_ns >= since}
        found.reusable |= {(row.key, seed) for seed in standing if not force}
    return found


def plugin_folders(planned: PlannedRow) -> tuple[str, ...]:
    return (*planned.controller.code.folders, *planned.fitted_on.code.folders)


def _is_best_redone(planned: PlannedRow, results: list[StoredResult]) -> bool:
    if all(each.is_built_in for each in (planned.controller, planned.scenario, planned.fitted_on)):
        return False
    return planned.row.pretrained or all(
        each.result.train_seconds < _QUICK_FIT_SECONDS and each.result.job_seconds < _QUICK_JOB_SECONDS
        for each in results
    )


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
