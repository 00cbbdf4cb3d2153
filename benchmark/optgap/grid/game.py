"""`optgap.solve`, and the game that it gives."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from optgap.contracts.game import Array, Game, Step, require_complete
from optgap.errors import InputError
from optgap.grid.accuracy import optimum_and_resolution
from optgap.grid.cache import Solution, cache_file, read_solution, write_solution
from optgap.grid.induction import Tables, induct
from optgap.grid.method import Method, method_for
from optgap.grid.progress import counting
from optgap.simulation.offer import Offer, offer_of

_SOLVED_METHODS = ("optimal", "value", "lookahead", "action_value", "tilt")
_KEPT = (
    *(
        "steps",
        "fields",
        "noises",
        "action_low",
        "action_high",
        "choices",
        "horizon",
        "hidden",
        "smooth",
        "plotted",
        "nominal",
    ),
    *("field_centre", "field_scale", "state_centre", "state_scale", "action_scale", "risk_aversion"),
    *("start", "observe", "observation", "step", "heuristic", "analytic", "infer", "metrics", "stress"),
)


def solve(
    game: Game, low: ArrayLike, high: ArrayLike, nodes: int | Sequence[int] | None = None, whole: Sequence[int] = ()
) -> Game:
    """The same game with its `optimum`, `resolution`, `value` and `optimal`, by backward induction on its own `step`.

    Args:
        game: with at most three states, three noises, and two actions or else choices.
        low: the least value of each state that good play meets.
        high: the greatest.
        nodes: how many to lay along each state, as one number or one for each; by default what a few seconds allow.
        whole: the indices of the states that are whole numbers. They get a node for each.

    Raises:
        InputError: if the game is too large, or good play leaves the box.
    """
    try:
        require_complete(game)
    except TypeError as error:
        raise InputError(str(error).replace("build must return", "solve takes")) from None
    game = game.unsolved if isinstance(game, SolvedGame) else game
    offer = offer_of(game)
    with np.errstate(all="ignore"):  # the grid tries states and actions that no policy would; a NaN is caught later
        method = method_for(offer, low, high, nodes, whole)
        file = cache_file(game, method)
        if not (solution := file and read_solution(file)):
            solution = _solution(offer, method)
            if file:
                write_solution(file, solution)
    values, optimum, resolution = solution
    return SolvedGame(Tables(offer, method, values), optimum, resolution)


def _solution(game: Offer, method: Method) -> Solution:
    coarser = method.coarser()
    with counting(game.steps * (method.grid.size + coarser.grid.size + 2 * method.paths(game.steps))) as advance:
        fine = induct(game, method, advance)
        return fine.values, *optimum_and_resolution(fine, induct(game, coarser, advance), advance)


class SolvedGame(Game):
    """A game and its tables. Controllers are handed the game without them."""

    def __init__(self, tables: Tables, optimum: float, resolution: float) -> None:
        self.unsolved = game = tables.game.source
        vars(self).update({name: getattr(game, name) for name in _KEPT if hasattr(game, name)})
        self.rewards = dict(game.rewards)
        self.rare_loss = game.rare_loss or None  # this optimum respects the bounds, so clipping hides nothing
        self.optimum = optimum
        self.resolution = resolution
        self.start_value = tables.start_value()
        self.tables = tables

    @property
    def model(self) -> Game:
        return self.unsolved.model

    def gives(self, method: str) -> bool:
        return method in _SOLVED_METHODS or (method in _KEPT and self.unsolved.gives(method))

    def optimal(self, step: Step, state: Array) -> Array:
        return _by_step(lambda *arguments: self.tables.greedy(*arguments)[0], step, state)

    def value(self, step: Step, state: Array) -> Array:
        return _by_step(self.tables.value, step, state)

    def lookahead(self, step: Step, state: Array, action: Array) -> tuple[Array, Array]:
        action = np.asarray(action, self.tables.game.actions.dtype)
        reward = _by_step(self.tables.expected_reward, step, state, action)
        return reward, _by_step(self.tables.action_value, step, state, action) - reward

    def action_value(self, step: Step, state: Array, action: Array, noise: Array) -> Array:
        action = np.asarray(action, self.tables.game.actions.dtype)
        return _by_step(self.tables.action_value, step, state, action, noise)

    def tilt(self, step: Step, state: Array, action: Array) -> Array:
        return _by_step(self.tables.tilt, step, state, np.asarray(action, self.tables.game.actions.dtype))


@np.errstate(all="ignore")
def _by_step(function: Callable[..., Any], step: Step, state: Array, *batches: Array) -> Array:
    """A function of one step's index, also where each path has its own."""
    arrays = [np.asarray(state, float), *map(np.asarray, batches)]
    if np.ndim(step) == 0:
        return function(int(step), *arrays)
    found = [function(int(each), *(batch[step == each] for batch in arrays)) for each in np.unique(step)]
    return np.concatenate(found)[np.argsort(np.argsort(step, kind="stable"))]
