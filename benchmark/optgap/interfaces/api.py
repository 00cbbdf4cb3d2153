"""The commands, as functions for Python programs and notebooks."""

import sys
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from optgap.contracts.specs import typed_path
from optgap.errors import InputError
from optgap.interfaces import commands
from optgap.interfaces.restoring import Restorer
from optgap.interfaces.results import Results
from optgap.planning.plan import Plan
from optgap.planning.request import DEFAULT_OUT, Request, checked_settings
from optgap.planning.suite import as_list
from optgap.rendering.report.writing import write_report
from optgap.running.runner import Run, execute
from optgap.simulation.ledger import require_outside_job
from optgap.storage.published import published_folder, result_folder


def run(
    suite: str | Path | None = None,
    *,
    scenarios: Sequence[Any] = (),
    controllers: Sequence[Any] = (),
    plugins: Sequence[str | Path] = (),
    seeds: int | None = None,
    budget: float | Sequence[float] | None = None,
    paths: int | None = None,
    split: str | None = None,
    train_on: Any = None,
    against: str | Path | None = None,
    out: str | Path = DEFAULT_OUT,
    force: bool = False,
    resume: bool = False,
    jobs: int | None = None,
    timeout: float | None = None,
    shard: str | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
) -> Results:
    """Do what `optgap run` does, and return its rows. A job that fails raises nothing: its row says why.

    Args:
        suite: "quick", "paper", "full" or a TOML file. What is not given below comes from it.
        scenarios: specs, classes, instances, or dicts like a suite file's entries.
        controllers: the same.
        plugins: files to load.
        seeds: how many to run of each seeded controller.
        budget: the training transitions for each seed. A list gives a row for each.
        paths: how many to score on.
        split: "test", or "tune" for choosing between options.
        train_on: a scenario to fit on, once for each seed, whichever scenario is scored. A list gives a row for each.
        against: "paper", "full" or a result folder, to rank among its rows at its protocol.
        out: the result folder.
        force: run the jobs that are cached too.
        resume: keep the finished jobs of your own code, whose data you vouch for.
        jobs: how many worker processes; by default one for each core.
        timeout: the seconds after which a job fails.
        shard: "I/N", to run only the I-th of N shares of the jobs.
        scheduler: the address of a Dask scheduler to run the jobs on.
        quiet: print no progress.

    Raises:
        InputError: for bad input, before any job starts.
    """
    require_outside_job("optgap.run")
    settings = checked_settings(out, force, resume, jobs, timeout, shard, scheduler)
    budgets, fitted_on, rivals = ([] if given is None else as_list(given) for given in (budget, train_on, against))
    lists = (as_list(scenarios), as_list(controllers), as_list(plugins))
    plan = Plan(Request(suite, *lists, seeds, budgets, paths, split, fitted_on, rivals))
    for problem in plan.registry.broken:
        warnings.warn(problem, stacklevel=2)
    running = Run(plan, settings)
    try:
        board = execute(running, "resume=True", quiet)
    except KeyboardInterrupt:
        print("Interrupted. Finished jobs are kept. To continue, repeat the call with resume=True", file=sys.stderr)
        raise
    restorer = Restorer(planned={each.row.key: (each.fitted_on, each.controller) for each in plan.rows})
    return Results(
        board, settings.out, restorer, [(row.scenario, row.controller) for row in running.review.reused_rows]
    )


def load(directory: str | Path = DEFAULT_OUT, *, split: str | None = None, plugins: Sequence[Any] = ()) -> Results:
    """Read a result folder. Nothing in it is run.

    Args:
        directory: the folder, or "paper" or "full" for a published board if there is no folder of that name.
        split: "test" or "tune"; by default the test split, if the folder has it.
        plugins: the files or classes of what is not installed, for restoring its policies.
    """
    folder = _folder(directory)
    return Results(commands.board_from(commands.folder_source(folder), split), folder, Restorer(as_list(plugins)))


def compare(
    results: Results | str | Path,
    controllers: Sequence[str] = (),
    *,
    scenarios: Sequence[str] = (),
    baseline: Results | str | Path | None = None,
    margin: float | None = None,
    by: str = "payoff",
    split: str | None = None,
) -> pd.DataFrame:
    """Do what `optgap compare` does.

    Args:
        results: a result folder, or `Results`.
        controllers: two names; with none, each track's best is compared with the rest. NAME@1e6 picks a budget.
        scenarios: compare on these alone.
        baseline: compare row by row with this folder or these `Results`, for any number of `controllers`.
        margin: with a baseline, the loss of payoff that a row may have. The column `passed` says which stay within it.
        by: "payoff"; or "sd" or "cvar", to compare `realised_sd` or `realised_cvar` in its place.
        split: "test" or "tune".

    Returns:
        A line for each pair: the `difference` in payoff of `first` less `second`, its 95% interval from `low` to
        `high`, the `verdict`, `advice` on what would decide it, and `notes`.
    """
    before = None if baseline is None else _source(baseline)
    found = commands.comparison(_source(results), as_list(controllers), as_list(scenarios), before, margin, split, by)
    usual = ["scenario", "first", "second", "difference", "low", "high", "verdict", "advice", "notes"]
    return pd.DataFrame(found.records, columns=list(dict.fromkeys([*usual, *found.records[0]])))


def merge(
    *results: Results | str | Path | Sequence[Results | str | Path],
    out: str | Path | None = None,
    figures_only: bool = False,
) -> Results:
    """Do what `optgap merge` does, and return the rows ranked together.

    Args:
        *results: result folders or `Results`, or a list of them.
        out: the folder to merge them into. Without it nothing is written.
        figures_only: leave weights and logs behind.
    """
    given = [each for item in results for each in as_list(item)]
    folder = None if out is None else typed_path(out).absolute()
    rows = commands.merged(
        [_source(each) for each in given], folder, not figures_only, partial(warnings.warn, stacklevel=4)
    )
    restorer = Restorer.joined([each.restorer for each in given if isinstance(each, Results)])
    return Results(commands.board_from(("the merge", rows), None), folder, restorer)


def report(
    results: Results | str | Path,
    *,
    scenarios: Sequence[str] = (),
    controllers: Sequence[str] = (),
    split: str | None = None,
    out: str | Path | None = None,
) -> Path:
    """Do what `optgap report` does, and return the page's path.

    Args:
        results: a result folder, or `Results`.
        scenarios: report on these alone.
        controllers: the same. NAME@1e6 picks a budget.
        split: "test" or "tune".
        out: the folder to write to; by default the results' own, or for a published board a new one of its name.
    """
    folder = out or (results.directory if isinstance(results, Results) else results)
    if folder is None:
        raise InputError("these results have no folder; say where to write the report with out=")
    if out is None and Path(folder).parent == published_folder():
        folder = Path(folder).name
    board = commands.board_from(_source(results), split)
    page, *_ = write_report(board, as_list(scenarios), as_list(controllers), typed_path(folder).absolute())
    return page


def _folder(directory: Any) -> Path:
    folder = typed_path(directory)
    return result_folder(folder).absolute()


def _source(results: Results | str | Path) -> commands.Source:
    if isinstance(results, Results):
        return repr(str(results.directory or "results in memory")), [*results.board.rows, *results.board.left_out]
    return commands.folder_source(_folder(results))
