"""A result folder's runs and results in one file, without weights or logs, as a published board has them.

They are compressed as a whole, since results repeat each other's weights and records: that takes 40% less room.
"""

import io
import lzma
import tarfile
from pathlib import Path

from optgap import limits
from optgap.errors import InputError

PACK = "results.tar.xz"


def write_pack(results: Path, folder: Path) -> None:
    with tarfile.open(folder / PACK, "w:xz", preset=8) as archive:  # whose window holds a whole board
        for file in sorted([*results.glob("runs/*.run"), *results.glob("jobs/*.result")]):
            member = tarfile.TarInfo(file.relative_to(results).as_posix())
            member.size = file.stat().st_size
            archive.addfile(member, io.BytesIO(file.read_bytes()))


def read_pack(folder: Path) -> dict[str, bytes]:
    """Each packed file's bytes by its name, and nothing if the folder has no pack."""
    path = folder / PACK
    if not path.is_file():
        return {}
    try:
        with lzma.open(path) as stream:
            content = stream.read(limits.PACK_BYTES + 1)
        if len(content) > limits.PACK_BYTES:
            raise InputError(f"{str(path)!r} unpacks to more than {limits.PACK_BYTES:,} bytes")
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
            return {each.name: content[each.offset_data : each.offset_data + each.size] for each in archive}
    except lzma.LZMAError, tarfile.TarError, EOFError:
        raise InputError(f"{str(path)!r} is damaged; fetch it again, or remove it") from None
