"""Carries out a plan: solves each game once, runs the jobs that have no result yet, and draws up the board."""

import queue
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from optgap.board import Board, draw_up
from optgap.errors import InputError
from optgap.job import Order, outcome_of, perform, solve
from optgap.plan import Job, Plan
from optgap.progress import Progress
from optgap.sources import digest_of
from optgap.store import Outcome, Store
from optgap.tables import require_writable, write_board
from optgap.worker import Reply, Worker


class Run:
    """The steps of a run, which the command line, Python and pytest all take.

    `scratch` holds the solved games. Under pytest-xdist several processes share it.
    """

    def __init__(self, plan: Plan, scratch: Path) -> None:
        self.plan, self.store, self.scratch = plan, Store(plan.out), scratch
        self._unsolved: dict[Path, Reply] = {}

    def is_pending(self, job: Job) -> bool:
        stored = self.store.latest(job.row, job.seed)
        return self.plan.force or stored is None or stored.result.status == "failed"

    def begin(self, pool: "Pool") -> list[Job]:
        """Refuse what bad input is left, before any job starts, and return the jobs to do."""
        require_writable(self.plan.out, self.plan.split)
        pending = [job for job in self.plan.jobs if self.is_pending(job)]
        for job in pending:
            _ = job.scenario.parcel, job.controller.parcel
        list(pool.map(self._solve, {self._solved(job): job for job in pending}.values()))
        try:
            self.store.record(self.plan.rows)
        except OSError as error:
            raise InputError(f"can't write to {str(self.plan.out)!r}: {error.strerror}") from None
        return pending

    def perform(self, worker: Worker, job: Job, **options: Any) -> Outcome:
        order = self.order(worker, job)
        return order if isinstance(order, Outcome) else perform(worker, order, self.plan.timeout, **options)

    def order(self, worker: Worker, job: Job) -> Order | Outcome:
        """The job as it is sent, or its failure if its game's code failed."""
        self._solve(worker, job)
        if failed := self._unsolved.get(self._solved(job)):
            return outcome_of(failed)
        return Order(job.row, job.seed, job.scenario.parcel, job.controller.parcel, self._solved(job))

    def board(self) -> Board:
        self.store.refresh()
        board = draw_up(self.store, self.plan.rows)
        write_board(board, self.plan.out)
        return board

    def _solved(self, job: Job) -> Path:
        return self.scratch / digest_of([f"{job.scenario.identity} {job.row.paths}".encode()])

    def _solve(self, worker: Worker, job: Job) -> None:
        destination = self._solved(job)
        if not destination.exists() and destination not in self._unsolved:
            reply = worker.call(solve, job.row, job.scenario.parcel, destination, timeout=self.plan.timeout)
            if reply.value:
                raise InputError(f"scenario {job.scenario.name}: {reply.value}")
            if reply.failure:
                self._unsolved[destination] = Reply(None, f"the scenario failed: {reply.failure}", reply.log)


class Pool:
    """Threads that each drive a worker process of their own. Leaving the pool kills the processes."""

    def __init__(self, size: int) -> None:
        self._stop, self._own = threading.Event(), threading.local()
        self._workers: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        self._threads = ThreadPoolExecutor(size, initializer=self._adopt_worker)

    def _adopt_worker(self) -> None:
        if hasattr(signal, "pthread_sigmask"):  # inherited, so that Ctrl-C spares a worker that is starting
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        self._own.worker = Worker(self._stop)
        self._workers.put(self._own.worker)

    def map(self, function: Callable[[Worker, Job], Any], jobs: Iterable[Job]) -> Iterator[Any]:
        """The function's answers, in the order in which they come."""
        futures = [self._threads.submit(lambda job: function(self._own.worker, job), job) for job in jobs]
        return (future.result() for future in as_completed(futures))

    def close(self) -> None:
        self._stop.set()
        self._threads.shutdown(cancel_futures=True)
        while not self._workers.empty():
            self._workers.get().close()


@contextmanager
def running(plan: Plan) -> Iterator[tuple[Run, Pool]]:
    with tempfile.TemporaryDirectory(prefix="optgap-") as scratch:
        pool = Pool(plan.workers)
        try:
            yield Run(plan, Path(scratch)), pool
        finally:
            pool.close()


def execute(plan: Plan, quiet: bool = False) -> Board:
    with running(plan) as (run, pool):
        pending = run.begin(pool)
        with Progress(pending, len(plan.jobs), quiet) as progress:

            def keep(job: Job, outcome: Outcome) -> None:
                run.store.save(job.row, job.seed, outcome)
                progress.finish(job, run.store.latest(job.row, job.seed))

            def work(worker: Worker, job: Job) -> None:
                keep(job, run.perform(worker, job, watch=lambda scratch: progress.watch(job, scratch)))

            if plan.scheduler and pending:
                from optgap.cluster import run_on_cluster

                orders = pool.map(lambda worker, job: (job, run.order(worker, job)), pending)
                run_on_cluster(plan.scheduler, list(orders), plan.timeout, keep)
            else:
                list(pool.map(work, pending))
    return run.board()
