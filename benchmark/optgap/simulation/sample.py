"""The paths that a policy is scored on: plain ones, and where a limit can bind, stressed ones beside them.

A stressed path adds m θ to its noise, for one of the game's directions θ and shifts m. Against the plain law, the
law of that push has the density exp(m θ·ε − m²/2) at a path's whole noise ε. With n plain paths, and n(m, θ) of
each push, every path has a weight in proportion to

    1 / (n + Σ n(m, θ) exp(m θ·ε − m²/2))

This is the balance heuristic of multiple importance sampling. No weight exceeds a plain sample's own.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from optgap.contracts.game import Array, Stress
from optgap.simulation.noise import noise_blocks
from optgap.simulation.offer import Offer

BATCH = 4096  # fixed, since a random policy's draws and the noise digest depend on it
_LEAST_STRESSED = 512
_PLAIN_A_STRESSED = 4


@dataclass(frozen=True)
class Batch:
    """Paths that are played side by side. `first` counts from the start of their stream.

    A probe may multiply the noise by `gain` and add `shift` to it, each one number or one for each path.
    """

    stream: str
    first: int
    weights: Array
    stress: Stress | None = None
    gain: Array | float | None = None
    shift: Array | float = 0.0

    @property
    def size(self) -> int:
        return len(self.weights)

    def noise(self, game: Offer) -> Iterator[Array]:
        """The (paths, noises) draw for the start, and then each step's."""
        for block in self.blocks(game):
            yield from block.transpose(0, 2, 1)

    def blocks(self, game: Offer) -> Iterator[Array]:
        """The same, as (some draws, noises, paths) arrays."""
        blocks = noise_blocks(self.stream, self.first, self.size, game.noises, game.steps + 1)
        if self.stress is None:
            yield from blocks if self.gain is None else (block * self.gain + self.shift for block in blocks)
            return
        direction, shift = _pushes(self.stress, np.arange(self.first, self.first + self.size))
        for block, directions in _beside_directions(blocks, self.stress):
            yield block + directions.take(direction, axis=2) * self.stress.shifts[direction, shift]


@dataclass(frozen=True)
class Sample:
    """`weights` sum to 1. The first `paths` of them are the plain paths', and any more the stressed ones'."""

    split: str
    paths: int
    weights: Array
    stress: Stress | None = None

    def batches(self) -> Iterator[Batch]:
        plain, stressed = np.split(self.weights, [self.paths])
        for first in range(0, len(plain), BATCH):
            yield Batch(self.split, first, plain[first : first + BATCH])
        for first in range(0, len(stressed), BATCH):
            yield Batch(f"stressed {self.split}", first, stressed[first : first + BATCH], self.stress)


def probe_batch(paths: int, gain: Array | float = 1.0, shift: Array | float = 0.0) -> Batch:
    """Paths that no policy is scored or trained on."""
    return Batch("probe", 0, np.full(paths, 1 / paths), gain=gain, shift=shift)


def plain_sample(split: str, paths: int) -> Sample:
    return Sample(split, paths, np.full(paths, 1 / paths))


def draw_sample(game: Offer, split: str, paths: int, stressed: int | None = None) -> Sample:
    """The sample that boards use: these plain paths, and stressed ones if the game has a use for them."""
    stress = game.source.stress()
    if stress is None:
        return plain_sample(split, paths)
    stressed = stressed or max(_LEAST_STRESSED, paths // _PLAIN_A_STRESSED, stress.shifts.size)
    sample = Sample(split, paths, np.ones(paths + stressed), stress)
    projections = [_projections(batch.blocks(game), stress) for batch in sample.batches()]
    return replace(sample, weights=_weights(projections, stress, paths, stressed))


def half_stressed(noise: Array, stress: Stress, first_push: int) -> tuple[Array, Array]:
    """Whole episodes' (draws, noises, paths) noise with its second half pushed, and the paths' weights."""
    paths = noise.shape[2]
    plain = paths - paths // 2
    direction, shift = _pushes(stress, first_push + np.arange(paths - plain))
    pushed = noise.copy()
    pushed[1:, :, plain:] += stress.directions[direction].transpose(1, 2, 0) * stress.shifts[direction, shift]
    return pushed, _weights([_projections(iter([pushed]), stress)], stress, plain, paths - plain, first_push)


def _projections(blocks: Iterator[Array], stress: Stress) -> Array:
    """θ·ε, as (paths, directions)."""
    pairs = _beside_directions(blocks, stress)
    return sum(np.tensordot(block, directions, axes=([0, 1], [0, 1])) for block, directions in pairs)  # type: ignore[return-value]


def _weights(projections: list[Array], stress: Stress, plain: int, stressed: int, first_push: int = 0) -> Array:
    counts = np.zeros(stress.shifts.shape)
    np.add.at(counts, _pushes(stress, first_push + np.arange(stressed)), 1)
    densities = (np.exp(batch[:, :, None] * stress.shifts - stress.shifts**2 / 2) for batch in projections)
    weights = np.concatenate([1 / (plain + (each * counts).sum(axis=(1, 2))) for each in densities])
    return weights / weights.sum()


def _pushes(stress: Stress, paths: Array) -> tuple[Array, Array]:
    """Which direction, and which of its shifts, each stressed path takes: all in turn."""
    turn, direction = np.divmod(paths, len(stress.directions))
    return direction, (turn + direction) % stress.shifts.shape[1]


def _beside_directions(blocks: Iterator[Array], stress: Stress) -> Iterator[tuple[Array, Array]]:
    """Each block of noise with its part of the directions, (draws, noises, directions). The start isn't pushed."""
    directions = np.pad(stress.directions.transpose(1, 2, 0), [(1, 0), (0, 0), (0, 0)])
    done = 0
    for block in blocks:
        yield block, directions[done : done + len(block)]
        done += len(block)
