"""Where optgap's own packages are, and the digests of their code."""

import importlib.metadata
import os
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

from optgap.hashing import Stamp, source_digest, stamp

OPTGAP = "optgap"
SCORING_CODE = (
    "compiling.py",
    "errors.py",
    "gym.py",
    "hashing.py",
    "installation.py",
    "limits.py",
    "plugins.py",
    "wording.py",
    "contracts",
    "grid",
    "lq",
    "simulation",
    "scoring",
    "loading",
    "storage/records.py",
    "running/inside",
)
"""All that a job runs, and so all of the core that a result's key covers. A test holds this list to that."""


@cache
def our_packages() -> tuple[str, ...]:
    """The core, and the packages of the plugins that come with it."""
    points = importlib.metadata.distribution(OPTGAP).entry_points.select(group=OPTGAP)
    return (OPTGAP, *sorted({point.module.partition(".")[0] for point in points}))


def package_path(name: str) -> Path:
    """The folder of a top-level package, or the file of a module."""
    module = importlib.import_module(name)
    return Path(next(iter(module.__path__)) if hasattr(module, "__path__") else str(module.__file__))


def package_digest(name: str) -> str:
    """Of one of our packages. For the core it covers the scoring code."""
    root = package_path(name)
    parts = [root / part for part in SCORING_CODE] if name == OPTGAP else [root]
    return _digest_of(root.parent, tuple(stamped for part in parts for stamped in _stamped_files(part)))


@lru_cache(maxsize=64)
def _digest_of(root: Path, files: tuple[tuple[str, Stamp], ...]) -> str:
    """Every job checks the digests, and reading all the files again would take longer than a small one does."""
    return source_digest({Path(file).relative_to(root).as_posix(): Path(file).read_bytes() for file, _ in files})


def _stamped_files(path: Path | os.DirEntry[str]) -> Iterator[tuple[str, Stamp]]:
    """A file, or each Python file under a folder."""
    if not path.is_dir():
        yield os.fspath(path), stamp(path)
        return
    for entry in os.scandir(os.fspath(path)):
        if entry.name.endswith(".py") or (entry.is_dir() and entry.name != "__pycache__"):
            yield from _stamped_files(entry)
