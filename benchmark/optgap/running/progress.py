"""Progress on standard error: bars in a terminal, and a line for each job elsewhere."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from optgap.running.inside.messages import LEDGER_FOLDER, PROGRESS_FILE
from optgap.running.orders import Assignment, failure_of
from optgap.simulation.ledger import steps_taken
from optgap.storage.records import JobOutput
from optgap.storage.store import StoredResult
from optgap.wording import printable

_BAR_WIDTH = 24


class Progress:
    """Work is counted in expected seconds."""

    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._lock = threading.Lock()
        self._finished_jobs = 0
        self._finished_work = 0.0
        self._running_work: dict[int, float] = {}
        self._bars: Any = None
        self._bar_of: dict[object, Any] = {}

    def announce(self, pending: int, asked: int, notices: list[str]) -> None:
        self.say(f"{pending} of {asked} jobs to run" + (", the rest are cached" if pending < asked else ""))
        for notice in notices:
            self.say(notice)

    @contextmanager
    def following(self, assignments: list[Assignment]) -> Iterator[None]:
        self._jobs = len(assignments)
        self._work = sum(each.expected_seconds for each in assignments)
        self._started = time.monotonic()
        with self.showing_bars():
            if self._bars is not None:
                self._overall = self._bars.add_task(self._status(), total=self._work)
            yield

    @contextmanager
    def showing_bars(self) -> Iterator[None]:
        self._bar_of = {}
        if not self._quiet and sys.stderr.isatty():
            from rich import console, progress

            text = progress.TextColumn("{task.description}", markup=False)
            columns = (progress.BarColumn(_BAR_WIDTH), progress.TaskProgressColumn(), text)
            self._bars = progress.Progress(*columns, console=console.Console(stderr=True), transient=True)
        with nullcontext() if self._bars is None else self._bars:
            yield

    def watch_solving(self, scenario: str, scratch: Path) -> None:
        """The solver writes its file only once it has proved slow."""
        with suppress(OSError, ValueError), self._lock:
            share = float((scratch / PROGRESS_FILE).read_text())
            line = printable(f"Solving {scenario}")
            if scenario not in self._bar_of:
                self._bar_of[scenario] = None if self._bars is None else self._bars.add_task(line, total=1)
                if self._bars is None:
                    self.say(line)
            if self._bars is not None:
                self._bars.update(self._bar_of[scenario], completed=share)

    def watch(self, job: Assignment, scratch: Path) -> None:
        share = min(1, steps_taken(scratch / LEDGER_FOLDER) / max(1, job.rows[0].budget))
        with self._lock:
            self._running_work[id(job)] = share * job.expected_seconds
            if self._bars is not None:
                if id(job) not in self._bar_of:
                    self._bar_of[id(job)] = self._bars.add_task(printable(job.name), total=1)
                self._bars.update(self._bar_of[id(job)], completed=share)
                self._update_overall()

    def finish(self, job: Assignment, output: JobOutput, stored: list[StoredResult]) -> None:
        with self._lock:
            self._running_work.pop(id(job), None)
            self._finished_jobs += 1
            self._finished_work += job.expected_seconds
            if id(job) in self._bar_of:
                self._bars.remove_task(self._bar_of.pop(id(job)))
            if self._bars is not None:
                self._update_overall()
            if failure := failure_of(output, stored):
                self.say(f"[{self._status()}] {job.name} failed: {failure}")
            elif self._bars is None:
                self.say(f"[{self._status()}] {job.name}: {stored[0].result.status}")

    def _update_overall(self) -> None:
        self._bars.update(self._overall, completed=self._work_done(), description=self._status())

    def _work_done(self) -> float:
        return self._finished_work + sum(self._running_work.values())

    def _status(self) -> str:
        status = f"{self._finished_jobs}/{self._jobs} jobs"
        done = self._work_done()
        if not done or self._finished_jobs == self._jobs:
            return status
        left = (time.monotonic() - self._started) * (self._work - done) / done
        return f"{status}, about {timedelta(seconds=max(0, round(left)))} left"

    def say(self, line: str) -> None:
        if not self._quiet:
            print(printable(line), file=sys.stderr, flush=True)
