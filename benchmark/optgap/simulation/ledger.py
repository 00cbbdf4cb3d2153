"""The harness's own account of a fit: the steps taken, the validation spent, and what was logged.

It lives in a folder, so that every copy of an environment charges the same account, in whichever process it is.
Each process counts in a row of its own of one shared table, which therefore needs no lock.
"""

import json
import mmap
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from optgap import limits
from optgap.errors import AccessError, BudgetError

JOB_VARIABLE = "OPTGAP_LEDGER"
"""Leads a job's code and its children to a file that names the job's ledger. A fork server keeps the variables that it
started with, so where one job has several fits it is the file that changes."""

TRAINING, VALIDATION_ENV, VALIDATE, ROUNDS = range(4)
_COLUMNS = 4
_ROWS = 1024  # a row is reused only after this many more processes have started
_LEAST_OVERRUN = 16_384
_LEAST_VALIDATION_EPISODES = 10
_LEAST_VALIDATED_EPISODES = 25
_CHECK_EVERY = 1024  # steps, at most, between looks at the other processes' rows

_open_ledgers: weakref.WeakValueDictionary[Path, Ledger] = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class Terms:
    """What a fit is given."""

    access: str
    seed: int
    budget: int


class Ledger:
    """Use `open_ledger`, `temporary_ledger` or `job_ledger` to get one."""

    def __init__(self, folder: Path, terms: Terms) -> None:
        self.folder = folder
        self.terms = terms
        self._allowed = terms.budget + max(terms.budget // 100, _LEAST_OVERRUN)
        with (folder / "counts").open("r+b") as file:
            memory = mmap.mmap(file.fileno(), 0)
        self._cells = memoryview(memory).cast("q")
        self._table = np.frombuffer(memory, np.int64).reshape(_ROWS, _COLUMNS)
        self.leave_row()

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.folder, self.terms)

    def leave_row(self) -> None:
        """Take a new row at the next charge, as a forked process must."""
        self._row_start: int | None = None
        self._unchecked = 0

    def ticket(self, queue: str) -> int:
        """0 for the first caller with this name, in any process, then 1, and so on."""
        with (self.folder / f"ticket-{queue}").open("ab", buffering=0) as file:
            file.write(b".")
            return file.tell() - 1

    def add(self, column: int, count: int) -> None:
        if self._row_start is None:
            self._row_start = self.ticket("row") % _ROWS * _COLUMNS
        self._cells[self._row_start + column] += count

    def total(self, column: int) -> int:
        return int(self._table[:, column].sum())

    def charge(self, steps: int) -> None:
        """Count training steps."""
        self.add(TRAINING, steps)
        self._unchecked -= steps
        if self._unchecked < 0:
            self.require_budget()

    def require_budget(self) -> None:
        used = self.total(TRAINING)
        self._unchecked = min(_CHECK_EVERY, self._allowed - used)
        if used > self._allowed:
            raise BudgetError(
                f"took {used:,} training steps on a budget of {self.terms.budget:,}; stop when task.remaining is 0"
            )

    def require_validation(self, episode_steps: int) -> None:
        if self.total(ROUNDS) > limits.VALIDATION_ROUNDS:
            raise BudgetError(
                f"task.validate allows {limits.VALIDATION_ROUNDS} rounds; validate less often, "
                f"such as once in each task.budget // {limits.VALIDATION_ROUNDS // 2} steps"
            )
        allowed = max(limits.VALIDATION_BUDGETS * self.terms.budget, _LEAST_VALIDATED_EPISODES * episode_steps)
        if self.total(VALIDATE) > allowed:
            raise BudgetError(
                f"task.validate allows {allowed:,} steps on a budget of {self.terms.budget:,}, and a round takes an "
                f"episode of {episode_steps:,} at least; validate less often, or raise the budget"
            )
        allowed = max(self.terms.budget // 4, _LEAST_VALIDATION_EPISODES * episode_steps)
        if self.total(VALIDATION_ENV) > allowed:
            raise BudgetError(
                f"task.validation_env allows {allowed:,} steps (a quarter of the budget, or ten episodes); "
                "evaluate less often or on fewer episodes, or use task.validate"
            )

    def note(self, kind: str, **facts: Any) -> None:
        """Keep a note, with the training steps used so far."""
        line = json.dumps({"kind": kind, "transitions": self.total(TRAINING), **facts}) + "\n"
        with (self.folder / "notes").open("ab", buffering=0) as file:
            file.write(line.encode())

    def note_reach(self, reach: list[float]) -> None:
        """Say that a scaled environment with this reach was trained on."""
        if reach not in self.reaches():
            self.note("reach", value=reach)

    def reaches(self) -> list[list[float]]:
        return [note["value"] for note in self.notes("reach")]

    def notes(self, kind: str) -> Iterator[dict[str, Any]]:
        notes = map(json.loads, (self.folder / "notes").read_bytes().splitlines())
        return (note for note in notes if note["kind"] == kind)


def open_ledger(folder: Path, terms: Terms) -> Ledger:
    """The ledger in this folder, which is made if it is not there yet."""
    if not (folder / "terms").exists():
        folder.mkdir(exist_ok=True)
        (folder / "counts").write_bytes(bytes(_ROWS * _COLUMNS * 8))
        (folder / "notes").touch()
        (folder / "terms").write_text(json.dumps(asdict(terms)))
    ledger = _open_ledgers.get(folder) or Ledger(folder, terms)
    _open_ledgers[folder] = ledger
    return ledger


def temporary_ledger(terms: Terms) -> Ledger:
    """A ledger outside any job. Its folder goes when it does."""
    ledger = open_ledger(Path(tempfile.mkdtemp(prefix="optgap-")), terms)
    weakref.finalize(ledger, _remove, ledger.folder, os.getpid())
    return ledger


def start_job_ledger(folder: Path, terms: Terms) -> Ledger:
    """Open the ledger that all steps in this process and its children count toward from now on."""
    ledger = open_ledger(folder, terms)
    Path(os.environ.setdefault(JOB_VARIABLE, str(folder / "current"))).write_bytes(bytes(folder))
    return ledger


def job_ledger() -> Ledger | None:
    """The ledger of the job that this process belongs to, if any."""
    if pointer := os.environ.get(JOB_VARIABLE):
        folder = Path(os.fsdecode(Path(pointer).read_bytes()))
        return open_ledger(folder, Terms(**json.loads((folder / "terms").read_text())))
    return None


def require_outside_job(what: str) -> None:
    if JOB_VARIABLE in os.environ:
        raise AccessError(f"{what} can't be called inside a job, where its paths would go uncounted; use task.validate")


def steps_taken(folder: Path) -> int:
    """The training steps so far, for an onlooker. It is 0 until the ledger exists."""
    try:
        return int(np.fromfile(folder / "counts", np.int64)[TRAINING::_COLUMNS].sum())
    except OSError:
        return 0


def _reopen(folder: Path, terms: Terms) -> Ledger:
    """A pickle may outlive its job. Its steps then count toward the job that loads it, if any."""
    own = open_ledger(folder, terms) if (folder / "terms").exists() else None
    return job_ledger() or own or temporary_ledger(terms)


def _remove(folder: Path, maker: int) -> None:
    if os.getpid() == maker:
        shutil.rmtree(folder, ignore_errors=True)


def _after_fork() -> None:
    for ledger in _open_ledgers.values():
        ledger.leave_row()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
