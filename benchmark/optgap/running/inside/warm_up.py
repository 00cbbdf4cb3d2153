"""Importing this does, once in a worker, what each of its calls would otherwise do first."""

from importlib import import_module

import numpy as np

from optgap.contracts.conversion import convert
from optgap.installation import our_packages, package_digest
from optgap.loading.ownership import loaded_libraries
from optgap.loading.provenance import provenance
from optgap.lq.game import LinearQuadraticGame
from optgap.running.inside import job as job
from optgap.scoring.referee import referee_of
from optgap.simulation.offer import offer_of


def _warm_up() -> None:
    for package in our_packages()[1:]:
        import_module(f"{package}.plugin")
    for package in our_packages():
        package_digest(package)
    game = LinearQuadraticGame(states=["x", "y"], steps=2, dynamics=np.ones((2, 3)), reward=-np.eye(3))
    referee_of(offer_of(game), "tune", 2)  # loads the compiled kernels
    convert("1", int, "a first conversion")
    provenance()
    loaded_libraries()


_warm_up()
