"""How a job's inputs are written down, and whether they are still the same. docs/results.md says what is seen."""

import hashlib
import os
import textwrap
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from optgap.hashing import content_digest, digest
from optgap.loading.ownership import library_version
from optgap.storage.records import ABSENT, PRESENT, REWRITTEN, Inputs

_LONGEST_LIST = 80
_SLOW_HASH_ROUNDS = 20_000


def state_of(path: str) -> str:
    """What a file holds, or with a final / which names a folder has."""
    try:
        if path.endswith("/"):
            return digest(sorted({each.name for each in Path(path).iterdir()} - {"__pycache__"}))
        return content_digest(Path(path)) if Path(path).is_file() else presence_of(path)
    except OSError:
        return ABSENT


def presence_of(path: str) -> str:
    return PRESENT if os.access(path, os.F_OK) else ABSENT


def stamp_of(path: str) -> str:
    try:
        status = Path(path).stat()
    except OSError:
        return ABSENT
    return f"{status.st_mtime_ns} {status.st_size}"


def place_digest(working_folder: str, folders: Iterable[str]) -> str:
    """The same code reaches the same files only from the same folders."""
    return digest([working_folder, os.environ.get("PYTHONPATH", ""), *folders])


def variables_digest(names: Iterable[str], variables: Mapping[str, str]) -> str:
    """One digest of all the values. It is slow to make, since folders are shared and a value may be a password."""
    return _slow_digest(repr([(name, variables.get(name)) for name in names])) if names else ""


@cache
def _slow_digest(text: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", text.encode(errors="backslashreplace"), b"optgap", _SLOW_HASH_ROUNDS).hex()[
        :16
    ]


class Surroundings:
    """The files, variables and libraries as they are now, each looked at once."""

    def __init__(self) -> None:
        self._state_of = cache(state_of)
        self._library_version = cache(library_version)

    def change_in(self, inputs: Inputs, folders: tuple[str, ...]) -> str | None:
        """What is no longer as a job found it, if anything. `folders` are its plugins'."""
        for name, version in inputs.libraries.items():
            if self._library_version(name, folders) != version:
                return f"the library {name} changed"
        if variables_digest(inputs.variables, os.environ) != inputs.variables_digest:
            names = textwrap.shorten(", ".join(inputs.variables), _LONGEST_LIST, placeholder=" …")
            return f"an environment variable changed (it read {names})"
        if inputs.files and inputs.place != place_digest(str(Path.cwd()), folders):
            return "it reads files, and is run from another folder"
        for name, state in inputs.files.items():
            if not self._is_still(name, state.removeprefix(REWRITTEN)):
                return f"{name} changed"
        for name, stamp in inputs.stamps.items():
            if stamp_of(name) != stamp:
                return f"the time or size of {name} changed"
        return None

    def _is_still(self, file: str, state: str) -> bool:
        if state in (ABSENT, PRESENT):
            return presence_of(file) == state
        return self._state_of(file) == state
