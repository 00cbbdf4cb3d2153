"""Building a game once for a run. Its jobs get it through a temporary file, which is never stored."""

import copy
import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from optgap.contracts.game import Game, require_complete
from optgap.errors import InputError
from optgap.loading.ownership import place_of
from optgap.loading.pickling import Pickler
from optgap.loading.transport import Parcel
from optgap.running.inside.entering import entered, record_named_files
from optgap.running.inside.messages import Origin, Outline
from optgap.running.inside.yardstick import Yardstick, make_yardstick
from optgap.simulation.seeding import seed_globals
from optgap.storage.records import Inputs
from optgap.wording import one_line


@dataclass(frozen=True)
class SolvedGame:
    pickled: bytes
    yardstick: Yardstick
    inputs: Inputs

    def game(self) -> Game:
        """A copy that shares nothing with any other."""
        game = pickle.loads(self.pickled)
        for each in (game, game.model):
            for name in dir(type(each)):  # even the arrays that its class holds for all instances
                shared = getattr(type(each), name, None)
                if isinstance(shared, np.ndarray | list | dict) and not name.startswith("__"):
                    vars(each).setdefault(name, copy.deepcopy(shared))
        return game


def solve(scratch: Path, origin: Origin, scenario: Parcel, split: str, paths: int, destination: Path) -> Outline:
    with entered(scratch, origin, [scenario]) as recorder:
        instance = scenario.open(scratch)
        record_named_files(recorder, instance)
        seed_globals("solve")
        try:
            game = instance.game
        except ValueError as error:
            place = "" if isinstance(error, InputError) else place_of(error)
            return Outline(refusal=one_line(error).removeprefix("ValueError: ") + place)
        require_complete(game)  # before it is pickled
        pickled = Pickler().bytes_of(game)  # before it is played, which fills its caches
        solved = SolvedGame(pickled, make_yardstick(game, split, paths), recorder.inputs("", []))
    destination.write_bytes(pickle.dumps(solved))
    return Outline(tuple(game.fields), len(game.bounds[0]))
