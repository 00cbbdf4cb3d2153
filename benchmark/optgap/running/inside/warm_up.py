"""Importing this does, once in a worker, what each of its calls would otherwise do first."""

from importlib import import_module

import numpy as np

from optgap.contracts.conversion import convert
from optgap.loading.ownership import library_version, our_packages
from optgap.loading.versions import core_digest, package_digest
from optgap.lq.game import LinearQuadraticGame
from optgap.running.inside import job as job
from optgap.running.inside.provenance import provenance
from optgap.running.inside.recorder import loaded_code
from optgap.running.inside.yardstick import make_yardstick


def _warm_up() -> None:
    for package in our_packages()[1:]:
        import_module(f"{package}.plugin")
        package_digest(package)
    core_digest()
    game = LinearQuadraticGame(states=["x", "y"], steps=2, dynamics=np.ones((2, 3)), reward=-np.eye(3))
    make_yardstick(game, "tune", 2)  # loads the compiled kernels
    convert("1", int, "a first conversion")
    provenance()
    for library in loaded_code()[0]:
        library_version(library)


_warm_up()
