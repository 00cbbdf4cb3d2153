"""What `optgap list` prints."""

import inspect

from optgap.errors import resolve
from optgap.options import defaults, format_value, option_types, parse_spec
from optgap.registry import Registry
from optgap.suite import BUILT_IN, FOLDER


def _aligned(rows: list[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _summary(cls: type) -> str:
    return inspect.cleandoc(cls.__doc__ or "").partition("\n")[0]


def overview(registry: Registry) -> str:
    scenarios, controllers = registry.entries["scenario"].items(), registry.entries["controller"].items()
    suites = [(name, (FOLDER / f"{name}.toml").read_text("utf-8").partition("\n")[0][2:]) for name in BUILT_IN]
    return "\n".join(
        [
            "Scenarios",
            *_aligned([(name, _summary(entry.cls)) for name, entry in scenarios]),
            "\nControllers",
            *_aligned([(name, entry.cls.access, _summary(entry.cls)) for name, entry in controllers]),
            "\nSuites",
            *_aligned(list(suites)),
            "\n`optgap list NAME` shows the options of a scenario or controller.",
        ]
    )


def details(registry: Registry, name: str) -> str:
    entries = registry.entries["scenario"] | registry.entries["controller"]
    cls = entries[resolve("scenario or controller", parse_spec(name)[0], entries)].cls
    usual = defaults(cls)
    options: list[tuple[str, ...]] = [
        (option, format_value(usual[option]) if option in usual else "(required)") for option in option_types(cls)
    ]
    about = f"{cls.name}: {inspect.cleandoc(cls.__doc__ or '')}"
    return "\n".join([about, "\nOptions and their defaults" if options else "\nIt has no options.", *_aligned(options)])
