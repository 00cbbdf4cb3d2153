"""Building a scenario's game."""

from optgap.contracts.game import Game, require_complete
from optgap.errors import InputError
from optgap.loading.ownership import place_of
from optgap.plugins import Scenario
from optgap.simulation.seeding import seed_globals
from optgap.wording import one_line


def build(scenario: Scenario) -> Game:
    """The whole game, from the same seed wherever it is built. An ill-posed one raises InputError."""
    seed_globals("solve")
    try:
        game = scenario.game
    except InputError:
        raise
    except ValueError as error:
        raise InputError(one_line(error).removeprefix("ValueError: ") + place_of(error)) from error
    require_complete(game)
    return game
