"""Compiling with numba, so that no kernel outlives an edit.

numba's cache goes by the one file that a kernel is in, and misses an edit to what the kernel calls. So our own
kernels are cached under the digest of their whole package, and other people's in a folder that goes with the run.
"""

import atexit
import getpass
import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from optgap.installation import our_packages, package_digest, package_path

_CACHE_VARIABLE = "NUMBA_CACHE_DIR"
_PASSING_CACHE = "optgap-passing-kernels"


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit`, with a cache that is safe against edits and needs no writable install or home folder.

    Args:
        function: what to compile. Without it the result is a decorator.
        **options: numba's own.
    """
    import numba  # not at the top, so that `optgap list` does without it

    def compiled(function: Callable[..., Any]) -> Any:
        package = function.__module__.partition(".")[0]
        folder = lasting_cache(package) if package in our_packages() else _passing_cache()
        settings = vars(numba.config)
        usual = settings["CACHE_DIR"]
        settings["CACHE_DIR"] = folder
        try:
            return numba.njit(cache=bool(folder) and Path(function.__code__.co_filename).is_file(), **options)(function)
        finally:
            settings["CACHE_DIR"] = usual

    return compiled(function) if function else compiled


def cache_under(folder: Path) -> dict[str, str]:
    """The environment variable that has numba cache all but our own kernels under this temporary folder."""
    return {_CACHE_VARIABLE: str(folder / _PASSING_CACHE)}


@contextmanager
def fresh_cache() -> Iterator[None]:
    """In the user's own process: the kernels that are defined within this are cached in a new folder."""
    folder = Path(tempfile.gettempdir(), f"optgap-{uuid.uuid4().hex}")  # numba makes it, if it has a use for it
    usual = os.environ.get(_CACHE_VARIABLE)
    _set_cache(cache_under(folder)[_CACHE_VARIABLE])
    try:
        yield
    finally:
        _set_cache(usual)
        if folder.exists():
            atexit.register(shutil.rmtree, folder, ignore_errors=True)


def _set_cache(folder: str | None) -> None:
    os.environ.pop(_CACHE_VARIABLE, None)
    os.environ.update({_CACHE_VARIABLE: folder} if folder else {})
    if numba := sys.modules.get("numba"):
        numba.config.reload_config()


def _passing_cache() -> str:
    folder = os.environ.get(_CACHE_VARIABLE, "")
    return folder if folder.endswith(_PASSING_CACHE) else ""


@cache
def lasting_cache(package: str) -> str:
    """A folder that lasts until one of our packages is edited: beside it, or else in the temporary folder.

    It is empty if neither can be written.
    """
    version = f"{package}-cache-{package_digest(package)}"
    for find_parent in (lambda: package_path(package) / "__pycache__", _private_folder):
        with suppress(OSError):
            folder = find_parent() / version
            for outdated in {*folder.parent.glob(f"{package}-cache-*")} - {folder}:
                shutil.rmtree(outdated, ignore_errors=True)
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return str(folder)
    return ""


def _private_folder() -> Path:
    """A cache holds code, so no other user may be able to write there."""
    user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
    folder = Path(os.environ.get("TMPDIR") or tempfile.gettempdir(), f"optgap-numba-{user}")
    folder.mkdir(0o700, exist_ok=True)
    if isinstance(user, int) and (folder.lstat().st_uid != user or folder.lstat().st_mode & 0o077):
        raise PermissionError(folder)
    return folder
