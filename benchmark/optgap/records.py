"""What is stored, in format 1. docs/results.md describes it; tests/fixtures/format-1 must always open."""

import json
import zlib
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
import pydantic
import safetensors
import safetensors.numpy

from optgap import limits
from optgap.errors import InputError
from optgap.game import Array

FORMAT = 1
Record = TypeVar("Record")
Finite = Annotated[float, pydantic.AllowInfNan(False)]


@dataclass(frozen=True)
class RowPlan:
    """A row as it was asked for. `key` covers all that can change a result but the seed."""

    key: Annotated[str, pydantic.StringConstraints(pattern=r"^[0-9a-f]{20}$")]
    scenario: str
    controller: str
    scenario_spec: str
    controller_spec: str
    scenario_options: dict[str, str]
    controller_options: dict[str, str]
    sources: dict[str, str]
    access: Literal["transitions", "nominal", "oracle"]
    seeded: bool
    pretrained: bool
    seeds: Annotated[int, pydantic.Field(ge=1, le=limits.SEEDS)]
    budget: int
    paths: int
    split: Literal["test", "tune"]


@dataclass(frozen=True)
class Manifest:
    """The rows that one run asked for. Of several, the latest says which results a row's name stands for."""

    started_ns: int
    rows: list[RowPlan]


@dataclass(frozen=True)
class GameFacts:
    """What a board needs to know of a game, so that it can be drawn up without the game's code."""

    optimum: Finite | None
    floor: Finite | None
    rare_loss: Finite
    nominal_regret: Finite | None
    """The nominal analytic policy's, on the same paths, where the true model differs."""
    idle_loss: Finite
    """That of the action nearest to zero, on the first paths. It gives regret a scale that has no units."""
    probe: list[Finite]
    """What fixed actions earn on fixed noise. It tells whether two versions of the code play one game."""
    horizon: Finite
    plotted: str


@dataclass(frozen=True)
class Result:
    """One job's outcome. `arrays` has `profile`, `sample`, maybe `analytic_sample`, and `path.NAME` figures."""

    status: Literal["ok", "failed", "n/a"]
    reason: str | None = None
    game: GameFacts | None = None
    noise_digest: str = ""
    transitions: int = 0
    validation_transitions: int = 0
    train_seconds: Finite = 0.0
    job_seconds: Finite = 0.0
    provenance: dict[str, str] = field(default_factory=dict)
    reported: dict[str, float] = field(default_factory=dict)
    curve_names: list[str] = field(default_factory=list)
    arrays: dict[str, Any] = field(default_factory=dict)

    @property
    def per_path(self) -> dict[str, Array]:
        return {name[5:]: array for name, array in sorted(self.arrays.items()) if name.startswith("path.")}

    @property
    def curves(self) -> dict[str, Array]:
        """Each learning curve as (points, 2): the transitions used, and the figure."""
        return {name: self.arrays[f"curve.{place}"] for place, name in enumerate(self.curve_names)}


class DamagedError(ValueError):
    """A stored file is truncated or otherwise not what was written."""


def to_json(record: Any) -> str:
    return json.dumps({"format": FORMAT, **asdict(record)}, separators=(",", ":"))


def from_json(kind: type[Record], text: str | bytes, name: str) -> Record:
    try:
        document = json.loads(text)
        version = document["format"]
        if version <= FORMAT:
            return _adapter(kind).validate_python(document)  # type: ignore[arg-type]
    except (ValueError, TypeError, KeyError, RecursionError):
        raise DamagedError(name) from None
    raise InputError(f"{name} has format {version}, and this optgap reads up to {FORMAT}; upgrade optgap")


@cache
def _adapter(kind: type) -> pydantic.TypeAdapter:
    return pydantic.TypeAdapter(kind)


def _checksum(record: str, arrays: dict[str, Array]) -> str:
    checksum = zlib.crc32(record.encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    return str(checksum)


def encode(result: Result) -> bytes:
    arrays = {name: np.ascontiguousarray(array) for name, array in result.arrays.items()}
    record = to_json(replace(result, arrays={}))
    return safetensors.numpy.save(arrays, {"optgap": record, "crc32": _checksum(record, arrays)})


def decode(content: bytes, name: str, paths: int) -> Result:
    try:
        metadata = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"]
        record, arrays = metadata["optgap"], safetensors.numpy.load(content)
    except (ValueError, TypeError, KeyError, RecursionError, safetensors.SafetensorError):
        raise DamagedError(name) from None
    result = replace(from_json(Result, record, name), arrays=arrays)
    if metadata.get("crc32") != _checksum(record, arrays) or not _is_whole(result, paths):
        raise DamagedError(name)
    return result


def _is_whole(result: Result, paths: int) -> bool:
    arrays, curves = result.arrays, [f"curve.{place}" for place in range(len(result.curve_names))]
    return result.status != "ok" or (
        result.game is not None
        and {"path.loss", "path.realised", "path.clipped", "profile", "sample", *curves} <= arrays.keys()
        and all(figures.shape == (paths,) and (abs(figures) < 1e100).all() for figures in result.per_path.values())
        and all(arrays[name].shape[1:] == (2,) for name in curves)
        and all(arrays[name].shape[1:] == (3,) for name in arrays if name.endswith("sample"))
        and arrays["profile"].ndim == 1
    )
