"""A run's jobs as pytest items, one each, in place of normal collection."""

import pickle
import shlex
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from optgap.boards.board import Board
from optgap.boards.currency import standing_results
from optgap.errors import InputError
from optgap.planning.plan import Plan
from optgap.planning.request import Request, Settings, checked_settings
from optgap.rendering.terminal import terminal
from optgap.running.orders import Assignment, failure_of
from optgap.running.progress import Progress
from optgap.running.runner import Run, keep
from optgap.running.worker import Worker
from optgap.storage.store import Store
from optgap.wording import printable

_BAD_INPUT = 2
_RESUME = "--optgap-resume"


@dataclass(frozen=True)
class Case:
    """A job as a test. Without assignments it is cached, and `skip_reason` is there if it was n/a."""

    name: str
    assignments: list[Assignment]
    skip_reason: str | None


class JobItem(pytest.Item):
    def __init__(self, *, case: Case, jobs: JobsAsTests, **node: Any) -> None:
        super().__init__(**node)
        self.case = case
        self.jobs = jobs

    def runtest(self) -> None:
        skip_reason = self.case.skip_reason
        failure = None
        try:
            for assignment in self.case.assignments:
                output = assignment.carry_out(self.jobs.worker, timeout=self.jobs.settings.timeout)
                failure = failure_of(output, keep(self.jobs.store, assignment, output)) or failure
                skip_reason = output.results[-1].reason
        except OSError as error:
            raise pytest.fail.Exception(f"can't save the result: {error}", pytrace=False) from None
        if failure:
            pytest.fail(printable(failure), pytrace=False)
        if skip_reason:
            pytest.skip(printable(skip_reason))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class JobsAsTests:
    """The controlling process plans the run and writes the board. Under xdist the others only carry out its jobs."""

    def __init__(self, config: pytest.Config) -> None:
        self._run: Run | None = None
        self._board: Board | None = None
        self._notices: list[str] = []
        self._lines: list[str] = []
        cleanup = ExitStack()
        config.add_cleanup(cleanup.close)
        self.worker = cleanup.enter_context(Worker())
        option = config.option
        try:
            self.settings: Settings = checked_settings(
                option.optgap_out,
                option.optgap_force,
                option.optgap_resume,
                timeout=option.optgap_timeout,
                shard=option.optgap_shard,
            )
            if hasattr(config, "workerinput"):
                self._cases = pickle.loads(config.workerinput["optgap_cases"])
            else:
                self._cases = self._begin(option, cleanup)
            self.store = Store(self.settings.out)
        except InputError as error:
            pytest.exit(printable(str(error)), returncode=_BAD_INPUT)
        except OSError as error:
            pytest.exit(printable(str(error)), returncode=pytest.ExitCode.TESTS_FAILED)

    def _begin(self, option: Any, cleanup: ExitStack) -> list[Case]:
        request = Request(
            suite=option.optgap or None,
            scenarios=option.optgap_scenario,
            controllers=option.optgap_controller,
            plugins=option.optgap_plugin,
            **{
                name: getattr(option, f"optgap_{name}")
                for name in ("seeds", "budget", "paths", "split", "train_on", "against")
            },
        )
        run = Run(Plan(request), self.settings)
        self._notices += [f"warning: {problem}" for problem in run.plan.registry.broken]
        self._notices += run.notices(_RESUME)
        assignments: list[Assignment] = []
        if not option.collectonly:
            assignments, pool = cleanup.enter_context(run.begun(Progress(quiet=False)))
            pool.close()
            self._run = run
        return _cases(run, assignments)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["optgap_cases"] = pickle.dumps(self._cases)

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        if not isinstance(collector, pytest.Session):
            return None
        items: list[pytest.Item | pytest.Collector] = [
            JobItem.from_parent(collector, name=case.name, nodeid=f"optgap::{case.name}", case=case, jobs=self)
            for case in self._cases
        ]
        return pytest.CollectReport(collector.nodeid, "passed", None, items)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if reporter := session.config.pluginmanager.get_plugin("terminalreporter"):
            for line in self._notices:
                reporter.line(printable(line))

    def pytest_collection(self, session: pytest.Session) -> None:
        session.config.args[:] = []  # or pytest would look for the jobs among the files that it was given

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.worker.close()
        if self._run is None:
            return
        is_to_be_resumed = session.exitstatus == pytest.ExitCode.INTERRUPTED
        if is_to_be_resumed:
            words = [word for word in session.config.invocation_params.args if word != _RESUME]
            self._lines.append(
                f"Finished jobs are kept. To continue: {shlex.join(['pytest', *map(str, words), _RESUME])}"
            )
        try:
            self._board = self._run.write_board() if is_to_be_resumed else self._run.finish()
        except (InputError, OSError) as error:
            self._lines.append(f"warning: can't write the board: {error}")
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for line in self._lines:
            terminalreporter.line(printable(line))
        if self._board:
            terminalreporter.section("optgap leaderboard")
            terminalreporter.line(terminal(self._board))
            terminalreporter.line(f"Wrote the board to {self.settings.out}")


def _cases(run: Run, assignments: list[Assignment]) -> list[Case]:
    by_row = {(assignment.rows[0].key, assignment.seed): assignment for assignment in assignments}
    plans = {row.key: row for row in run.review.rows}
    counts = Counter(job.name for job in run.jobs)
    cases = []
    for job in run.jobs:
        row = plans[job.rows[0].row.key]
        name = f"{row.train_on or row.scenario}/{row.controller}/seed{job.seed}"
        if counts[job.name] > 1:
            name += f"/budget{row.budget}/paths{row.paths}"
        own = [by_row[key] for each in job.rows if (key := (each.row.key, job.seed)) in by_row]
        cached = None if own else standing_results(run.store, row).get(job.seed)
        cases.append(Case(printable(name), own, cached.result.reason if cached else None))
    return cases
