"""A run's jobs as pytest items, one each, in place of normal collection."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from optgap import tables
from optgap.board import Board
from optgap.errors import InputError, printable
from optgap.plan import Job, Plan, Request
from optgap.pytest_plugin import REPEATED, SINGLE
from optgap.runner import Run, running
from optgap.worker import Worker


class JobItem(pytest.Item):
    def __init__(self, *, job: Job, jobs: "JobsAsTests", **node: Any) -> None:
        super().__init__(**node)
        self.job, self.jobs = job, jobs

    def runtest(self) -> None:
        run, job = self.jobs.run, self.job
        if run.is_pending(job):
            outcome = run.perform(self.jobs.worker, job)
            try:
                run.store.save(job.row, job.seed, outcome)
            except OSError as error:
                pytest.fail(f"can't save the result: {error}", pytrace=False)
        stored = run.store.latest(job.row, job.seed)
        assert stored is not None
        if stored.result.status == "failed":
            pytest.fail(printable(f"{stored.result.reason} (log: {stored.log})"), pytrace=False)
        if stored.result.status == "n/a":
            pytest.skip(printable(str(stored.result.reason)))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class JobsAsTests:
    """The controlling process checks the input and writes the board; under xdist it runs no job itself."""

    def __init__(self, config: pytest.Config) -> None:
        options = {name: config.getoption(f"optgap_{name}") for name in (*SINGLE, "force")}
        options |= {f"{name}s": config.getoption(f"optgap_{name}") for name in REPEATED}
        self._controls = not hasattr(config, "workerinput") and not config.option.collectonly
        self._board: Board | None = None
        self._problems: list[str] = []
        cleanup = ExitStack()
        config.add_cleanup(cleanup.close)
        self.worker = cleanup.enter_context(Worker())
        try:
            plan = Plan(Request(config.option.optgap or None, **options))
            self._problems += plan.registry.broken
            if self._controls:
                self.run, pool = cleanup.enter_context(running(plan))
                self.run.begin(pool)
                pool.close()
            else:
                self.run = Run(plan, Path(getattr(config, "workerinput", {}).get("optgap_scratch", "")))
        except InputError as error:
            pytest.exit(printable(str(error)), returncode=2)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["optgap_scratch"] = str(self.run.scratch)

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        if not isinstance(collector, pytest.Session):
            return None
        names = [f"{job.row.scenario}/{job.row.controller}/seed{job.seed}" for job in self.run.plan.jobs]
        items: list[pytest.Item | pytest.Collector] = [
            JobItem.from_parent(collector, name=name, nodeid=f"optgap::{name}", job=job, jobs=self)
            for name, job in zip(map(printable, names), self.run.plan.jobs, strict=True)
        ]
        return pytest.CollectReport(collector.nodeid, "passed", None, items)

    def pytest_collection(self, session: pytest.Session) -> None:
        session.config.args[:] = []  # or pytest would look for the jobs among the files that it was given

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.worker.close()
        if self._controls and session.exitstatus != pytest.ExitCode.INTERRUPTED:
            try:
                self._board = self.run.board()
            except (InputError, OSError) as error:
                self._problems.append(f"can't write the board: {error}")
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for problem in self._problems:
            terminalreporter.line(f"warning: {problem}")
        if self._board:
            terminalreporter.section("optgap leaderboard")
            terminalreporter.line(tables.terminal(self._board.records))
            terminalreporter.line(f"Wrote the board to {self.run.plan.out}")
