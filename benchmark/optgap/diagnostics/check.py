"""`optgap check`: finds what to try, runs each trial in a worker, and prints the findings."""

from collections.abc import Callable
from pathlib import Path

from optgap.contracts.specs import parse_spec
from optgap.installation import OPTGAP, package_digest
from optgap.loading.component import Component
from optgap.loading.registry import KINDS, Registry
from optgap.loading.selection import Item, Selector
from optgap.planning.suite import FOLDER, read_suite
from optgap.running.inside.messages import Origin
from optgap.running.worker import Worker
from optgap.wording import printable, resolve

_TRY_SCENARIO = "optgap.diagnostics.trials.scenario:try_scenario"
_TRY_CONTROLLER = "optgap.diagnostics.trials.controller:try_controller"


def check_plugin(
    target: str, scenarios: list[str], plugins: list[Path], timeout: float, say: Callable[[str], None]
) -> bool:
    """Whether all is well with a plugin file's classes, or with one named class."""
    is_file = Path(target).is_file() or parse_spec(target)[0].casefold().endswith(".py")
    registry = Registry([*plugins, Path(target)] if is_file else plugins)
    selector = Selector(registry)
    specs = _in_file(registry, Path(target)) if is_file else _by_name(registry, target)
    games = selector.select("scenario", [Item(spec) for spec in scenarios])
    # A scenario that -s names too is checked with the options given there.
    with_options = [game for game in games if game.cls.name in specs["scenario"]]
    specs["scenario"] = [spec for spec in specs["scenario"] if spec not in {game.cls.name for game in with_options}]
    chosen = {kind: selector.select(kind, [Item(spec) for spec in specs[kind]]) for kind in KINDS}
    chosen["scenario"] += with_options
    if not games:
        usual = read_suite(FOLDER / "check.toml").blocks[0].scenarios
        games = chosen["scenario"] + selector.select("scenario", list(usual))
    origin = Origin(package_digest(OPTGAP))

    def passes(component: Component, trial: str, *others: object) -> bool:
        reply = worker.call(trial, origin, component.parcel, *others, timeout=timeout)
        where, findings = reply.value or ("", [("it runs", reply.failure)])
        say(printable(component.name + where))
        for claim, problem in findings:
            say(printable(f"  FAIL  {claim}: {problem}" if problem else f"  ok    {claim}"))
        return not any(problem for _, problem in findings)

    with Worker() as worker:
        passed = [passes(scenario, _TRY_SCENARIO) for scenario in chosen["scenario"]]
        parcels = {game.name: game.parcel for game in games}
        passed += [passes(controller, _TRY_CONTROLLER, parcels) for controller in chosen["controller"]]
    say("All checks passed." if all(passed) else "Change what is marked FAIL, and check again.")
    return all(passed)


def _in_file(registry: Registry, file: Path) -> dict[str, list[str]]:
    return {
        kind: [name for name, entry in entries.items() if Path(entry.plugin.origin) == file]
        for kind, entries in registry.entries.items()
    }


def _by_name(registry: Registry, spec: str) -> dict[str, list[str]]:
    names = [name for entries in registry.entries.values() for name in entries]
    name = resolve("scenario or controller", parse_spec(spec)[0], names)
    return {kind: [spec] if name in entries else [] for kind, entries in registry.entries.items()}
