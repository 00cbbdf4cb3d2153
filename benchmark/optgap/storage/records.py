"""What is stored. docs/results.md describes it, and the folders in tests/fixtures must always open.

Format 2 only adds fields and arrays to format 1, so their defaults are its migration.
"""

import json
import zlib
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
import pydantic
import safetensors
import safetensors.numpy

from optgap import limits
from optgap.contracts.game import Array
from optgap.errors import InputError

FORMAT = 2
ABSENT = "absent"
PRESENT = "present"
REWRITTEN = "rewritten "
type Finite = Annotated[float, pydantic.AllowInfNan(False)]
_FIGURES = ("path.", "stressed.", "weights")
_HEADER_LENGTH_BYTES = 8  # of a safetensors file


@dataclass(frozen=True)
class RowPlan:
    """A row as it was asked for. `key` covers all that was chosen but the seed."""

    key: Annotated[str, pydantic.StringConstraints(pattern=r"^[0-9a-f]{20}$")]
    scenario: str
    controller: str
    scenario_spec: str
    controller_spec: str
    scenario_options: dict[str, str]
    controller_options: dict[str, str]
    sources: dict[str, str]
    access: Literal["transitions", "nominal", "simulator", "oracle"]
    seeded: bool
    pretrained: bool
    seeds: Annotated[int, pydantic.Field(ge=1, le=limits.SEEDS)]
    budget: int
    paths: int
    split: Literal["test", "tune"]
    train_on: str | None = None
    train_on_spec: str | None = None
    train_on_options: dict[str, str] = field(default_factory=dict)
    scenario_about: str = ""
    controller_about: str = ""
    built_in: bool | None = None
    """Whether the controller comes with optgap. Format 1 doesn't say."""
    suite: str = ""
    command: str = ""
    started_ns: int = 0
    """When the run that asked for it started. It survives a merge."""
    stale: list[str] = field(default_factory=list)
    """The results with this key that the run found out of date, by file name."""

    @property
    def trains(self) -> bool:
        """Whether its budget is part of what it is."""
        return self.seeded and not self.pretrained

    @property
    def was_evaluated(self) -> bool:
        """Whether it came from `optgap.evaluate`, which knows a policy and no code."""
        return not self.sources


def usual_split(rows: list[RowPlan]) -> str:
    return "test" if any(row.split == "test" for row in rows) else "tune"


@dataclass(frozen=True)
class Manifest:
    """The rows that one run asked for. Of several, the latest says which results a row's name stands for."""

    started_ns: int
    rows: list[RowPlan]
    unfinished_since_ns: int | None = None
    """Until the run ends: its start, or that of the interrupted run which it resumes."""


@dataclass(frozen=True)
class GameFacts:
    """What a board needs to know of a game, so that it can be drawn up without the game's code."""

    optimum: Finite | None
    floor: Finite | None
    rare_loss: Finite | None
    nominal_regret: Finite | None
    """The nominal analytic policy's, on the same paths, where the true model differs."""
    idle_loss: Finite | None
    """That of the idle policy, on the first paths, unless it diverges. It gives regret a scale without units."""
    probe: list[Finite]
    """What fixed actions earn on fixed noise. It tells whether two versions of the code play one game."""
    horizon: Finite
    plotted: str
    limit_binds: bool | None = None
    """Whether the optimum ignores an action limit that can bind. Format 1 says so by a `rare_loss` above 0."""
    parts: list[str] = field(default_factory=list)
    """The names of the entries of a result's `regret_by_part`."""
    reference: str = "analytic"
    """The rule that played `analytic_sample`."""


@dataclass(frozen=True)
class Inputs:
    """What a job read besides what its key covers.

    files: by path from the folder where the run started, with a final / for a folder's listing. Each has the digest
        of what it held, after REWRITTEN if the job also wrote to it; or PRESENT or ABSENT, if only that mattered.
    place: a digest of that folder and the search path, from which those files were reached.
    variables: the names of environment variables. `variables_digest` covers their values.
    libraries: each one's version.
    stamps: the time and size of each file whose time or size the job asked for.
    """

    files: dict[str, str] = field(default_factory=dict)
    place: str = ""
    variables: list[str] = field(default_factory=list)
    variables_digest: str = ""
    libraries: dict[str, str] = field(default_factory=dict)
    stamps: dict[str, str] = field(default_factory=dict)

    def conflict_with(self, other: Inputs) -> str | None:
        """A file that both jobs only read, and found different."""
        for name in sorted(self.files.keys() & other.files.keys()):
            states = {self.files[name], other.files[name]}
            are_contents = not any(state.startswith((ABSENT, PRESENT, REWRITTEN)) for state in states)
            if len(states) > 1 and are_contents and not name.endswith("/"):
                return name
        return None


@dataclass(frozen=True)
class Result:
    """One job's figures on one scenario. Its `arrays` are:

    path.NAME: a figure on each plain path.
    stressed.NAME, weights: the same on each stressed path, and the weights of both kinds, if there are any.
    profile: the mean loss in each of a few equal parts of the episode.
    regret_by_part: by state, in a linear-quadratic game.
    sample, analytic_sample: (points, 3), the first path's time, first action and plotted field.
    curve.N: (points, 2), the transitions used and the figure, for the N-th of `curve_names`.
    """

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
    run_ns: int = 0
    """When the run that made it started."""
    inputs: Inputs = field(default_factory=Inputs)
    checkpoint: int | None = None
    """The transitions at which the scored policy was validated, if it was."""
    remarks: list[str] = field(default_factory=list)
    has_files: bool | None = None
    """Whether the job left any in `task.directory`. Format 1 doesn't say."""

    @property
    def figure_names(self) -> list[str]:
        return sorted(name.removeprefix("path.") for name in self.arrays if name.startswith("path."))

    def figure(self, name: str) -> Array:
        """On the plain paths, and then on any stressed ones."""
        return np.concatenate([self.arrays[f"path.{name}"], self.arrays.get(f"stressed.{name}", ())])

    @property
    def curves(self) -> dict[str, Array]:
        return {name: self.arrays[f"curve.{place}"] for place, name in enumerate(self.curve_names)}


@dataclass(frozen=True)
class JobOutput:
    """All that a job sends back: an encoded result for each of its rows, what it printed, and its files."""

    results: list[bytes]
    log: bytes = b""
    files: dict[str, bytes] = field(default_factory=dict)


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
            return _adapter(kind).validate_python(document)
    except ValueError, TypeError, KeyError, RecursionError:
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
