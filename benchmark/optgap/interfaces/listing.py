"""What `optgap list` prints."""

from collections.abc import Sequence

from optgap.contracts.options import defaults, description, meanings
from optgap.contracts.specs import format_value, parse_spec
from optgap.loading.registry import Registry
from optgap.planning.suite import BUILT_IN, FOLDER
from optgap.wording import resolve


def overview(registry: Registry) -> str:
    scenarios = [(name, _summary(entry.cls)) for name, entry in registry.entries["scenario"].items()]
    controllers = [
        (name, entry.cls.access, _summary(entry.cls)) for name, entry in registry.entries["controller"].items()
    ]
    suites = [(name, _first_comment(name)) for name in BUILT_IN]
    lines = [
        "Scenarios",
        *_aligned(scenarios),
        "",
        "Controllers",
        *_aligned(controllers),
        "",
        "Suites",
        *_aligned(suites),
    ]
    return "\n".join([*lines, "", "`optgap list NAME` shows the options of a scenario or controller."])


def details(registry: Registry, name: str) -> str:
    entries = registry.entries["scenario"] | registry.entries["controller"]
    cls = entries[resolve("scenario or controller", parse_spec(name)[0], entries)].cls
    usual = defaults(cls)
    options = [
        (option, format_value(usual[option]) if option in usual else "(required)", meaning)
        for option, meaning in meanings(cls).items()
    ]
    heading = "Options, their defaults and their meanings" if options else "It has no options."
    return "\n".join([f"{cls.name}: {description(cls)}", "", heading, *_aligned(options)])


def _summary(cls: type) -> str:
    return description(cls).partition("\n")[0]


def _first_comment(suite: str) -> str:
    return (FOLDER / f"{suite}.toml").read_text("utf-8").partition("\n")[0].removeprefix("# ")


def _aligned(rows: Sequence[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
