"""Carries out a plan: runs the jobs that have no standing result, and draws up the board."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from optgap.boards.board import Board, draw_up
from optgap.boards.currency import as_one_game, folder_rows, identity, row_of_run
from optgap.errors import InputError
from optgap.merging.copying import copy_results
from optgap.planning.plan import Plan
from optgap.planning.request import Settings
from optgap.rendering.writing import board_file, require_writable, write_folder_board
from optgap.running.cluster import run_on_cluster
from optgap.running.inside.messages import Origin
from optgap.running.orders import Assignment, assign, preload_of
from optgap.running.pool import Pool
from optgap.running.progress import Progress
from optgap.running.reuse import resume_notice, review
from optgap.running.scratch import scratch_folder
from optgap.running.worker import Worker
from optgap.storage.records import JobOutput, Manifest, RowPlan
from optgap.storage.store import Store, StoredResult


class Run:
    """The steps of a run, which the command line, Python and pytest all take.

    `jobs` are this shard's, and `pending` what is left of them to do.
    """

    def __init__(self, plan: Plan, settings: Settings) -> None:
        require_writable(settings.out, plan.split)
        self.plan = plan
        self.settings = settings
        self.store = Store(settings.out)
        self._started_ns = self.store.next_start()
        self._shard = f"{settings.shard}/{settings.shards}"
        with self._writing():
            rivals = self._rivals()
        last_time = self.store.last_time([*rivals, *(planned.row for planned in plan.rows)], self._shard)
        interrupted_ns = last_time.unfinished_since_ns if last_time else None
        self._continues_from_ns = interrupted_ns if settings.resume else None
        self.review = review(plan.rows, self.store, settings, interrupted_ns)
        self._rows = [*rivals, *(replace(row, started_ns=self._started_ns) for row in self.review.rows)]

        self.jobs = plan.jobs()[settings.shard - 1 :: settings.shards]
        self.pending = []
        for job in self.jobs:
            if rows := tuple(each for each in job.rows if (each.row.key, job.seed) not in self.review.kept):
                self.pending.append(replace(job, rows=rows))
        self._redone = {(each.row.key, job.seed) for job in self.pending for each in job.rows}

    def _rivals(self) -> list[RowPlan]:
        """With --against: the other board's rows as they are now. A row of the user's own displaces its namesake."""
        if self.plan.rivals is None:
            return []
        planned = {identity(self.store, each.row) for each in self.plan.rows}
        present = folder_rows(self.store) if self.store.has_runs else []
        hers = {row.identity: row.plan for row in present if not row.plan.is_rival}
        rivals = [row for row in self.plan.rivals.rows if row.identity not in planned]
        copies = [
            replace(copy_results(row, self.store, with_files=False), is_rival=True)
            for row in rivals
            if row.identity not in hers
        ]
        copies = as_one_game([*copies, *(each.row for each in self.plan.rows)], self.plan.notices.append)[: len(copies)]
        return [*copies, *(hers[row.identity] for row in rivals if row.identity in hers)]

    def notices(self, resume_flag: str) -> list[str]:
        """What the user should know before the jobs start. `resume_flag` is as her interface spells it."""
        resumable = self.review.resumable
        finished = sum(all((each.row.key, job.seed) in resumable for each in job.rows) for job in self.pending)
        return [*self.plan.notices, *self.review.lines(), *([resume_notice(finished, resume_flag)] if finished else [])]

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"can't write to {str(self.settings.out)!r}: {error.strerror}") from None

    @contextmanager
    def begun(self, progress: Progress) -> Iterator[tuple[list[Assignment], Pool]]:
        """Solve the games, refusing what bad input is left, and note in the folder that the run has begun."""
        with scratch_folder() as scratch, Pool(self.settings.workers) as pool:
            with progress.showing_bars():
                assignments = self._assign(pool, scratch, progress)
            self._record(unfinished_since_ns=self._continues_from_ns or self._started_ns)
            if board_file(self.settings.out, self.plan.split, "json").exists():
                write_folder_board(self.store, self.plan.split)  # so that even a kill leaves no score of edited code
            yield assignments, pool

    def _assign(self, pool: Pool, scratch: Path, progress: Progress) -> list[Assignment]:
        pool.prepare(() if self.settings.scheduler else preload_of(job) for job in self.pending)
        origin = Origin(self._rows[-1].sources["core"], self._started_ns)
        return assign(self.pending, origin, pool, scratch, self.settings.timeout, progress.watch_solving)

    def _record(self, unfinished_since_ns: int | None) -> None:
        with self._writing():
            self.store.record(Manifest(self._started_ns, self._rows, unfinished_since_ns), self._shard)

    def finish(self) -> Board:
        self._record(unfinished_since_ns=None)
        return self.write_board()

    def write_board(self) -> Board:
        """Write the board of the whole folder, and return that of the rows which were asked for."""
        self.store.refresh()
        board = draw_up([row_of_run(self.store, plan, self._redone) for plan in self._rows])
        write_folder_board(self.store, self.plan.split, board)
        return board


def keep(store: Store, assignment: Assignment, output: JobOutput) -> list[StoredResult]:
    rows_and_results = zip(assignment.rows, output.results, strict=True)
    return [store.save(row, assignment.seed, result, output.log, output.files) for row, result in rows_and_results]


def execute(run: Run, resume_flag: str, quiet: bool = False) -> Board:
    progress = Progress(quiet)
    announce = partial(progress.announce, len(run.pending), len(run.jobs), run.notices(resume_flag))
    if not run.pending:
        announce()
        return run.finish()
    with run.begun(progress) as (assignments, pool):
        announce()  # only now, so that an ill-posed game is refused in one line
        try:
            with progress.following(assignments):
                _carry_out(run, assignments, pool, progress)
        except BaseException:
            with suppress(OSError, InputError):
                run.write_board()
                if run.review.resumable:
                    progress.say(f"{resume_flag} also keeps the jobs of earlier runs, so omit it if your data changed")
            raise
    return run.finish()


def _carry_out(run: Run, assignments: list[Assignment], pool: Pool, progress: Progress) -> None:
    timeout = run.settings.timeout

    def finished(assignment: Assignment, output: JobOutput) -> None:
        progress.finish(assignment, output, keep(run.store, assignment, output))

    def work(worker: Worker, assignment: Assignment) -> None:
        finished(assignment, assignment.carry_out(worker, timeout=timeout, watch=partial(progress.watch, assignment)))

    if run.settings.scheduler:
        run_on_cluster(run.settings.scheduler, assignments, timeout, finished)
    else:
        pool.map(work, assignments)
