"""Records as bytes. A file of an earlier format is migrated as it is read, so that all else sees one format."""

import json
import zlib
from dataclasses import asdict, replace
from functools import cache
from typing import Any

import numpy as np
import pydantic
import safetensors
import safetensors.numpy

from optgap import limits
from optgap.contracts.game import Array
from optgap.errors import InputError
from optgap.storage.migration import migrated
from optgap.storage.records import Result

FORMAT = 3
_FIGURES = ("path.", "stressed.", "weights")
_HEADER_LENGTH_BYTES = 8  # of a safetensors file


class DamagedError(ValueError):
    """A stored file is truncated or otherwise not what was written."""


def to_json(record: Any) -> str:
    return json.dumps({"format": FORMAT, **asdict(record)}, separators=(",", ":"))


def from_json(kind: Any, text: str | bytes, name: str) -> Any:
    """A record of this kind. `name` is its file's, for errors."""
    try:
        document = json.loads(text)
        version = document["format"]
        if version <= FORMAT:
            return _adapter(kind).validate_python(document if version == FORMAT else migrated(kind, document))
    except ValueError, TypeError, KeyError, AttributeError, RecursionError:
        raise DamagedError(name) from None
    raise InputError(f"{name} has format {version}, and this optgap reads up to {FORMAT}; upgrade optgap")


@cache
def _adapter(kind: type) -> pydantic.TypeAdapter:
    return pydantic.TypeAdapter(kind)


def encode(result: Result) -> bytes:
    """A safetensors file of the arrays, with the rest as JSON in its metadata."""
    arrays = {name: np.ascontiguousarray(array) for name, array in result.arrays.items()}
    record = to_json(replace(result, arrays={}))
    return safetensors.numpy.save(arrays, {"optgap": record, "crc32": _checksum(record, arrays)})


def decode(content: bytes, name: str, paths: int) -> Result:
    try:
        header_end = _HEADER_LENGTH_BYTES + int.from_bytes(content[:_HEADER_LENGTH_BYTES], "little")
        metadata = json.loads(content[_HEADER_LENGTH_BYTES:header_end])["__metadata__"]
        record = metadata["optgap"]
        arrays = safetensors.numpy.load(content)
    except ValueError, TypeError, KeyError, RecursionError, safetensors.SafetensorError:
        raise DamagedError(name) from None
    result = replace(from_json(Result, record, name), arrays=arrays)
    if metadata.get("crc32") != _checksum(record, arrays) or (result.status == "ok" and not _is_whole(result, paths)):
        raise DamagedError(name)
    return result


def _checksum(record: str, arrays: dict[str, Array]) -> str:
    checksum = zlib.crc32(record.encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    return str(checksum)


def _is_whole(result: Result, paths: int) -> bool:
    """Whether a board can rely on its arrays. A stranger's file may have a good checksum and anything in it."""
    arrays = result.arrays
    if result.game is None or not {"loss", "realised", "clipped"} <= set(result.figure_names):
        return False
    shapes: dict[str, tuple[int | None, ...]] = {"profile": (None,), "sample": (None, 3)}
    shapes |= {f"curve.{place}": (None, 2) for place in range(len(result.curve_names))}
    shapes |= {f"path.{name}": (paths,) for name in result.figure_names}
    if "weights" in arrays:
        shapes |= {f"stressed.{name}": (arrays["weights"].size - paths,) for name in result.figure_names}
    optional = {"weights": (None,), "analytic_sample": (None, 3), "regret_by_part": (len(result.game.parts),)}
    shapes |= {name: shape for name, shape in optional.items() if name in arrays}
    if shapes.keys() != arrays.keys() or not all(_fits(arrays[name], shape) for name, shape in shapes.items()):
        return False
    return all((abs(arrays[name]) < limits.FIGURE).all() for name in arrays if name.startswith(_FIGURES))


def _fits(array: Array, shape: tuple[int | None, ...]) -> bool:
    return array.ndim == len(shape) and all(
        size in (None, given) for size, given in zip(shape, array.shape, strict=True)
    )
