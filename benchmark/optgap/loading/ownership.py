"""Whose a file is: Python's, an installed library's, optgap's, or the user's own."""

import importlib.metadata
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import ModuleType

from optgap.hashing import digest
from optgap.installation import OPTGAP, our_packages, package_path

PYTHON = "python"
_SITE_FOLDERS = {"site-packages", "dist-packages"}
_STANDARD_LIBRARY = os.path.join(sysconfig.get_path("stdlib"), "")  # noqa: PTH118 (text, as this is on a hot path)
_TOP_NAME = re.compile(r"^[^/,\n]+", re.MULTILINE)
_HASHED_FILE = re.compile(r"^(?!\.\./|[^/\n]*\.dist-info/).*,sha256=.*", re.MULTILINE)


def owners(file: str) -> tuple[str, ...]:
    """The libraries that an absolute path belongs to. There are none for the user's own, and that includes
    what she has installed in editable mode."""
    if file.startswith(our_folders()):
        return (OPTGAP,)
    for folder in sys.path:
        if folder and file.startswith(folder + os.sep):
            top = file[len(folder) + 1 :].partition(os.sep)[0]
            if libraries := _installed_in(folder).get(top):
                return libraries
    if file.startswith(_STANDARD_LIBRARY) and _SITE_FOLDERS.isdisjoint(file.split(os.sep)):  # noqa: PTH206
        return (PYTHON,)
    return ()


def file_of(module: ModuleType) -> str | None:
    """Read without the module's own __getattr__, which may import things."""
    file = getattr(module, "__dict__", {}).get("__file__")
    return file if isinstance(file, str) and os.path.isabs(file) else None  # noqa: PTH117


def own_modules() -> dict[str, ModuleType]:
    """The user's modules that are loaded, but for the running script and any package with compiled parts."""
    found = {}
    compiled = set()
    for name, module in list(sys.modules.items()):
        file = file_of(module)
        if file is None and (folders := _namespace_folders(module)):
            file = os.path.join(folders[0], "__init__.py")  # noqa: PTH118
        if file and module is not sys.modules.get("__main__") and not owners(file):
            found[name] = module
            if not file.endswith(".py"):
                compiled.add(name.partition(".")[0])
    return {name: module for name, module in found.items() if name.partition(".")[0] not in compiled}


def _namespace_folders(module: ModuleType) -> list[str]:
    """The folders of a package that has no __init__.py."""
    spec = getattr(module, "__dict__", {}).get("__spec__")
    parent = getattr(spec, "parent", "").rpartition(".")[0]
    if not getattr(spec, "submodule_search_locations", None) or (parent and parent not in sys.modules):
        return []
    return list(spec.submodule_search_locations)  # type: ignore[union-attr]


@cache
def our_folders() -> tuple[str, ...]:
    return tuple(f"{package_path(package)}{os.sep}" for package in our_packages())


class _LoadedLibraries:
    """Gives the version of each library that is loaded, and Python's. It looks only at modules that are new to it."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._libraries = {PYTHON}

    def __call__(self) -> dict[str, str]:
        settled: set[str] = set()
        for name in sorted(sys.modules.keys() - self._seen):
            self._seen.add(name)
            if name.partition(".")[0] not in settled and (found := owners(file_of(sys.modules[name]) or "")):
                self._libraries.update(found)
                settled.add(name)
        return {name: str(library_version(name)) for name in sorted(self._libraries - {OPTGAP})}


loaded_libraries = _LoadedLibraries()


def library_version(name: str, more_folders: Iterable[str] = ()) -> str | None:
    """A library's version, and a digest of its files as installed, which tells two builds of one version apart."""
    if name == PYTHON:
        return f"{sys.version_info.major}.{sys.version_info.minor}"
    for folder in [*more_folders, *sys.path]:
        if metadata := _metadata_in(folder).get(name):
            return _version(metadata)
    return None


def forget_libraries() -> None:
    """Look again at what is installed, which may have changed in a long session."""
    for remembered in (_metadata_in, _installed_in, _version):
        remembered.cache_clear()


@cache
def _metadata_in(folder: str) -> dict[str, Path]:
    """Each library's metadata folder, by its name. An egg-info outside site-packages is a checkout's."""
    patterns = ["*.dist-info", "*.egg-info"] if Path(folder).name in _SITE_FOLDERS else ["*.dist-info"]
    found = (path for pattern in patterns for path in sorted(Path(folder).glob(pattern)))
    return {path.stem.partition("-")[0].casefold(): path for path in found}


@cache
def _installed_in(folder: str) -> dict[str, tuple[str, ...]]:
    """For each file or folder directly in this one, the libraries that installed it."""
    tops: dict[str, tuple[str, ...]] = {}
    for name, metadata in _metadata_in(folder).items():
        modules = _text(metadata / "top_level.txt").split() if metadata.suffix == ".egg-info" else []
        listed = {*_TOP_NAME.findall(_text(metadata / "RECORD")), *modules, *(f"{module}.py" for module in modules)}
        for top in listed | {metadata.name}:
            tops[top] = (*tops.get(top, ()), name)
    return tops


@cache
def _version(metadata: Path) -> str:
    files = sorted(_HASHED_FILE.findall(_text(metadata / "RECORD")))
    return f"{metadata.stem.partition('-')[2]} {digest([''.join(files)])[:8]}"


def _text(file: Path) -> str:
    return importlib.metadata.PathDistribution(file.parent).read_text(file.name) or ""


def place_of(error: BaseException) -> str:
    """Where in the user's own files the error arose."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        if file.is_file() and not owners(frame.filename):
            return f" ({file.name}, line {frame.lineno})"
    return ""
