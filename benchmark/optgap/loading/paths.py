"""Options that are paths. Their contents, and not their names, identify a result."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optgap.errors import InputError
from optgap.hashing import Stamp, content_digest, files_under, stamp

CONTENTS = "contents "
"""Stands before a path's digest, in place of the path."""


@dataclass(frozen=True)
class Contents:
    """What a path held. `stamps` are its files' sizes and times, which spare hashing them again."""

    digest: str
    stamps: dict[str, Stamp]

    def still_holds(self, path: Path) -> bool:
        return _stamps(path) == self.stamps or content_digest(path) == self.digest


def read_contents(path: Path) -> Contents:
    try:
        return Contents(stamps=_stamps(path), digest=content_digest(path))
    except OSError as error:
        raise InputError(f"can't read {str(path)!r}, which an option names: {error.strerror}") from None


def _stamps(path: Path) -> dict[str, Stamp]:
    return {name: stamp(file) for name, file in files_under(path).items()}


def map_paths(value: Any, change: Callable[[Path], Any]) -> Any:
    """The value with each path in it changed."""
    if type(value) is dict:
        return {key: map_paths(item, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map_paths(item, change) for item in value)
    return change(value) if isinstance(value, Path) else value


def paths_in(value: Any) -> list[Path]:
    found: list[Path] = []
    map_paths(value, found.append)
    return found
