"""Finds scenarios and controllers: by entry point, and in plugin files."""

import importlib.metadata
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import pluggy

from optgap.contracts import hooks
from optgap.contracts.options import Configurable, option_types
from optgap.contracts.tracks import TRACKS
from optgap.errors import InputError
from optgap.installation import OPTGAP, our_packages
from optgap.loading.code import Code, installed_code, loading_file
from optgap.loading.ownership import place_of
from optgap.plugins import Controller, Scenario
from optgap.wording import one_line, resolve, unknown

KINDS: dict[str, type[Configurable]] = {"scenario": Scenario, "controller": Controller}
_HOOKS = {kind: f"optgap_register_{kind}s" for kind in KINDS}
_NAME = re.compile(r"[^\s:*?\[\]]([^:*?\[\]]*[^\s:*?\[\]])?")


@dataclass(frozen=True)
class Plugin:
    """origin: its entry point, or its file as the user typed it.
    code: gives its source, which for an installed plugin is read when first needed.
    modules: for a file, the user's modules that it loaded.
    """

    origin: str
    code: Callable[[], Code]
    modules: dict[str, ModuleType] = field(default_factory=dict)
    is_file: bool = False

    @property
    def is_built_in(self) -> bool:
        return not self.is_file and self.origin.partition(".")[0] in our_packages()


@dataclass(frozen=True)
class Entry:
    cls: Any
    plugin: Plugin


class Registry:
    """The installed plugins, and those in `files`. An installed one that is broken is noted and left out."""

    def __init__(self, files: Iterable[Path] = ()) -> None:
        self.entries: dict[str, dict[str, Entry]] = {kind: {} for kind in KINDS}
        self.broken: list[str] = []
        points = importlib.metadata.entry_points(group=OPTGAP)
        # Ours go first, so that a clash of names is the newcomer's fault.
        for point in sorted(points, key=lambda each: (each.module.partition(".")[0] not in our_packages(), each.value)):
            try:
                self._add(point.load(), Plugin(point.value, cache(partial(installed_code, point.value))))
            except (Exception, SystemExit) as error:
                self.broken.append(f"the installed plugin {point.value} is left out: {one_line(error)}")
        for path in {file.resolve(): file for file in files}.values():
            self._add_file(path)

    def find(self, kind: str, name: str) -> Entry:
        try:
            return self.entries[kind][resolve(kind, name, self.entries[kind])]
        except InputError as error:
            raise InputError("; ".join([str(error), *self.broken])) from None

    def _add_file(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"plugin file {str(path)!r} {'is not a file' if path.exists() else 'does not exist'}")
        file = path.resolve()
        try:
            if b"\0" in file.read_bytes():
                raise InputError("it is not UTF-8 text; save it as UTF-8")
            with loading_file(file) as (module, code, modules):
                self._add(module, Plugin(str(path), lambda: code, modules, is_file=True))
        except (Exception, SystemExit) as error:
            problem = f"{one_line(error)}{place_of(error)}{_hint(error, file)}"
            raise InputError(f"plugin file {str(path)!r} is broken: {problem}") from None

    def _add(self, module: ModuleType, plugin: Plugin) -> None:
        """Add all of a plugin's classes, or none."""
        entries = {kind: dict(known) for kind, known in self.entries.items()}
        for kind, classes in registered(module).items():
            for cls in classes:
                if first := entries[kind].get(cls.name):
                    raise InputError(f"duplicate {kind} name {cls.name!r}: {first.plugin.origin} has it already")
                entries[kind][cls.name] = Entry(cls, plugin)
        if entries == self.entries:
            raise InputError(f"it registers nothing; mark {' or '.join(_HOOKS.values())} with @optgap.hookimpl")
        self.entries = entries


def registered(module: ModuleType) -> dict[str, list[Any]]:
    """The classes of each kind that a plugin's hooks return."""
    manager = pluggy.PluginManager(OPTGAP)
    manager.add_hookspecs(hooks)
    manager.register(module)
    for hook in manager.get_hookcallers(module) or []:
        if hook.name not in _HOOKS.values():
            raise unknown("hook", hook.name, _HOOKS.values())
    found: dict[str, list[Any]] = {kind: [] for kind in KINDS}
    for kind, hook_name in _HOOKS.items():
        for classes in getattr(manager.hook, hook_name)():
            if not isinstance(classes, list | tuple):
                raise InputError(f"{hook_name} must return a list of classes")
            for cls in classes:
                check_class(kind, cls)
            found[kind] += classes
    return found


def check_class(kind: str, cls: Any) -> None:
    base = KINDS[kind]
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise InputError(f"{cls!r:.80} is not a subclass of optgap.{base.__name__}")
    name = getattr(cls, "name", None)
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise InputError(f'{cls.__name__} needs a name such as name = "my-{kind}", without any of : * ? [ ]')
    if issubclass(cls, Controller) and cls.access not in TRACKS:
        raise unknown("access", str(cls.access), TRACKS, f" of {name}")
    option_types(cast(Any, cls))  # refuses an annotation that can't be read


def _hint(error: BaseException, file: Path) -> str:
    if isinstance(error, ImportError) and "relative import" in str(error):
        return "; import the files beside it by their own names, or install its package with an entry point"
    shadowed = [path.name for path in file.parent.glob("*.py") if path.stem in sys.stdlib_module_names]
    if isinstance(error, ImportError | AttributeError) and shadowed:
        return f"; Python has its own {shadowed[0]}, so rename yours"
    return ""
