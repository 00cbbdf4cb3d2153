"""Suites: TOML files that say which pairs to run, and under what protocol."""

import itertools
import math
import re
import tomllib
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from annotated_types import Ge, Le

from optgap import limits
from optgap.choices import Wanted
from optgap.errors import InputError, resolve, unknown
from optgap.options import convert, format_value, typed_path

BUILT_IN = ("quick", "paper", "full")
FOLDER = Path(__file__).parent / "suites"

Split = Literal["test", "tune"]
PROTOCOL: dict[str, Any] = {
    "seeds": Annotated[int, Ge(1), Le(limits.SEEDS)],
    "budget": Annotated[int, Ge(0), Le(limits.BUDGET)],
    "paths": Annotated[int, Ge(1), Le(limits.PATHS)],
}
_DEFAULT_PROTOCOL = {"seeds": 5, "budget": 4_000_000, "paths": 2_000}


@dataclass(frozen=True)
class Block:
    """Every scenario with every controller."""

    scenarios: list[Wanted]
    controllers: list[Wanted]
    protocol: dict[str, int]


@dataclass(frozen=True)
class Suite:
    blocks: list[Block]
    plugins: list[Path] = field(default_factory=list)
    split: str = "test"


def find_suite(name: str) -> Path:
    folded = name.strip().casefold()
    if folded in BUILT_IN:
        return FOLDER / f"{folded}.toml"
    if folded.endswith(".py"):
        raise InputError(f"{name!r} is no suite; load a plugin with --plugin {name}")
    if Path(name).is_file():
        return Path(name)
    if folded.endswith(".toml"):
        raise InputError(f"suite file {name!r} does not exist")
    raise unknown("suite", name, BUILT_IN)


def read_suite(path: Path) -> Suite:
    try:
        if path.stat().st_size > limits.SUITE_BYTES:
            raise InputError(f"it is larger than {limits.SUITE_BYTES:,} bytes")
        text = path.read_text(encoding="utf-8-sig")
        return _suite(tomllib.loads(text), path.parent)
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text; save it as UTF-8"
    except tomllib.TOMLDecodeError as error:
        problem = f"it is not valid TOML: {error}"
        if pasted := re.search("[\u00a0\u201c\u201d]", text):  # as a web page or a word processor leaves them
            problem += f"; replace each {unicodedata.name(pasted[0]).lower()} with a plain one"
    except RecursionError:
        problem = "it is nested too deeply"
    except (InputError, OSError) as error:
        problem = str(error)
    raise InputError(f"suite file {str(path)!r}: {problem}")


def _suite(document: dict[str, Any], folder: Path) -> Suite:
    block_keys = ["scenarios", "controllers", *PROTOCOL]
    top = _table(document, [*block_keys, "plugins", "split", "blocks"], "the file")
    tables = [top | _table(block, block_keys, "a block") for block in _items(top.get("blocks", []))]
    if not tables or ("scenarios" in top and "controllers" in top):
        tables.insert(0, top)
    blocks = [
        Block(
            [wanted for item in _items(table.get("scenarios", [])) for wanted in wanted_by(item, folder)],
            [wanted for item in _items(table.get("controllers", [])) for wanted in wanted_by(item, folder)],
            _DEFAULT_PROTOCOL | {key: convert(table[key], PROTOCOL[key], key) for key in PROTOCOL if key in table},
        )
        for table in tables
    ]
    plugins = [folder / typed_path(convert(file, Path, "a plugin")) for file in _items(top.get("plugins", []))]
    return Suite(blocks, plugins, convert(top.get("split", "test"), Split, "split"))


def wanted_by(item: Any, folder: Path) -> list[Wanted]:
    """What one item of a list stands for: itself, or for a table, each point of its grid."""
    if not isinstance(item, dict):
        return [Wanted(item, folder=folder)]
    table = _table(item, ["name", "label", "options", "grid"], "an entry")
    if "name" not in table:
        raise InputError('an entry needs a name, as in { name = "ppo-ffnn", label = "PPO" }')
    options, grid = (convert(table.get(key, {}), dict[str, Any], key) for key in ("options", "grid"))
    axes = {option: _items(values) for option, values in sorted(grid.items())}
    if not 1 <= (points := math.prod(map(len, axes.values()))) <= limits.GRID_POINTS:
        raise InputError(f"a grid has {points:,} points; it may have from 1 to {limits.GRID_POINTS:,}")
    if twice := options.keys() & axes.keys():
        raise InputError(f"option {min(twice)!r} is both in options and in grid")
    label = unicodedata.normalize("NFC", convert(table.get("label", ""), str, "label"))
    wanted = []
    for values in itertools.product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        suffix = ",".join(f"{option}={format_value(value)}" for option, value in point.items())
        name = f"{label}:{suffix}" if label and suffix else label
        wanted.append(Wanted(table["name"], options | point, name, folder))
    return wanted


def _table(given: Any, keys: list[str], where: str) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise InputError(f"{where} must be a table, not {given!r}")
    table = {resolve("key", key, keys, f" in {where}"): value for key, value in given.items()}
    if len(table) < len(given):
        raise InputError(f"a key is given twice in {where}, in different letter case")
    return table


def _items(given: Any) -> list[Any]:
    given = given.tolist() if hasattr(given, "tolist") else given
    return list(given) if isinstance(given, list | tuple | range) else [given]
