"""Compiling with numba, wherever optgap is installed."""

import getpass
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit(cache=True)` that also works where the install and the home folder are read-only.

    Args:
        **options: numba's own.
    """

    def compiled(function: Callable[..., Any]) -> Any:
        with suppress(RuntimeError):  # numba found nowhere to cache
            return numba.njit(cache=True, **options)(function)
        with suppress(RuntimeError, OSError):
            vars(numba.config)["CACHE_DIR"] = _private_folder()
            return numba.njit(cache=True, **options)(function)
        return numba.njit(**options)(function)

    return compiled


def _private_folder() -> str:
    """A cache holds code, so no other user may be able to write there."""
    user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
    folder = Path(os.environ.get("TMPDIR") or tempfile.gettempdir(), f"optgap-numba-{user}")
    folder.mkdir(0o700, exist_ok=True)
    if isinstance(user, int) and (folder.lstat().st_uid != user or folder.lstat().st_mode & 0o077):
        raise PermissionError(folder)
    return str(folder)
