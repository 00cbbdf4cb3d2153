"""Building a game once for a run. Its jobs get it through a temporary file, which is never stored."""

import copy
import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from optgap.contracts.game import Game
from optgap.errors import InputError
from optgap.grid.progress import listener
from optgap.loading.ownership import loaded_libraries
from optgap.loading.pickling import Pickler
from optgap.loading.transport import Parcel
from optgap.running.inside.entering import entered
from optgap.running.inside.messages import PROGRESS_FILE, Origin, Outline
from optgap.scoring.building import build
from optgap.scoring.referee import Referee, referee_of
from optgap.simulation.offer import offer_of
from optgap.storage.records import Dependencies
from optgap.wording import one_line


@dataclass(frozen=True)
class SolvedGame:
    pickled: bytes
    referee: Referee
    dependencies: Dependencies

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
    listener.set(lambda share: (scratch / PROGRESS_FILE).write_text(f"{share:.3f}"))
    with entered(scratch, origin, [scenario]) as modules:
        instance = scenario.open(scratch)
        try:
            game = build(instance)
        except InputError as error:
            return Outline(refusal=one_line(error))
        pickled = Pickler().bytes_of(game)  # before it is played, which fills its caches
        offer = offer_of(game)
        solved = SolvedGame(pickled, referee_of(offer, split, paths), Dependencies(loaded_libraries(), modules))
    destination.write_bytes(pickle.dumps(solved))
    return Outline(offer.fields[1:], offer.actions.outline())
