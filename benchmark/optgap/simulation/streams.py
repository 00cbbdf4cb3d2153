"""Training noise: a stream for each environment of a fit, and a new one for each copy of an environment.

A copy is named by how it came about (the third fork, the second pickle), so that a seed gives the same noise
however the processes are scheduled. A ticket from the ledger tells apart any that still share a name.
"""

import os
import weakref
from typing import Any

import numpy as np

from optgap.hashing import digest
from optgap.simulation.ledger import Ledger
from optgap.simulation.noise import sequence

_living: weakref.WeakSet[Streams] = weakref.WeakSet()


class Streams:
    """Hands out generators. `lineage` is empty only in the task that the harness made."""

    def __init__(self, ledger: Ledger, seed: int, lineage: str = "") -> None:
        self.ledger = ledger
        self.seed = seed
        self.lineage = lineage
        self._handed_out = 0
        self._copies = 0
        _living.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        self._copies += 1
        return Streams, (self.ledger, self.seed, f"{self.lineage} copy {self._copies}")

    def before_fork(self) -> None:
        self._copies += 1

    def after_fork(self) -> None:
        self.lineage += f" copy {self._copies}"

    def generator(self) -> np.random.Generator:
        """A generator that no other environment has."""
        self._handed_out += 1
        key = [self.seed, self._handed_out]
        if self.lineage:
            name = digest([self.lineage, *map(str, key)])
            key += [int(name, 16), self.ledger.ticket(name)]
        return np.random.default_rng(sequence("train", *key))


def seeded_generator(job_seed: int, seed: int) -> np.random.Generator:
    """The generator for `reset(seed=seed)`: the same whenever it is asked for, and different in each job's seed."""
    return np.random.default_rng(sequence("train", job_seed, 0, seed))


def _before_fork() -> None:
    for streams in _living:
        streams.before_fork()


def _after_fork() -> None:
    for streams in _living:
        streams.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
