"""A plugin's source, captured once. The capture is what is hashed, sent to workers and run there.

So a key always names the code that ran, even if a file is edited during the run or exists on no worker.
"""

import ast
import hashlib
import importlib.util
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

FILE_PLUGIN = "_optgap_plugin_"


@dataclass(frozen=True)
class Module:
    path: str
    text: bytes | None  # None for a package without __init__.py


@dataclass(frozen=True)
class Sources:
    """Modules by name. Those not `installed` run afresh in each job, so that no state passes between jobs."""

    modules: dict[str, Module]
    installed: bool = False

    def digest(self) -> str:
        # A plugin file's module name comes from its path, which a key must not depend on.
        named = sorted(
            ("" if name.startswith(FILE_PLUGIN) else name, m.text or b"") for name, m in self.modules.items()
        )
        return digest_of(part for name, text in named for part in (name.encode(), text.replace(b"\r\n", b"\n")))


def digest_of(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:20]


@cache
def core_digest() -> str:
    root = Path(__file__).parent
    files = {path.relative_to(root).as_posix(): Module("", path.read_bytes()) for path in root.rglob("*.py")}
    return Sources(files).digest()


def is_local(path: str) -> bool:
    """Whether a file is the user's own, and not a library's."""
    in_library = {"site-packages", "dist-packages"} & set(Path(path).parts)
    return not in_library and not Path(path).is_relative_to(sysconfig.get_path("stdlib"))


def capture(roots: dict[str, Path], folders: Sequence[str] = (), installed: bool = False) -> Sources:
    """The root modules and every local module that they import, at the top or inside a function."""
    own_packages = {name.partition(".")[0] for name in roots}
    modules: dict[str, Module] = {}
    places: dict[str, Path | None] = dict(roots)

    def locate(name: str) -> Path | None:
        if name not in places:
            parent, _, last = name.rpartition(".")
            places[name] = _inside(locate(parent), last) if parent else _top_level(name, folders, own_packages)
        return places[name]

    waiting = list(roots)
    while waiting:
        name = waiting.pop()
        if name and name not in modules and (path := locate(name)):
            modules[name] = Module(str(path), path.read_bytes() if path.is_file() else None)
            package = name if path.name == "__init__.py" else name.rpartition(".")[0]
            waiting += [name.rpartition(".")[0], *_imports(modules[name].text or b"", package)]
    return Sources(modules, installed)


def _top_level(name: str, folders: Sequence[str], own_packages: set[str]) -> Path | None:
    if name in sys.stdlib_module_names or name in ("optgap", "__main__"):
        return None
    spec = PathFinder.find_spec(name, [*folders, *sys.path])
    if spec is None or spec.origin is None:  # an editable install may have a finder of its own
        finders = [finder for finder in sys.meta_path if finder not in (PathFinder, _finder)]
        spec = next(filter(None, (finder.find_spec(name, None) for finder in finders)), spec)
    if spec is None:
        return None
    path = spec.origin or str(Path(next(iter(spec.submodule_search_locations or [""])), "__init__.py"))
    return Path(path) if path.endswith(".py") and (name in own_packages or is_local(path)) else None


def _inside(parent: Path | None, name: str) -> Path | None:
    if parent is None or parent.name != "__init__.py":
        return None
    package, module = parent.parent / name / "__init__.py", parent.parent / f"{name}.py"
    if module.is_file() and not package.is_file():
        return module
    return package if package.parent.is_dir() else None


def _imports(text: bytes, package: str) -> Iterator[str]:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return  # importing it will say so, if it is ever imported
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                above = package.rsplit(".", level - 1)[0] if level else ""
                base = ".".join(filter(None, [above, module]))
                yield from (base, *(f"{base}.{alias.name}" for alias in names if base))
            case ast.Call(
                func=ast.Attribute(attr="import_module") | ast.Name(id="import_module" | "__import__"),
                args=[ast.Constant(value=str(name)), *_],
            ):
                yield package + name if name.startswith(".") else name


class _Loader(SourceFileLoader):
    text: bytes

    def get_code(self, fullname: str) -> CodeType:
        file = Path(self.path)
        if _finder.spare and self.text and not (file.is_file() and file.read_bytes() == self.text):
            # Tracebacks and numba's cache go by the code's file, which must therefore hold this very text.
            file = _finder.spare / f"{fullname}.py"
            file.write_bytes(self.text)
        return compile(self.text, file, "exec", dont_inherit=True)


class _Finder:
    def __init__(self) -> None:
        self.modules: dict[str, Module] = {}
        self.installed: set[str] = set()
        self.spare: Path | None = None

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.modules:
            return None
        location = self.modules[name].path
        if name in self.installed and (here := PathFinder.find_spec(name, path)) and here.origin:
            location = here.origin  # this machine's copy, beside its data files and compiled kernels
        loader = _Loader(name, location)
        loader.text = self.modules[name].text or b""
        folder = [str(Path(location).parent)] if Path(location).name == "__init__.py" else None
        return importlib.util.spec_from_file_location(name, location, loader=loader, submodule_search_locations=folder)


_finder = _Finder()


def serve(*captures: Sources, afresh: bool = True, keep: Iterable[str] = (), spare: Path | None = None) -> None:
    """Make imports run these captures. `afresh` forgets the local modules loaded so far, but for `keep`.

    `spare` is a folder for copies of the modules whose files have changed, or are not on this machine.
    """
    _finder.installed |= {name for sources in captures if sources.installed for name in sources.modules}
    modules = {name: module for sources in captures for name, module in sources.modules.items()}
    for name in {*_finder.modules, *modules} - _finder.installed:
        if afresh and name.partition(".")[0] not in keep:
            sys.modules.pop(name, None)
    _finder.modules, _finder.spare = modules, spare
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)


def stop_serving() -> None:
    _finder.modules = {}
