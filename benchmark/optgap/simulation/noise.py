"""The noise of each path. It is part of the stored format: changing a draw unpairs all stored results.

Path i of a split has its own SFC64 stream, seeded as NumPy would seed it. The normals come from a compiled
ziggurat (Marsaglia and Tsang, 2000). That is several times faster than one NumPy generator for each path,
and it does not change with NumPy's version.
"""

import math
from collections.abc import Iterator

import numpy as np
from numba import njit, uint64

from optgap.compiling import kernel
from optgap.contracts.game import Array

ROOT = 2407_10561
STREAMS = {
    "train": 0,
    "validation": 1,
    "tune": 2,
    "test": 3,
    "probe": 4,
    "stressed tune": 5,
    "stressed test": 6,
    "solve": 7,
}
_BLOCK_NUMBERS = 32_768  # a block stays in the processor's cache

# The ziggurat covers the normal density with layers of equal area. The lowest holds the tail.
_LAYERS = 256
_TAIL = 3.6541528853610088
_AREA = 0.00492867323399

# The constants of NumPy's SeedSequence: two hashes as (start, factor), and the multipliers that mix two words.
_POOL_HASH = (0x43B0D7E5, 0x931E8875)
_OUTPUT_HASH = (0x8B51F9DD, 0x58F38DED)
_MIX_LEFT = 0xCA01F9DD
_MIX_RIGHT = 0x4973F715
_HASHES_BEFORE_THE_PATH = 20
_WARM_UP_DRAWS = 12  # as NumPy's SFC64 discards


def _layer_edges() -> Array:
    edges = [_AREA / math.exp(-(_TAIL**2) / 2), _TAIL]
    while len(edges) < _LAYERS:
        edges.append(math.sqrt(-2 * math.log(_AREA / edges[-1] + math.exp(-(edges[-1] ** 2) / 2))))
    # Rounding hides the last digits, in which one platform's exp and log differ from another's.
    return np.round([*edges, 0.0], 9)


_EDGES = _layer_edges()
_HEIGHTS = np.exp(-(_EDGES**2) / 2)


def sequence(stream: str, *key: int) -> np.random.SeedSequence:
    """The seed of one path or environment of a stream."""
    return np.random.SeedSequence(ROOT, spawn_key=(STREAMS[stream], *key))


def _seed_words(stream: str, first: int, paths: int) -> Array:
    """The SFC64 states that NumPy gives `sequence(stream, path)`, as (4, paths).

    One SeedSequence for each path would take as long as playing a short game. A path's index is the last word
    that it mixes into its pool, so start from the stream's own pool and do that step for all paths at once.
    """

    def hashed(words: Array, start: int, factor: int, skipped: int) -> Array:
        constants = np.array([start * factor**i % 2**32 for i in range(skipped, skipped + len(words) + 1)], np.uint32)
        words = (words ^ constants[:-1, None]) * constants[1:, None]
        return words ^ (words >> 16)

    indices = np.tile(np.arange(first, first + paths, dtype=np.uint32), (4, 1))
    hashed_indices = hashed(indices, *_POOL_HASH, _HASHES_BEFORE_THE_PATH)
    pool = sequence(stream).pool[:, None] * _MIX_LEFT - hashed_indices * _MIX_RIGHT
    pool ^= pool >> 16
    halves = hashed(pool[[0, 1, 2, 3, 0, 1]], *_OUTPUT_HASH, 0).astype(np.uint64)
    words = np.vstack([halves[::2] | (halves[1::2] << 32), np.ones(paths, np.uint64)])
    _discard(words, _WARM_UP_DRAWS)
    return words


@njit(inline="always")
def _next(words: Array, path: int) -> int:
    """One step of SFC64."""
    a = words[0, path]
    b = words[1, path]
    c = words[2, path]
    counter = words[3, path]
    bits = a + b + counter
    words[0, path] = b ^ (b >> uint64(11))
    words[1, path] = c + (c << uint64(3))
    words[2, path] = ((c << uint64(24)) | (c >> uint64(40))) + bits
    words[3, path] = counter + uint64(1)
    return bits


@kernel()
def _discard(words: Array, draws: int) -> None:
    for _ in range(draws):
        for path in range(words.shape[1]):
            _next(words, path)


@njit(inline="always")
def _uniform(words: Array, path: int) -> float:
    return (np.int64(_next(words, path) >> uint64(11)) + 0.5) * 2.0**-53


@njit(inline="always")
def _candidate(bits: int) -> tuple[int, float]:
    layer = bits & uint64(_LAYERS - 1)
    return layer, (np.int64(bits) >> 11) * 2.0**-52 * _EDGES[layer]


@kernel()
def _settle(words: Array, path: int, bits: int) -> float:
    """Finish one of the few draws that fall outside their layer's inner rectangle."""
    while True:
        layer, draw = _candidate(bits)
        if abs(draw) < _EDGES[layer + uint64(1)]:
            return draw
        while layer == 0:
            beyond = -math.log(_uniform(words, path)) / _TAIL
            if -2 * math.log(_uniform(words, path)) > beyond**2:
                return math.copysign(np.float32(_TAIL + beyond), draw)
        low = _HEIGHTS[layer]
        high = _HEIGHTS[layer + uint64(1)]
        if low + _uniform(words, path) * (high - low) < math.exp(-(draw**2) / 2):
            return draw
        bits = _next(words, path)


@kernel()
def _normals(words: Array, rows: int) -> Array:
    paths = words.shape[1]
    normals = np.empty((rows, paths))
    bits = np.empty(paths, np.uint64)
    unsettled = np.empty(paths, np.uint64)
    for row in range(rows):
        # Three plain passes, so that the first is vectorised and the second has no branch.
        for path in range(paths):
            bits[path] = _next(words, path)
        count = uint64(0)
        for path in range(paths):
            layer, draw = _candidate(bits[path])
            normals[row, path] = draw
            unsettled[count] = path
            count += uint64(abs(draw) >= _EDGES[layer + uint64(1)])
        for path in unsettled[:count]:
            normals[row, path] = _settle(words, path, bits[path])
    return normals


def noise_blocks(stream: str, first: int, paths: int, width: int, draws: int) -> Iterator[Array]:
    """The standard normals of the paths from `first` on, as successive (some draws, width, paths) arrays."""
    words = _seed_words(stream, first, paths)
    block = max(1, _BLOCK_NUMBERS // max(1, paths * width))
    for done in range(0, draws, block):
        length = min(block, draws - done)
        yield _normals(words, length * width).reshape(length, width, paths)


def path_noise(stream: str, first: int, paths: int, width: int, draws: int) -> Iterator[Array]:
    """The same, one (paths, width) draw at a time."""
    for block in noise_blocks(stream, first, paths, width, draws):
        yield from block.transpose(0, 2, 1)
