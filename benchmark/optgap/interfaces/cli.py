"""The command line. Each command imports what it needs, so that `list` and `--help` answer at once."""

import os
import shlex
import signal
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from optgap.errors import InputError
from optgap.wording import printable

_FAILED = 1
_BAD_INPUT = 2
_INTERRUPTED = 130
_SINGLE_FLAGS = ("--seeds", "--paths", "--split", "--out", "--shard", "--baseline", "--margin")

app = typer.Typer(
    help="Score controllers on solved trading games: how far from optimal, and really better than another?",
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _option(value: str, meaning: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=value, help=meaning, show_default=False)


Text = str | None
Texts = list[str] | None
Scenarios = Annotated[Texts, _option("SPEC", "name, name:option=value, or a glob.", "-s", "--scenario")]
Controllers = Annotated[Texts, _option("SPEC", "As for a scenario.", "-c", "--controller")]
Plugins = Annotated[list[Path] | None, _option("FILE", "A plugin file to load.", "--plugin")]
Split = Annotated[Text, _option("test|tune", "The paths that are scored on.", "--split")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A result folder, or paper or full.")]


@app.command("list")
def list_command(
    name: Annotated[Text, typer.Argument(metavar="[NAME]", help="Show this one's options.")] = None,
    plugin: Plugins = None,
) -> None:
    """List the scenarios, controllers and suites, or the options of one."""
    from optgap.interfaces import listing
    from optgap.loading.registry import Registry

    registry = Registry(plugin or [])
    _warn(registry.broken)
    print(listing.overview(registry) if name is None else listing.details(registry, name))


@app.command()
def run(
    suite: Annotated[Text, typer.Argument(metavar="[SUITE]", help="quick, paper, full or FILE.toml.")] = None,
    scenario: Scenarios = None,
    controller: Controllers = None,
    plugin: Plugins = None,
    seeds: Annotated[Text, _option("N", "Seeds for each seeded controller.")] = None,
    budget: Annotated[Texts, _option("N", "Training transitions for each seed; repeat it for a row each.")] = None,
    paths: Annotated[Text, _option("N", "Paths to score on.")] = None,
    split: Split = None,
    train_on: Annotated[
        Texts, _option("SPEC", "Fit on this one, and score on the run's; repeat for a row each.")
    ] = None,
    against: Annotated[Texts, _option("paper|full|DIR", "Rank among that board's rows, at its protocol.")] = None,
    out: Annotated[Path | None, _option("DIR", "The result folder; optgap-results by default.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Run the jobs that are cached too.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Keep the finished jobs of your own code.")] = False,
    jobs: Annotated[Text, _option("N", "Worker processes; one for each core by default.", "-j", "--jobs")] = None,
    timeout: Annotated[Text, _option("SECONDS", "Fail a job that takes longer.")] = None,
    shard: Annotated[Text, _option("I/N", "Run only the I-th of N shares of the jobs.")] = None,
    scheduler: Annotated[Text, _option("ADDRESS", "Run the jobs on a Dask cluster.")] = None,
) -> None:
    """Fit and score every controller on every scenario, and print the leaderboard."""
    from optgap.planning.plan import Plan
    from optgap.planning.request import DEFAULT_OUT, Request, checked_settings
    from optgap.rendering.story import story
    from optgap.rendering.terminal import terminal
    from optgap.rendering.writing import stem
    from optgap.running.runner import Run, execute

    settings = checked_settings(out, force, resume, jobs, timeout, shard, scheduler)
    chosen = (scenario or [], controller or [], plugin or [])
    plan = Plan(Request(suite, *chosen, seeds, budget or [], paths, split, train_on or [], against or []))
    _warn(plan.registry.broken)
    board = execute(Run(plan, settings), "--resume")
    print(terminal(board))
    print(f"Wrote {settings.out / stem('leaderboard', board.split)}.json, .md and .csv")
    if plan.rows[0].row.suite == "quick" and (summary := story(board, str(out or DEFAULT_OUT))):
        print(f"\n{summary}")
    raise typer.Exit(_FAILED if board.failed else 0)


@app.command()
def check(
    target: Annotated[str, typer.Argument(metavar="FILE.py|NAME", help="A plugin file, a controller or a scenario.")],
    scenario: Scenarios = None,
    plugin: Plugins = None,
    timeout: Annotated[str, _option("SECONDS", "For each class; 120 by default.")] = "120",
) -> None:
    """Try a plugin in seconds, and say what to change."""
    from optgap.contracts.conversion import convert
    from optgap.contracts.options import Positive
    from optgap.diagnostics.check import check_plugin

    passed = check_plugin(target, scenario or [], plugin or [], convert(timeout, Positive, "timeout"), print)
    raise typer.Exit(0 if passed else _FAILED)


@app.command()
def compare(
    directory: Folder,
    controller: Annotated[Texts, _option("NAME", "Give two. NAME@1e6 picks a budget.", "-c", "--controller")] = None,
    scenario: Annotated[Texts, _option("NAME", "Only these.", "-s", "--scenario")] = None,
    baseline: Annotated[Path | None, _option("DIR", "Compare row by row with this folder.")] = None,
    margin: Annotated[Text, _option("X", "Exit 1 if a payoff may have fallen by more.")] = None,
    by: Annotated[str, _option("payoff|sd|cvar", "Compare the payoff, or a risk of the realised one.")] = "payoff",
    split: Split = None,
) -> None:
    """Say whether one controller really beats another, or one board another."""
    from optgap.interfaces.commands import comparison, folder_source

    before = folder_source(baseline) if baseline else None
    found = comparison(folder_source(directory), controller or [], scenario or [], before, margin, split, by)
    print(found)
    raise typer.Exit(0 if found.passed else _FAILED)


@app.command()
def report(
    directory: Folder,
    scenario: Annotated[Texts, _option("NAME", "Only these.", "-s", "--scenario")] = None,
    controller: Annotated[Texts, _option("NAME", "Only these. NAME@1e6 picks a budget.", "-c", "--controller")] = None,
    split: Split = None,
    out: Annotated[Path | None, _option("DIR", "Where to write; the result folder by default.")] = None,
) -> None:
    """Write an interactive page, LaTeX tables and PDF figures."""
    from optgap.interfaces.commands import board_from, folder_source
    from optgap.rendering.report.writing import write_report

    board = board_from(folder_source(directory), split)
    with warnings.catch_warnings(record=True) as caught:
        for path in write_report(board, scenario or [], controller or [], out or directory):
            print(f"Wrote {path}", flush=True)
    _warn([str(warning.message) for warning in caught])


@app.command()
def merge(
    directories: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Result folders.")],
    out: Annotated[Path, _option("DIR", "The folder to merge them into.")],
    figures_only: Annotated[bool, typer.Option("--figures-only", help="Leave weights and logs out.")] = False,
) -> None:
    """Join result folders, such as shards, and print the joint leaderboard."""
    from optgap.interfaces.commands import board_from, folder_source, merged
    from optgap.rendering.terminal import terminal

    rows = merged(
        [folder_source(folder) for folder in directories], out, not figures_only, lambda problem: _warn([problem])
    )
    for split in sorted({row.plan.split for row in rows}):
        print(terminal(board_from((str(out), rows), split)))
    print(f"Wrote {out}")


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # starting its threads is a third of NumPy's import
    for ending in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(ending) is not signal.SIG_IGN:  # as under nohup
            signal.signal(ending, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    _warn([f"{flag} is given more than once, and only the last counts" for flag in _repeated_flags(sys.argv[1:])])
    try:
        status = app(sys.argv[1:] or ["--help"], "optgap", standalone_mode=False)
    except InputError as error:
        status = _fail(str(error), _BAD_INPUT)
    except typer.TyperException as error:
        status = _fail(error.format_message(), _BAD_INPUT)
    except OSError as error:
        status = _fail(f"{error.strerror}: {error.filename!r}.{_how_to_continue(sys.argv[1:])}", _FAILED)
    except KeyboardInterrupt, typer.Abort:
        status = _INTERRUPTED
    if status == _INTERRUPTED:
        with suppress(OSError):  # after a hang-up there may be no terminal
            print(f"Interrupted.{_how_to_continue(sys.argv[1:])}", file=sys.stderr)
    sys.exit(int(status or 0))


def _how_to_continue(words: list[str]) -> str:
    if words[:1] != ["run"]:
        return ""
    command = shlex.join(["optgap", *(word for word in words if word != "--resume"), "--resume"])
    return f" Finished jobs are kept. To continue: {command}"


def _repeated_flags(words: list[str]) -> list[str]:
    flags = [word.partition("=")[0] for word in words]
    return [flag for flag in _SINGLE_FLAGS if flags.count(flag) > 1]


def _warn(problems: list[str]) -> None:
    for problem in problems:
        print(f"warning: {printable(problem)}", file=sys.stderr)


def _fail(message: str, status: int) -> int:
    print("error:", printable(message), file=sys.stderr)
    return status
