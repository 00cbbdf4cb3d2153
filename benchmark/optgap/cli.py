"""The command line. Each command imports what it needs, so that `list` and `--help` answer at once."""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from optgap.errors import InputError, printable

app = typer.Typer(
    help="Score controllers on solved trading games: how far from optimal, and really better than another?",
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _option(*flags: str, meta: str, help: str) -> typer.models.OptionInfo:
    return typer.Option(*flags, metavar=meta, help=help, show_default=False)


Scenarios = Annotated[
    list[str] | None, _option("-s", "--scenario", meta="SPEC", help="name, name:option=value, or a glob.")
]
Controllers = Annotated[list[str] | None, _option("-c", "--controller", meta="SPEC", help="As for a scenario.")]
Plugins = Annotated[list[Path] | None, _option("--plugin", meta="FILE", help="A plugin file to load.")]
SplitName = Annotated[str | None, _option("--split", meta="test|tune", help="The paths that are scored on.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A result folder.")]


def _warn(problems: list[str]) -> None:
    for problem in problems:
        print(f"warning: {printable(problem)}", file=sys.stderr)


@app.command("list")
def list_command(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Show this one's options.")] = None,
    plugin: Plugins = None,
) -> None:
    """List the scenarios, controllers and suites, or the options of one."""
    from optgap import listing
    from optgap.registry import Registry

    registry = Registry(plugin or [])
    _warn(registry.broken)
    print(listing.overview(registry) if name is None else listing.details(registry, name))


@app.command()
def run(
    suite: Annotated[str | None, typer.Argument(metavar="[SUITE]", help="quick, paper, full or FILE.toml.")] = None,
    scenario: Scenarios = None,
    controller: Controllers = None,
    plugin: Plugins = None,
    seeds: Annotated[str | None, _option(meta="N", help="Seeds for each seeded controller.")] = None,
    budget: Annotated[str | None, _option(meta="N", help="Training transitions for each seed.")] = None,
    paths: Annotated[str | None, _option(meta="N", help="Paths to score on.")] = None,
    split: SplitName = None,
    out: Annotated[Path | None, _option(meta="DIR", help="The result folder; optgap-results by default.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Run the jobs that are cached too.")] = False,
    jobs: Annotated[
        str | None, _option("-j", "--jobs", meta="N", help="Worker processes; all cores by default.")
    ] = None,
    timeout: Annotated[str | None, _option(meta="SECONDS", help="Fail a job that takes longer.")] = None,
    shard: Annotated[str | None, _option(meta="I/N", help="Run only the I-th of N shares of the jobs.")] = None,
    scheduler: Annotated[str | None, _option(meta="ADDRESS", help="Run the jobs on a Dask cluster.")] = None,
) -> None:
    """Fit and score every controller on every scenario, and print the leaderboard."""
    from optgap import tables
    from optgap.plan import Plan, Request
    from optgap.runner import execute

    lists = scenario or [], controller or [], plugin or []
    plan = Plan(Request(suite, *lists, seeds, budget, paths, split, out, force, jobs, timeout, shard, scheduler))
    _warn(plan.registry.broken)
    board = execute(plan)
    print(tables.terminal(board.records))
    print(f"Wrote {plan.out / tables.stem('leaderboard', board.split)}.json, .md and .csv")
    raise typer.Exit(board.failed)


@app.command()
def check(
    target: Annotated[str, typer.Argument(metavar="FILE.py|NAME", help="A plugin file, a controller or a scenario.")],
    scenario: Scenarios = None,
    plugin: Plugins = None,
    timeout: Annotated[str, _option(meta="SECONDS", help="For each class; 120 by default.")] = "120",
) -> None:
    """Try a plugin in seconds, and say what to change."""
    from optgap.check import check_plugin

    raise typer.Exit(not check_plugin(target, scenario or [], plugin or [], timeout, print))


@app.command()
def compare(
    directory: Folder,
    controller: Annotated[list[str] | None, _option("-c", "--controller", meta="NAME", help="Give two.")] = None,
    scenario: Annotated[list[str] | None, _option("-s", "--scenario", meta="NAME", help="Only these.")] = None,
    baseline: Annotated[Path | None, _option(meta="DIR", help="Compare row by row with this folder.")] = None,
    margin: Annotated[str | None, _option(meta="X", help="Exit 1 if a payoff may have fallen by more.")] = None,
    split: SplitName = None,
) -> None:
    """Say whether one controller really beats another, or one board another."""
    from optgap.board import read_board
    from optgap.compare import compare_boards, compare_controllers, on_scenarios
    from optgap.options import NonNegative, convert
    from optgap.store import Store

    if margin is not None and baseline is None:
        raise InputError("--margin needs --baseline")
    board = read_board(Store(directory), split)
    if baseline is None:
        comparison = compare_controllers(on_scenarios(board, scenario or []), controller or [])
    else:
        tolerated = convert(margin, NonNegative | None, "margin")
        boards = [on_scenarios(each, scenario or []) for each in (board, read_board(Store(baseline), split))]
        comparison = compare_boards(boards[0], boards[1], controller or [], tolerated)
    print(comparison)
    raise typer.Exit(not comparison.passed)


@app.command()
def report(
    directory: Folder,
    split: SplitName = None,
    out: Annotated[Path | None, _option(meta="DIR", help="Where to write; the result folder by default.")] = None,
) -> None:
    """Write an HTML page, a LaTeX table and PDF figures for a whole folder."""
    from optgap.board import read_board
    from optgap.report import write_report
    from optgap.store import Store

    for path in write_report(read_board(Store(directory), split), out or directory):
        print(f"Wrote {path}")


@app.command()
def merge(
    directories: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Result folders.")],
    out: Annotated[Path, _option(meta="DIR", help="The folder to merge them into.")],
    figures_only: Annotated[bool, typer.Option("--figures-only", help="Leave weights and logs out.")] = False,
) -> None:
    """Join result folders, such as shards, and print the joint leaderboard."""
    from optgap import tables
    from optgap.merge import merge

    for board in merge(directories, out, with_files=not figures_only):
        print(tables.terminal(board.records))
    print(f"Wrote {out}")


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # starting its threads is a third of NumPy's import
    os.environ["PYTHONSAFEPATH"] = "1"  # or a random.py in this folder would break the workers' own imports
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = app(sys.argv[1:] or ["--help"], "optgap", standalone_mode=False)
    except InputError as error:
        status = _fail(str(error), 2)
    except typer.TyperException as error:
        status = _fail(error.format_message(), 2)
    except OSError as error:
        status = _fail(f"{error.strerror}: {error.filename!r}. Finished jobs are kept; mend it and run again", 1)
    except (KeyboardInterrupt, typer.Abort):
        status = 130
    if status == 130:
        print("Interrupted. Finished jobs are kept, and the same command resumes.", file=sys.stderr)
    sys.exit(int(status or 0))


def _fail(message: str, status: int) -> int:
    print("error:", printable(message), file=sys.stderr)
    return status
