"""Finds scenarios and controllers: by entry point, and in plugin files."""

import importlib
import importlib.metadata
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from optgap import hooks, sources
from optgap.errors import InputError, one_line, place_of, resolve, unknown
from optgap.options import Configurable, option_types
from optgap.plugins import TRACKS, Controller, Scenario
from optgap.sources import Sources

KINDS: dict[str, type[Configurable]] = {"scenario": Scenario, "controller": Controller}
_last_loaded: dict[Path, Sources] = {}


@dataclass(frozen=True)
class Entry:
    cls: Any
    origin: str
    capture: Callable[[], Sources]
    from_file: bool = False


class Registry:
    """The installed plugins, and those in `files`. An installed one that is broken is noted and left out."""

    def __init__(self, files: Iterable[Path] = ()) -> None:
        self.entries: dict[str, dict[str, Entry]] = {kind: {} for kind in KINDS}
        self.broken: list[str] = []
        # Ours go first, so that a clash of names is the newcomer's fault.
        points = sorted(
            importlib.metadata.entry_points(group="optgap"), key=lambda p: (p.dist and p.dist.name != "optgap", p.value)
        )
        self._installed = {point.module.partition(".")[0] for point in points}
        for point in points:
            try:
                plugin = point.load()
                root = {point.module: Path(sys.modules[point.module].__file__ or "")}
                self._add(plugin, point.value, cache(partial(sources.capture, root, installed=True)), False)
            except (Exception, SystemExit) as error:
                self.broken.append(f"the installed plugin {point.value} is left out: {one_line(error)}")
        for path in {Path(file).resolve(): Path(file) for file in files}.values():
            self._add_file(path)

    def find(self, kind: str, name: str) -> Entry:
        try:
            return self.entries[kind][resolve(kind, name, self.entries[kind])]
        except InputError as error:
            raise InputError("; ".join([str(error), *self.broken])) from None

    def _add_file(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"plugin file {str(path)!r} {'is not a file' if path.exists() else 'does not exist'}")
        file, search_path = path.resolve(), list(sys.path)
        name = sources.FILE_PLUGIN + sources.digest_of([bytes(file)])
        try:
            if b"\0" in file.read_bytes():
                raise InputError("it is not UTF-8 text; save it as UTF-8")
            importlib.invalidate_caches()
            captured = sources.capture({name: file}, [str(file.parent)])
            sources.serve(_last_loaded.get(file, captured), keep=self._installed)  # to forget its computed imports
            sources.serve(captured, keep=self._installed)
            loaded_before = set(sys.modules)
            sys.path.insert(0, str(file.parent))
            module = importlib.import_module(name)
            # Running it shows what reading can't: imports by a computed name, or from a folder that it adds.
            files = {n: getattr(sys.modules[n], "__file__", None) for n in set(sys.modules) - loaded_before}
            added = [folder for folder in sys.path if folder not in search_path]
            roots = {
                n: Path(f)
                for n, f in files.items()
                if isinstance(f, str) and f.endswith(".py") and any(Path(f).is_relative_to(a) for a in added)
                if sources.is_local(f) and n.partition(".")[0] != "optgap"
            }
            captured = _last_loaded[file] = Sources(sources.capture(roots | {name: file}).modules | captured.modules)
            self._add(module, str(path), lambda: captured, True)
        except (Exception, SystemExit) as error:
            raise InputError(
                f"plugin file {str(path)!r} is broken: {one_line(error)}{place_of(error)}{_hint(error, file)}"
            ) from None
        finally:
            sys.path[:] = search_path
            sources.stop_serving()

    def _add(self, plugin: ModuleType, origin: str, capture: Callable[[], Sources], from_file: bool) -> None:
        manager = pluggy.PluginManager("optgap")
        manager.add_hookspecs(hooks)
        manager.register(plugin)
        valid = [f"optgap_register_{kind}s" for kind in KINDS]
        for hook in manager.get_hookcallers(plugin) or []:
            if hook.name not in valid:
                raise unknown("hook", hook.name, valid)
        found: dict[str, dict[str, Entry]] = {kind: {} for kind in KINDS}
        for kind, hook_name in zip(KINDS, valid, strict=True):
            for classes in getattr(manager.hook, hook_name)():
                if not isinstance(classes, list | tuple):
                    raise InputError(f"{hook_name} must return a list of classes")
                for cls in classes:
                    check_class(kind, cls)
                    if first := (self.entries[kind] | found[kind]).get(cls.name):
                        raise InputError(f"duplicate {kind} name {cls.name!r}: {first.origin} has it already")
                    found[kind][cls.name] = Entry(cls, origin, capture, from_file)
        if not any(found.values()):
            raise InputError(f"it registers nothing; mark {' or '.join(valid)} with @optgap.hookimpl")
        for kind in KINDS:
            self.entries[kind] |= found[kind]


def check_class(kind: str, cls: Any) -> None:
    base = KINDS[kind]
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise InputError(f"{cls!r} is not a subclass of optgap.{base.__name__}")
    name = getattr(cls, "name", None)
    if not isinstance(name, str) or not re.fullmatch(r"[^\s:*?\[\]]([^:*?\[\]]*[^\s:*?\[\]])?", name):
        raise InputError(f'{cls.__name__} needs a name such as name = "my-{kind}", without any of : * ? [ ]')
    if issubclass(cls, Controller) and cls.access not in TRACKS:
        raise unknown("access", str(cls.access), TRACKS, f" of {name}")
    option_types(cls)  # type: ignore[arg-type]


def _hint(error: BaseException, file: Path) -> str:
    if isinstance(error, ImportError) and "relative import" in str(error):
        return "; import the files beside it by their own names, or install its package with an entry point"
    hidden = [path.name for path in file.parent.glob("*.py") if path.stem in sys.stdlib_module_names]
    if isinstance(error, ImportError | AttributeError) and hidden:
        return f"; Python has its own {hidden[0]}, so rename yours"
    return ""
