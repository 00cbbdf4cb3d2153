"""Solves each game of a run once, and turns the run's jobs into what workers are sent."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from optgap.errors import InputError
from optgap.hashing import digest
from optgap.loading.component import Component
from optgap.planning.plan import Job, PlannedRow
from optgap.running.inside.messages import RUN_JOB, SOLVE, GameOrder, JobOrder, Origin, Outline
from optgap.running.pool import Pool
from optgap.running.worker import WARM_TORCH, Reply, Worker
from optgap.simulation.ledger import Terms
from optgap.storage.records import JobOutput, Result, RowPlan
from optgap.storage.store import StoredResult


@dataclass(frozen=True)
class Assignment:
    """A job with no live object left in it, so that another process can carry it out.

    `order` is the output already if a game of its failed to build.
    """

    name: str
    rows: list[RowPlan]
    seed: int
    expected_seconds: float
    preload: tuple[str, ...]
    order: JobOrder | JobOutput

    def carry_out(self, worker: Worker, **options: Any) -> JobOutput:
        """The options are `Worker.call`'s. A failure is an output like any other."""
        if isinstance(self.order, JobOutput):
            return self.order
        reply = worker.call(RUN_JOB, self.order, preload=self.preload, **options)
        if reply.failure:
            return failed_output(reply, len(self.rows), self.order.origin)
        return JobOutput([replace(each, has_files=bool(reply.files)) for each in reply.value], reply.log, reply.files)


def failed_output(reply: Reply, rows: int, origin: Origin) -> JobOutput:
    reason = str(reply.failure).encode(errors="backslashreplace").decode()
    result = Result("failed", reason, run_ns=origin.started_ns)
    return JobOutput([result] * rows, reply.log + f"\nFailed: {reason}\n".encode())


def failure_of(output: JobOutput, stored: list[StoredResult]) -> str | None:
    """Why a job failed, for the user alone: with the names that the stored reason leaves out."""
    pairs = zip(output.results, stored, strict=True)
    return next((f"{result.reason} (log: {kept.log})" for result, kept in pairs if kept.failed), None)


def preload_of(job: Job) -> tuple[str, ...]:
    controller = job.rows[0].controller
    if controller.is_built_in:
        return tuple(controller.cls.training_modules)
    return (WARM_TORCH,) if "torch" in sys.modules and controller.cls.seeded else ()


def assign(
    jobs: list[Job],
    origin: Origin,
    pool: Pool,
    scratch: Path,
    timeout: float | None,
    watch: Callable[[str, Path], None],
) -> list[Assignment]:
    """Refuses an ill-posed game, and one that doesn't match the game that is trained on.

    `watch` is given a scenario's name and its worker's folder while it is being solved.
    """
    games = {}
    for planned in (planned for job in jobs for planned in job.rows):
        for scenario in (planned.scenario, planned.fitted_on):
            games[_solved_file(scenario, planned, scratch)] = (scenario, planned.row)

    def solve_one(worker: Worker, file: Path) -> tuple[Path, Reply]:
        scenario, row = games[file]
        reply = worker.call(
            SOLVE,
            origin,
            scenario.parcel,
            row.split,
            row.paths,
            file,
            timeout=timeout,
            watch=partial(watch, scenario.name),
        )
        if reply.value and reply.value.refusal:
            raise InputError(f"scenario {scenario.name}: {reply.value.refusal}")
        return file, reply

    replies = dict(pool.map(solve_one, games))
    return [assignment for job in jobs for assignment in _assignments(job, origin, replies, scratch)]


def _assignments(job: Job, origin: Origin, replies: dict[Path, Reply], scratch: Path) -> list[Assignment]:
    """One, and another for each row whose game failed to build."""

    def assignment(rows: list[PlannedRow], order: JobOrder | JobOutput) -> Assignment:
        plans = [each.row for each in rows]
        return Assignment(job.name, plans, job.seed, job.expected_seconds, preload_of(job), order)

    first = job.rows[0]
    fitted_on = GameOrder(first.fitted_on.parcel, _solved_file(first.fitted_on, first, scratch))
    assignments = []
    sound = []
    scored_on = []
    for planned in job.rows:
        target = GameOrder(planned.scenario.parcel, _solved_file(planned.scenario, planned, scratch))
        fitted_reply = replies[fitted_on.solved]
        target_reply = replies[target.solved]
        if broken := next((reply for reply in (fitted_reply, target_reply) if reply.failure), None):
            reply = replace(broken, failure=f"the scenario failed: {broken.failure}")
            assignments.append(assignment([planned], failed_output(reply, 1, origin)))
        else:
            _require_match(planned, fitted_reply.value, target_reply.value)
            sound.append(planned)
            scored_on.append(target)
    if sound:
        terms = Terms(first.row.access, job.seed, first.row.budget)
        folder = next(iter(first.folders), str(Path.cwd()))
        assignments.append(
            assignment(sound, JobOrder(origin, terms, first.controller.parcel, fitted_on, scored_on, folder))
        )
    return assignments


def _require_match(planned: PlannedRow, fitted_on: Outline, scored_on: Outline) -> None:
    problem = f"can't train on {planned.fitted_on.name} and score on {planned.scenario.name}"
    if fitted_on.fields != scored_on.fields:
        raise InputError(
            f"{problem}: their fields differ ({', '.join(fitted_on.fields[:8])}; and {', '.join(scored_on.fields[:8])})"
        )
    if fitted_on.actions != scored_on.actions:
        raise InputError(f"{problem}: one has {fitted_on.actions} and the other {scored_on.actions}")


def _solved_file(scenario: Component, planned: PlannedRow, scratch: Path) -> Path:
    return scratch / digest([scenario.identity, str(planned.row.paths)])
