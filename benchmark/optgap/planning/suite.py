"""Suites: TOML files that say which pairs to run, and under what protocol."""

import itertools
import math
import re
import tomllib
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from annotated_types import Ge, Le

from optgap import limits
from optgap.contracts.conversion import convert
from optgap.contracts.specs import format_value, typed_path
from optgap.errors import InputError
from optgap.loading.selection import Item
from optgap.wording import resolve, unknown

BUILT_IN = ("quick", "paper", "full")
FOLDER = Path(__file__).parent / "suites"

type Split = Literal["test", "tune"]
type Seeds = Annotated[int, Ge(1), Le(limits.SEEDS)]
type Budget = Annotated[int, Ge(0), Le(limits.BUDGET)]
type Paths = Annotated[int, Ge(1), Le(limits.PATHS)]
_BLOCK_KEYS = ["scenarios", "controllers", "seeds", "budget", "paths", "train_on"]
_PASTED = "[\u00a0\u201c\u201d]"  # as a web page or a word processor leaves them


@dataclass(frozen=True)
class Block:
    """Every scenario with every controller. A controller that trains gets a row for each budget.

    With `train_on`, each row is there once for each scenario that it is fitted on.
    """

    scenarios: tuple[Item, ...] = ()
    controllers: tuple[Item, ...] = ()
    seeds: int = 5
    budgets: tuple[int, ...] = (4_000_000,)
    paths: int = 2_000
    train_on: tuple[Item, ...] = ()


@dataclass(frozen=True)
class Suite:
    blocks: list[Block]
    plugins: list[Path]
    split: str | None


def find_suite(name: str) -> Path:
    folded = name.strip().casefold()
    if folded in BUILT_IN:
        return FOLDER / f"{folded}.toml"
    if folded.endswith(".py"):
        raise InputError(f"{name!r} is no suite; load a plugin with --plugin {name}")
    if typed_path(name).is_file():
        return typed_path(name)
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
        if pasted := re.search(_PASTED, text):
            problem += f"; replace each {unicodedata.name(pasted[0]).lower()} with a plain one"
    except RecursionError:
        problem = "it is nested too deeply"
    except (InputError, OSError) as error:
        problem = str(error)
    raise InputError(f"suite file {str(path)!r}: {problem}")


def _suite(document: dict[str, Any], folder: Path) -> Suite:
    top = _table(document, [*_BLOCK_KEYS, "plugins", "split", "blocks"], "the file")
    first = overridden(Block(), top, folder)
    tables = [_table(block, _BLOCK_KEYS, "a block") for block in as_list(top.get("blocks", []))]
    blocks = [overridden(first, table, folder) for table in tables]
    if not blocks or (first.scenarios and first.controllers):
        blocks.insert(0, first)
    plugins = [folder / typed_path(convert(file, Path, "a plugin")) for file in as_list(top.get("plugins", []))]
    return Suite(blocks, plugins, convert(top["split"], Split, "split") if "split" in top else None)


def overridden(block: Block, settings: dict[str, Any], folder: Path) -> Block:
    """The block with these settings, named as in a suite file, in place of its own."""
    changes: dict[str, Any] = {}
    for kind in {"scenarios", "controllers"} & settings.keys():
        changes[kind] = tuple(item for entry in as_list(settings[kind]) for item in items_of(entry, folder))
    if "seeds" in settings:
        changes["seeds"] = convert(settings["seeds"], Seeds, "seeds")
    if "paths" in settings:
        changes["paths"] = convert(settings["paths"], Paths, "paths")
    if "budget" in settings:
        budgets = {convert(budget, Budget, "budget") for budget in as_list(settings["budget"]) or ["[]"]}
        changes["budgets"] = tuple(sorted(budgets))
    if "train_on" in settings:
        changes["train_on"] = tuple(item for entry in as_list(settings["train_on"]) for item in items_of(entry, folder))
    return replace(block, **changes)


def items_of(entry: Any, folder: Path) -> list[Item]:
    """What one entry of a list stands for: itself, or for a table, each point of its grid."""
    if not isinstance(entry, dict):
        return [Item(entry, folder=folder)]
    table = _table(entry, ["name", "label", "options", "grid"], "an entry")
    if "name" not in table:
        raise InputError('an entry needs a name, as in { name = "ppo-ffnn", label = "PPO" }')
    options = _table(table.get("options", {}), None, "options")
    grid = _table(table.get("grid", {}), None, "grid")
    axes = {option: as_list(grid[option]) for option in sorted(grid)}
    points = math.prod(map(len, axes.values()))
    if not 1 <= points <= limits.GRID_POINTS:
        raise InputError(f"a grid has {points:,} points; it may have from 1 to {limits.GRID_POINTS:,}")
    if twice := options.keys() & axes.keys():
        raise InputError(f"option {min(twice)!r} is both in options and in grid")
    label = unicodedata.normalize("NFC", convert(table.get("label", ""), str, "label"))
    items = []
    for values in itertools.product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        name = label
        if label and point:
            name += ":" + ",".join(f"{option}={format_value(value)}" for option, value in point.items())
        items.append(Item(table["name"], options | point, name, folder, in_grid=points > 1))
    return items


def _table(given: Any, keys: list[str] | None, where: str) -> dict[str, Any]:
    if not isinstance(given, dict) or not all(isinstance(key, str) for key in given):
        raise InputError(f"{where} must be a table, not {given!r}")
    if keys is None:
        return given
    table = {resolve("key", key, keys, f" in {where}"): value for key, value in given.items()}
    if len(table) < len(given):
        raise InputError(f"a key is given twice in {where}, in different letter case")
    return table


def as_list(given: Any) -> list[Any]:
    """Several things as a list, or one thing as a list of one."""
    if hasattr(given, "tolist"):
        given = given.tolist()
    is_one = isinstance(given, str | bytes | dict | type) or not hasattr(given, "__iter__")
    return [given] if is_one else list(given)
