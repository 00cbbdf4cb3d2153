"""A rollout cut into chunks of consecutive steps, each with the memories that it started from."""

import itertools

import numpy as np

import optgap
from optgap import Array
from optgap_controllers.networks.base import Sequences, without_memory
from optgap_controllers.neural.collect import Rollout


class Minibatches:
    """`memories` has each network's, and `columns` are (steps, envs, …) arrays that go along with the inputs.

    Each `group` of neighbouring environments stays together, as neighbouring rows.
    """

    def __init__(
        self, rollout: Rollout, memories: list[Array], columns: list[Array], random: np.random.Generator, group: int = 1
    ) -> None:
        self._random = random
        self._group = group
        self._chunk_steps = rollout.chunk_steps
        self._chunks = rollout.rewards.size // self._chunk_steps
        self._memories = [memory.reshape(self._chunks, memory.shape[-1]) for memory in memories]
        self._inputs = self._by_chunk(rollout.inputs[:-1])
        self._starts = self._by_chunk(rollout.starts[:-1])
        parts = [np.atleast_3d(column) for column in columns]
        self._table = self._by_chunk(np.concatenate(parts, axis=2, dtype=np.float32))
        spans = itertools.pairwise(itertools.accumulate((part.shape[2] for part in parts), initial=0))
        self._places = [slice(*span) if each.ndim == 3 else span[0] for each, span in zip(columns, spans, strict=True)]

    def _by_chunk(self, column: Array) -> Array:
        """(steps, envs, …) as (steps of a chunk, chunks, …)."""
        blocks = column.reshape(-1, self._chunk_steps, *column.shape[1:]).swapaxes(0, 1)
        return np.ascontiguousarray(blocks.reshape(self._chunk_steps, self._chunks, *column.shape[2:]))

    def shuffled(self, size: int) -> list[tuple[list[Sequences], list[Array]]]:
        """One epoch. It is gathered all at once, since the networks' passes would drive the rollout from the cache."""
        groups = self._chunks // self._group
        parts = min(groups, max(1, self._chunks * self._chunk_steps // size))
        order = _shuffled_groups(self._random.random(groups), self._group)
        ends = [groups * part // parts * self._group for part in range(parts + 1)]
        return [self._minibatch(order[start:end]) for start, end in itertools.pairwise(ends)]

    def _minibatch(self, chosen: Array) -> tuple[list[Sequences], list[Array]]:
        """For each network its sequences, and each column in the order of the networks' outputs."""
        inputs = self._inputs.take(chosen, axis=1)
        sequences = [
            Sequences(inputs, memory[chosen], self._starts.take(chosen, axis=1))
            if memory.size
            else without_memory(inputs[0])
            for memory in self._memories
        ]
        table = self._table.take(chosen, axis=1).reshape(-1, self._table.shape[2])
        return sequences, [table[:, place].copy() for place in self._places]


@optgap.kernel()
def _shuffled_groups(uniforms: Array, group: int) -> Array:
    """Fisher and Yates's shuffle, a few times quicker than NumPy's."""
    order = np.arange(len(uniforms) * group)
    for place, uniform in enumerate(uniforms):
        other = int(uniform * (place + 1))
        for member in range(group):
            order[place * group + member] = order[other * group + member]
            order[other * group + member] = place * group + member
    return order
