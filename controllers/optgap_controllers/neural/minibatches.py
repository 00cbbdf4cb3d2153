"""A rollout cut into chunks of consecutive steps, each with the memories that it started from."""

from collections.abc import Iterator

import numpy as np

from optgap import Array
from optgap_controllers.neural.collect import Rollout
from optgap_controllers.neural.networks.base import Sequences


class Minibatches:
    """`memories` has each network's, and `columns` are (steps, envs, …) arrays that go along with the inputs."""

    def __init__(
        self, rollout: Rollout, memories: list[Array], columns: list[Array], random: np.random.Generator
    ) -> None:
        self._random = random
        self._chunk_steps = rollout.chunk_steps
        self._chunks = rollout.rewards.size // self._chunk_steps
        self._memories = [memory.reshape(self._chunks, memory.shape[-1]) for memory in memories]
        self._columns = [self._by_chunk(column) for column in (rollout.inputs[:-1], rollout.starts[:-1], *columns)]

    def _by_chunk(self, column: Array) -> Array:
        """(steps, envs, …) as (steps of a chunk, chunks, …)."""
        blocks = column.reshape(-1, self._chunk_steps, *column.shape[1:]).swapaxes(0, 1)
        return blocks.reshape(self._chunk_steps, self._chunks, *column.shape[2:])

    def shuffled(self, size: int) -> Iterator[tuple[list[Sequences], list[Array]]]:
        """One epoch: for each network its sequences, and each column in the order of the networks' outputs."""
        parts = min(self._chunks, max(1, self._chunks * self._chunk_steps // size))
        for chosen in np.array_split(self._random.permutation(self._chunks), parts):
            inputs, starts, *columns = (column.take(chosen, axis=1) for column in self._columns)
            sequences = [Sequences(inputs, _rows(memory, chosen), starts) for memory in self._memories]
            yield sequences, [column.reshape(-1, *column.shape[2:]) for column in columns]


def _rows(memory: Array, chosen: Array) -> Array:
    return memory.take(chosen, axis=0) if memory.size else memory
