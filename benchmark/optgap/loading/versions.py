"""The digests of optgap's own code, and of an installed plugin's."""

import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from optgap.hashing import source_digest
from optgap.loading.ownership import OPTGAP, package_path

type Stamp = tuple[str, int, int, int]
"""A file's path, its size, and the times at which it last changed."""

SCORING_CODE = (
    "compiling.py",
    "errors.py",
    "gym.py",
    "hashing.py",
    "limits.py",
    "plugins.py",
    "wording.py",
    "contracts",
    "lq",
    "simulation",
    "loading",
    "storage/records.py",
    "running/inside",
)
"""All that a job runs, and so all of the core that a result's key covers. A test holds this list to that."""


def core_digest() -> str:
    root = package_path(OPTGAP)
    return _digest_of(str(root), tuple(stamp for part in SCORING_CODE for stamp in _stamps(root / part)))


def package_digest(name: str) -> str:
    root = package_path(name)
    return _digest_of(str(root.parent), tuple(_stamps(root)))


@lru_cache(maxsize=64)
def _digest_of(root: str, stamps: tuple[Stamp, ...]) -> str:
    """Every job checks the digests, and reading all the files again would take longer than a small one does."""
    return source_digest({Path(file).relative_to(root).as_posix(): Path(file).read_bytes() for file, *_ in stamps})


def _stamps(path: Path | os.DirEntry[str]) -> Iterator[Stamp]:
    """Of a file, or of each Python file under a folder."""
    if not path.is_dir():
        status = path.stat()
        yield os.fspath(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return
    for entry in os.scandir(os.fspath(path)):
        if entry.name.endswith(".py") or (entry.is_dir() and entry.name != "__pycache__"):
            yield from _stamps(entry)
