"""Progress on standard error: bars in a terminal, and a line for each job elsewhere."""

import sys
import threading
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from optgap.errors import printable
from optgap.plan import Job
from optgap.store import Stored


class Progress:
    def __init__(self, pending: list[Job], asked: int, quiet: bool) -> None:
        self._count, self._finished, self._quiet = len(pending), 0, quiet
        self._work, self._done = sum(job.expected_seconds for job in pending), 0.0
        self._running: dict[str, tuple[Any, float]] = {}
        self._started, self._lock = time.monotonic(), threading.Lock()
        self._bars: Any = None
        self._say(f"{len(pending)} of {asked} jobs to run" + (", the rest are cached" if len(pending) < asked else ""))
        if pending and not quiet and sys.stderr.isatty():
            from rich import console, progress

            text = progress.TextColumn("{task.description}", markup=False)
            columns = progress.BarColumn(24), progress.TaskProgressColumn(), text
            self._bars = progress.Progress(*columns, console=console.Console(stderr=True), transient=True)
            self._overall = self._bars.add_task(self._status(), total=self._work)

    def __enter__(self) -> Self:
        if self._bars is not None:
            self._bars.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bars is not None:
            self._bars.stop()

    def watch(self, job: Job, scratch: Path) -> None:
        share = 0.0
        with suppress(OSError, ValueError):  # not written yet, or being written
            share = min(1, int((scratch / "progress").read_text()) / max(1, job.row.budget))
        with self._lock:
            bar, work = self._running.get(job.name, (None, 0.0))
            if self._bars is not None:
                bar = self._bars.add_task(printable(job.name), total=job.expected_seconds) if bar is None else bar
                self._bars.update(bar, completed=work)
                self._bars.update(self._overall, completed=self._work_done(), description=self._status())
            self._running[job.name] = bar, max(work, share * job.expected_seconds)

    def finish(self, job: Job, stored: Stored | None) -> None:
        with self._lock:
            bar, _ = self._running.pop(job.name, (None, 0.0))
            self._finished, self._done = self._finished + 1, self._done + job.expected_seconds
            if bar is not None:
                self._bars.remove_task(bar)
            if self._bars is not None:
                self._bars.update(self._overall, completed=self._work_done(), description=self._status())
            if stored and stored.result.status == "failed":
                self._say(f"[{self._status()}] {job.name} failed: {stored.result.reason} (log: {stored.log})")
            elif stored and self._bars is None:
                self._say(f"[{self._status()}] {job.name}: {stored.result.status}")

    def _work_done(self) -> float:
        return self._done + sum(work for _, work in self._running.values())

    def _status(self) -> str:
        status, done = f"{self._finished}/{self._count} jobs", self._work_done()
        if not done or self._finished == self._count:
            return status
        left = (time.monotonic() - self._started) * (self._work - done) / done
        return f"{status}, about {timedelta(seconds=max(0, round(left)))} left"

    def _say(self, line: str) -> None:
        if not self._quiet:
            print(printable(line), file=sys.stderr, flush=True)
