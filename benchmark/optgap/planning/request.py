"""What a run is asked for, as the command line, Python or pytest gives it, and how it is to be run."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Ge, Le

from optgap import limits
from optgap.contracts.conversion import convert
from optgap.contracts.options import Positive
from optgap.contracts.specs import typed_path
from optgap.errors import InputError
from optgap.privacy import scrubbed

DEFAULT_OUT = "optgap-results"
_LONGEST_COMMAND = 2_000


@dataclass(frozen=True)
class Request:
    """Which rows to make. None, or an empty list, leaves the suite's own."""

    suite: str | Path | None = None
    scenarios: Sequence[Any] = ()
    controllers: Sequence[Any] = ()
    plugins: Sequence[str | Path] = ()
    seeds: int | str | None = None
    budget: Sequence[Any] = ()
    paths: int | str | None = None
    split: str | None = None
    train_on: Sequence[Any] = ()
    against: Sequence[str | Path] = ()

    def settings(self) -> dict[str, Any]:
        """Those that were given, named as in a suite file."""
        lists = {name: getattr(self, name) for name in ("scenarios", "controllers", "budget", "train_on")}
        singles = {name: getattr(self, name) for name in ("seeds", "paths")}
        return {name: given for name, given in lists.items() if given} | {
            name: given for name, given in singles.items() if given is not None
        }

    def command(self) -> str:
        """The command line that asks for the same, if there is one."""
        flags = [
            *(("--plugin", _from_here(plugin)) for plugin in self.plugins),
            *(("-s", scenario) for scenario in self.scenarios),
            *(("-c", controller) for controller in self.controllers),
            *(("--budget", budget) for budget in self.budget),
            *((f"--{name}", getattr(self, name)) for name in ("seeds", "paths", "split")),
            *(("--against", _from_here(board)) for board in self.against),
            *(("--train-on", scenario) for scenario in self.train_on),
        ]
        words: list[Any] = ["optgap", "run"] if self.suite is None else ["optgap", "run", _from_here(self.suite)]
        words += [word for flag in flags if flag[1] is not None for word in flag]
        if not all(isinstance(word, str | Path | int | float) for word in words):
            return ""
        command = shlex.join(map(str, words))
        return command if len(command) <= _LONGEST_COMMAND else ""


def _from_here(path: str | Path) -> str:
    """A path as it can be shared: from the working folder if it lies there, and with ~ for the home folder."""
    whole = typed_path(path).absolute()
    is_here = Path(path).is_absolute() and whole.is_relative_to(Path.cwd())
    return scrubbed(str(whole.relative_to(Path.cwd()) if is_here else path))


@dataclass(frozen=True)
class Settings:
    """How to run them. None of this changes a figure. `workers` is None for as many as there are cores."""

    out: Path
    force: bool
    resume: bool
    workers: int | None
    timeout: float | None
    shard: int
    shards: int
    scheduler: str | None


def checked_settings(
    out: str | Path | None = None,
    force: bool = False,
    resume: bool = False,
    jobs: int | str | None = None,
    timeout: float | str | None = None,
    shard: str | None = None,
    scheduler: str | None = None,
) -> Settings:
    parts = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", "1/1" if shard is None else str(shard))
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise InputError(f"shard can't be {shard!r}: write I/N, with I from 1 to N")
    return Settings(
        out=typed_path(out or DEFAULT_OUT).absolute(),
        force=bool(force),
        resume=bool(resume),
        workers=None if jobs is None else convert(jobs, Annotated[int, Ge(1), Le(limits.WORKERS)], "jobs (-j)"),
        timeout=None if timeout is None else convert(timeout, Positive, "timeout"),
        shard=int(parts[1]),
        shards=int(parts[2]),
        scheduler=scheduler,
    )
