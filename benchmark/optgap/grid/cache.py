"""The solutions of built-in games, kept between runs. A user's game may read anything, so it is always solved anew."""

import uuid
from contextlib import suppress
from pathlib import Path

import numpy as np
import safetensors.numpy

from optgap.compiling import lasting_cache
from optgap.contracts.game import Array, Game
from optgap.grid.method import Method
from optgap.hashing import digest
from optgap.installation import OPTGAP, our_packages, package_digest

_MOST_BYTES = 500_000_000

type Solution = tuple[Array, float, float]
"""The tables' values, the optimum and the resolution."""


def cache_file(game: Game, method: Method) -> Path | None:
    """The folder goes with the game's package, and the name with its plain attributes and the solver's code."""
    package = type(game).__module__.partition(".")[0]
    attributes = sorted(vars(game).items())
    if package not in our_packages()[1:] or not all(np.asarray(value).dtype.kind in "bifU" for _, value in attributes):
        return None
    values = [f"{name} {np.asarray(value).tolist()}" for name, value in attributes]
    grid = method.grid
    box = repr(
        [grid.low.tolist(), grid.high.tolist(), grid.nodes, grid.whole, method.lattice, method.paths(game.steps)]
    )
    name = digest([package_digest(OPTGAP), np.__version__, type(game).__qualname__, box, *values])
    return Path(folder, f"{name}.solution") if (folder := lasting_cache(package)) else None


def read_solution(file: Path) -> Solution | None:
    with suppress(OSError, safetensors.SafetensorError):
        stored = safetensors.numpy.load(file.read_bytes())
        optimum, resolution = stored["figures"].tolist()
        return stored["values"], optimum, resolution
    return None


def write_solution(file: Path, solution: Solution) -> None:
    """The oldest solutions make room. A cache that can't be written is done without."""
    values, *figures = solution
    draft = file.with_name(f"{uuid.uuid4().hex}.solution")
    with suppress(OSError):
        room = _MOST_BYTES - values.nbytes
        for other in sorted(file.parent.glob("*.solution"), key=lambda other: -other.stat().st_mtime):
            room -= other.stat().st_size
            if room < 0:
                other.unlink()
        draft.write_bytes(safetensors.numpy.save({"values": values, "figures": np.array(figures)}))
        draft.replace(file)
