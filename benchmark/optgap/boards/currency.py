"""Which of a folder's results are current. Nothing else decides it.

- Of a seed's results, the newest good one counts, unless a run found it stale or another seed shows a change since.
- Of the rows of one identity, the latest run's counts.
- Of a scenario's rows, those of its latest game count. The others are left out.
- A row whose controller has since been edited is an older version. It is shown, and has no rank.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import replace

from optgap.boards.row import Row
from optgap.boards.sameness import game_difference
from optgap.errors import InputError
from optgap.statistics.intervals import same_figures
from optgap.storage.records import Result, RowPlan
from optgap.storage.store import Store, StoredResult


def folder_rows(store: Store) -> list[Row]:
    """Every row in the folder as its latest run had it, with any further seeds that still stand."""
    if not (runs := store.runs()):
        problem = "holds no optgap results" if store.folder.is_dir() else "is not a folder"
        raise InputError(f"{str(store.folder)!r} {problem}")
    latest = {identity(store, plan): plan for run in runs for plan in run.rows}
    return [current_row(store, _with_further_seeds(store, plan)) for plan in latest.values()]


def identity(store: Store, plan: RowPlan) -> tuple[object, ...]:
    """A row's, where any result that it ever had may show that it learns."""
    history = {} if plan.trains else store.history(plan)
    return Row(plan, [stored for results in history.values() for stored in results]).identity


def _with_further_seeds(store: Store, plan: RowPlan) -> RowPlan:
    standing = standing_results(store, plan)
    return replace(plan, seeds=next(seed for seed in itertools.count(plan.seeds) if seed not in standing))


def current_row(store: Store, plan: RowPlan) -> Row:
    """Each seed has its standing result, or else its failure if that came last."""
    standing = standing_results(store, plan)
    newest = {seed: results[0] for seed, results in store.history(plan).items() if results and seed < plan.seeds}
    failures = {seed: stored for seed, stored in newest.items() if stored.failed}
    later_failure = next((stored.result.reason for seed, stored in failures.items() if seed in standing), None)
    return Row(plan, [standing.get(seed) or failures.get(seed) for seed in range(plan.seeds)], later_failure)


def row_of_run(store: Store, plan: RowPlan, redone: Container[tuple[str, int]]) -> Row:
    """The row as the run that planned it has it: for a (key, seed) that it had to redo, only what it got counts."""
    history = store.history(plan)
    stored = current_row(store, plan).stored
    for seed in (seed for seed in range(plan.seeds) if (plan.key, seed) in redone):
        stored[seed] = next((each for each in history.get(seed, []) if each.result.run_ns == plan.started_ns), None)
    return Row(plan, stored)


def standing_results(store: Store, plan: RowPlan) -> dict[int, StoredResult]:
    """Each seed's newest good result, unless it dates from before a change.

    If a seed gives other figures when it is run again, its data has changed. The other seeds' earlier results are
    then of another controller, unless they too have been replaced since.
    """
    good = _good_results(store, plan)
    changes = _changes(good)

    def stands(seed: int) -> bool:
        made = good[seed][0].result.run_ns
        # A change happened at some moment between two runs. A seed that was itself replaced then has seen it.
        was_replaced = any(changed == seed for changed, _, _ in changes)
        return all(made > before if was_replaced else made >= after for _, before, after in changes)

    return {seed: results[0] for seed, results in good.items() if results and stands(seed)}


def has_changed_since(store: Store, plan: RowPlan, moment_ns: int) -> bool:
    """Whether a run that started at or after this moment got other figures for a seed than the run before."""
    return any(after >= moment_ns for _, _, after in _changes(_good_results(store, plan)))


def _good_results(store: Store, plan: RowPlan) -> dict[int, list[StoredResult]]:
    return {
        seed: [stored for stored in results if not stored.failed and stored.path.name not in plan.stale]
        for seed, results in store.history(plan).items()
    }


def _changes(good: dict[int, list[StoredResult]]) -> set[tuple[int, int, int]]:
    """Each time that a seed's figures changed: the seed, and the starts of the runs before and after."""
    return {
        (seed, older.result.run_ns, newer.result.run_ns)
        for seed, results in good.items()
        for newer, older in itertools.pairwise(results)
        if not have_same_figures(newer.result, older.result)
    }


def have_same_figures(first: Result, second: Result) -> bool:
    if first.status != "ok" or second.status != "ok":
        return first.status == second.status
    return same_figures(first.arrays["path.loss"], second.arrays["path.loss"], first.rounding)


def of_earlier_games(rows: list[Row]) -> dict[Row, str]:
    """The rows whose scenario has since been run as another game, each with how that differs."""
    by_time = sorted(rows, key=lambda row: row.plan.started_ns)
    latest = {row.plan.scenario: row for row in by_time}
    latest_played = {row.plan.scenario: row for row in by_time if row.knows_game}
    latest_version = {(row.plan.scenario, _kind(text)): text for row in by_time for text in row.plan.game_versions}

    def difference(row: Row) -> str | None:
        for later in (latest[row.plan.scenario], latest_played.get(row.plan.scenario, row)):
            if later.plan.started_ns > row.plan.started_ns and (found := game_difference(row, later)):
                return found
        versions = row.plan.game_versions
        is_edited = any(latest_version[row.plan.scenario, _kind(text)] not in versions for text in versions)
        return "its source was edited" if is_edited else None

    return {row: found for row in rows if (found := difference(row))}


def _kind(version: str) -> str:
    """A file and a live class have digests of different things, so each is compared with its own kind."""
    return version.partition(" ")[0]


def as_one_game(plans: list[RowPlan], warn: Callable[[str], None]) -> list[RowPlan]:
    """Rows from several folders, whose games answer alike. Each then stands for all those versions of the source."""
    versions = defaultdict(set)
    for plan in plans:
        versions[plan.scenario].update(plan.game_versions)
    for scenario, texts in versions.items():
        if len(texts) > len(set(map(_kind, texts))):
            warn(f"the source of {scenario} differs between the folders, so only the probes say that it is one game")
    return [replace(plan, game_versions=sorted(versions[plan.scenario])) for plan in plans]


def older_versions(rows: list[Row]) -> set[Row]:
    """The rows of a user's controller that has since been run with other code or files."""
    hers = [row for row in rows if not row.plan.built_in and not row.plan.was_evaluated]
    by_time = sorted(hers, key=lambda row: row.plan.started_ns)
    latest_of_class = {_class_name(row): row for row in by_time}
    latest_of_spec = {row.plan.controller_spec: row for row in by_time}

    def is_older(row: Row) -> bool:
        latest = latest_of_class[_class_name(row)]
        if latest.plan.started_ns == row.plan.started_ns:
            return False
        if latest.plan.sources["controller"] != row.plan.sources["controller"]:
            return True
        twin = latest_of_spec[row.plan.controller_spec].plan
        if twin.controller == row.plan.controller and twin.controller_options != row.plan.controller_options:
            return True  # as when a checkpoint was replaced
        return any(ours.dependencies.conflict_with(theirs.dependencies) for ours, theirs in _firsts(row, latest))

    return set(filter(is_older, hers))


def _class_name(row: Row) -> tuple[str, str]:
    """With its label, since two labels are a way to keep two versions."""
    return row.plan.controller.partition(":")[0], row.plan.controller_spec.partition(":")[0]


def _firsts(first: Row, second: Row) -> list[tuple[Result, Result]]:
    return list(zip(first.results[:1], second.results[:1], strict=False))
