"""Digests of text and of files."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

_DIGEST_LENGTH = 20

type Stamp = tuple[int, int, int]


def stamp(file: Path | os.DirEntry[str]) -> Stamp:
    """A file's size and the times at which it last changed. While they are the same, it needs no new digest."""
    status = file.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def digest(parts: Iterable[bytes | str]) -> str:
    """One short digest of a sequence. Each part is hashed first, so that their boundaries count."""
    encoded = (part.encode(errors="surrogatepass") if isinstance(part, str) else part for part in parts)
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in encoded)).hexdigest()[:_DIGEST_LENGTH]


def source_digest(texts: dict[str, bytes]) -> str:
    """The digest of named source files, whichever line ends they were checked out with."""
    return digest(part for name in sorted(texts) for part in (name, texts[name].replace(b"\r\n", b"\n")))


def files_under(path: Path) -> dict[str, Path]:
    """A file, or all in a folder, by their names relative to it. Python's own caches are no content."""
    if not path.is_dir():
        return {".": path}
    names = {file.relative_to(path): file for file in sorted(path.rglob("*")) if file.is_file()}
    return {name.as_posix(): file for name, file in names.items() if "__pycache__" not in name.parts}


def content_digest(path: Path) -> str:
    """The digest of a file, or of all in a folder."""
    parts: list[bytes | str] = []
    for name, file in files_under(path).items():
        with file.open("rb") as stream:
            parts += [name, hashlib.file_digest(stream, "sha256").digest()]
    return digest(parts)
