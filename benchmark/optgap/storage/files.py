"""Writing without loss: atomically, inside the folder, and never over a file that isn't ours."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

from optgap.errors import InputError

MARK = "Written by optgap"
_PASTED_INTO_OTHERS = (".tex", ".md", ".csv")  # so only a mark in the first line says that the file is ours


def write_atomically(path: Path, content: bytes) -> None:
    temporary = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with temporary.open("xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def require_own(path: Path, mark: str = MARK) -> None:
    """Refuse to replace a file that lacks the mark which optgap puts in what it writes."""
    if not os.path.lexists(path):
        return
    content = b"" if path.is_symlink() or not path.is_file() else path.read_bytes()
    if path.suffix in _PASTED_INTO_OTHERS:
        content = content.partition(b"\n")[0]
    if mark.encode() not in content:
        raise InputError(f"optgap did not write {str(path)!r} and won't replace it; move it, or use another folder")


def own_folder(path: Path) -> Path:
    """Make a folder inside a result folder, refusing a link, which could lead outside it."""
    if path.is_symlink():
        raise InputError(f"{str(path)!r} is a link, and optgap writes nothing outside the result folder")
    path.mkdir(exist_ok=True)
    return path
