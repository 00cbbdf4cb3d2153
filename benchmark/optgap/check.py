"""`optgap check`: finds what to try, runs each trial in a worker, and prints the findings."""

from collections.abc import Callable
from pathlib import Path

from optgap.choices import Choice, Wanted, choose
from optgap.errors import printable, resolve
from optgap.options import Positive, convert, parse_spec
from optgap.registry import KINDS, Registry
from optgap.sources import core_digest
from optgap.suite import FOLDER, read_suite
from optgap.worker import Worker


def check_plugin(
    target: str, scenarios: list[str], plugins: list[Path], timeout: str, say: Callable[[str], None]
) -> bool:
    """Whether all is well with a plugin file's classes, or with one named class."""
    from optgap.trials import try_controller, try_scenario

    seconds, is_file = convert(timeout, Positive, "timeout"), parse_spec(target)[0].casefold().endswith(".py")
    is_file |= Path(target).is_file()
    registry = Registry([*plugins, Path(target)] if is_file else plugins)
    if is_file:
        wanted = {k: [n for n, e in registry.entries[k].items() if Path(e.origin) == Path(target)] for k in KINDS}
    else:
        name = resolve("scenario or controller", parse_spec(target)[0], [n for k in KINDS for n in registry.entries[k]])
        wanted = {kind: [target] * (name in registry.entries[kind]) for kind in KINDS}
    chosen = {kind: choose(registry, kind, [Wanted(spec) for spec in wanted[kind]]) for kind in KINDS}
    games = choose(registry, "scenario", [Wanted(spec) for spec in scenarios])
    usual = read_suite(FOLDER / "check.toml").blocks[0].scenarios
    games = games or chosen["scenario"] + choose(registry, "scenario", usual)

    def trial(choice: Choice, function: Callable, *others: object) -> bool:
        reply = worker.call(function, core_digest(), choice.parcel, *others, timeout=seconds)
        where, findings = reply.value or ("", [("it runs", reply.failure)])
        say(printable(choice.name + where))
        for claim, problem in findings:
            say(printable(f"  FAIL  {claim}: {problem}" if problem else f"  ok    {claim}"))
        return not any(problem for _, problem in findings)

    with Worker() as worker:
        passed = [trial(choice, try_scenario) for choice in chosen["scenario"]]
        for choice in chosen["controller"]:
            passed.append(trial(choice, try_controller, {game.name: game.parcel for game in games}))
    say("All checks passed." if all(passed) else "Change what is marked FAIL, and check again.")
    return all(passed)
