"""The functions that Python programs and notebooks call."""

import tempfile
import warnings
import weakref
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from optgap.board import read_board
from optgap.choices import CONTENTS, Choice, Wanted, choose
from optgap.errors import InputError, resolve
from optgap.options import parse_spec, typed_path
from optgap.plan import DEFAULT_OUT, Plan, Request
from optgap.plugins import TRACKS
from optgap.records import RowPlan
from optgap.registry import Registry
from optgap.results import Results
from optgap.runner import execute
from optgap.store import Store

if TYPE_CHECKING:
    from optgap.task import Task


def run(
    suite: str | Path | None = None,
    *,
    scenarios: Sequence[Any] = (),
    controllers: Sequence[Any] = (),
    plugins: Sequence[str | Path] = (),
    seeds: int | None = None,
    budget: int | float | None = None,
    paths: int | None = None,
    split: str | None = None,
    out: str | Path = DEFAULT_OUT,
    force: bool = False,
    jobs: int | None = None,
    timeout: float | None = None,
    shard: str | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
) -> Results:
    """Do what `optgap run` does, and return the results.

    A scenario or controller is a spec, a class, an instance, or a dict like an entry of a suite file.
    Bad input raises `optgap.InputError`. A job that fails raises nothing: its row says why.
    """
    lists = _listed(scenarios), _listed(controllers), _listed(plugins)
    plan = Plan(Request(suite, *lists, seeds, budget, paths, split, out, force, jobs, timeout, shard, scheduler))
    for problem in plan.registry.broken:
        warnings.warn(problem, stacklevel=2)
    return Results(execute(plan, quiet), plan.out, lambda row: plan.choices[row.key])


def load(directory: str | Path = DEFAULT_OUT, *, split: str | None = None, plugins: Sequence[Any] = ()) -> Results:
    """Read a result folder. Nothing in it is run.

    To restore the policies of what is not installed, give its plugin files or its classes as `plugins`.
    """
    classes = {plugin.name: plugin for plugin in _listed(plugins) if not isinstance(plugin, str | Path)}
    files = [typed_path(plugin) for plugin in _listed(plugins) if isinstance(plugin, str | Path)]

    def again(registry: Registry, kind: str, spec: str, stored: dict[str, str], source: str) -> Choice:
        name, options = parse_spec(spec)
        if name not in classes and name not in registry.entries[kind]:
            raise InputError(f"{name} is not installed; give its file or its class as optgap.load(..., plugins=[...])")
        what = classes.get(name, name)
        (today,) = choose(registry, kind, [Wanted(what, options)])
        # A default may have changed since, so the stored value counts.
        changed = {option: text for option, text in stored.items() if today.options.get(option, text) != text}
        if any(CONTENTS in text for text in changed.values()):
            raise InputError(f"a file among the options of {spec} has changed since it was scored")
        if name not in classes and today.source != source:
            warnings.warn(
                f"the source of {name} has changed since it was scored, and it may act otherwise", stacklevel=4
            )
        return choose(registry, kind, [Wanted(what, options | changed)])[0]

    def find(row: RowPlan) -> tuple[Choice, Choice]:
        registry = Registry(files)
        return (
            again(registry, "scenario", row.scenario_spec, row.scenario_options, row.sources.get("scenario", "")),
            again(
                registry, "controller", row.controller_spec, row.controller_options, row.sources.get("controller", "")
            ),
        )

    folder = typed_path(directory).absolute()
    return Results(read_board(Store(folder), split), folder, find)


def make_task(scenario: Any, *, access: str = "transitions", seed: int = 0, budget: int = 4_000_000) -> "Task":
    """The task that a controller would be handed, for trying `fit` by hand or under a debugger."""
    from optgap.task import Task

    (choice,) = choose(Registry(), "scenario", [Wanted(scenario)])
    directory = tempfile.TemporaryDirectory(prefix="optgap-")
    task = Task(choice.instance().game, resolve("access", access, TRACKS), seed, int(budget), Path(directory.name))
    weakref.finalize(task, directory.cleanup)
    return task


def _listed(items: Any) -> list[Any]:
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str | dict) else [items]
