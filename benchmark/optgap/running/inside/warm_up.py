"""Importing this does, once in a worker, what each of its calls would otherwise do first."""

from importlib import import_module

import numpy as np

from optgap.contracts.conversion import convert
from optgap.loading.ownership import library_version, our_packages
from optgap.lq.game import LinearQuadraticGame
from optgap.running.inside import job as job
from optgap.running.inside.provenance import provenance
from optgap.running.inside.recorder import loaded_code
from optgap.simulation.policies import rule_of
from optgap.simulation.rollout import score
from optgap.simulation.sample import plain_sample


def _warm_up() -> None:
    for package in our_packages()[1:]:
        import_module(f"{package}.plugin")
    game = LinearQuadraticGame(states=["x", "y"], steps=2, dynamics=np.ones((2, 3)), reward=-np.eye(3))
    score(game, rule_of(game, "optimal"), plain_sample("probe", 2), oracle=True)  # loads the compiled kernels
    convert("1", int, "a first conversion")
    provenance()
    for library in loaded_code()[0]:
        library_version(library)


_warm_up()
