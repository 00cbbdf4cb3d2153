"""A policy's action beside the optimal one, over the states that it visits in a game of one or two fields."""

from collections import defaultdict

import numpy as np
import pandas as pd

from optgap.contracts.game import Array
from optgap.contracts.observation import Policy
from optgap.diagnostics.trajectories import by_action
from optgap.errors import InputError
from optgap.simulation.offer import Offer
from optgap.simulation.rollout import Transition, score
from optgap.simulation.sample import draw_sample
from optgap.statistics.intervals import PathValues
from optgap.statistics.risk import bounded_if_rare

_MOST_VISITS = 400_000
_CELLS = {1: 41, 2: 25}  # along each field, by the number of fields
_TAIL = 0.002  # of the visits, which join the cell at each end
_NO_TRADE = 0.05  # of an action's scale
_OFTEN = 0.05


def can_map(game: Offer) -> bool:
    return len(game.fields) <= 3 and "optimal" in game.rules and game.optimum is not None


def policy_map(game: Offer, policy: Policy, split: str, paths: int, oracle: bool) -> pd.DataFrame:
    """Its index has the middle of each cell."""
    if not can_map(game):
        raise InputError(
            "explain needs a solved game that is linear-quadratic or has one or two fields; "
            "optgap.trajectories works on any"
        )
    sample = draw_sample(game, split, paths)
    visits = _Visits(game, stride=1 + len(sample.weights) * game.steps // _MOST_VISITS)
    losses = score(game, policy, sample, oracle=oracle, watchers=[visits]).per_path["loss"]
    regret = bounded_if_rare(PathValues(losses[None], sample.weights, paths), game.risk_aversion)
    observed, weight, action, best, lost = map(np.concatenate, visits.columns.values())

    # Where the action is a new holding, no trade is the action that equals the old one.
    held = next((place for place, field in enumerate(observed.T) if _is_often_kept(field, best)), None)
    no_trade = game.actions.idle if held is None else observed[:, held, None]
    columns = by_action("action", action.T) | by_action("optimal_action", best.T)
    for name, actions in (("no_trade_share", action), ("optimal_no_trade_share", best)):
        columns[name] = (abs(actions - no_trade) <= _NO_TRADE * game.actions.scale).all(axis=1)
    if held is not None:
        columns |= by_action("trade", (action - no_trade).T) | by_action("optimal_trade", (best - no_trade).T)

    names = game.fields[1:]
    cells = [
        pd.Index(_cell_middles(field, _CELLS[len(names)]), name=name)
        for name, field in zip(names, observed.T, strict=True)
    ]
    sums = (
        pd.DataFrame({"visit_share": 1.0} | columns | {"regret_share": lost}).mul(weight, axis=0).groupby(cells).sum()
    )
    table = sums.div(sums.visit_share, axis=0)
    table["visit_share"] = sums.visit_share / sums.visit_share.sum()
    table["regret_share"] = (
        sums.regret_share / sums.regret_share.sum() if sums.regret_share.any() else table.visit_share
    )
    table["regret"] = regret.mean * table.regret_share
    if game.risk_aversion:
        table = table.assign(risk_aversion=game.risk_aversion, regret_is_bound=regret.is_bound)
    return table


class _Visits:
    """A visit's loss is against the optimal action there, and so holds none of a table's error in the value."""

    def __init__(self, game: Offer, stride: int) -> None:
        self.steps = range(min(stride, game.steps) // 2, game.steps, stride)
        self.columns: dict[str, list[Array]] = defaultdict(list)
        self._game = game

    def see(self, transition: Transition) -> None:
        game = self._game
        assert game.solution
        step, state = transition.step, transition.state
        best = game.actions.clip(game.rules["optimal"](step, state))
        values = [np.add(*game.solution.lookahead(step, state, action)) for action in (best, transition.action)]
        self.columns["observed"].append(game.observation(step, state)[:, 1:])
        self.columns["weight"].append(transition.batch.weights)
        self.columns["action"].append(transition.action)
        self.columns["best"].append(best)
        self.columns["lost"].append(np.maximum(values[0] - values[1], 0))


def _is_often_kept(field: Array, best: Array) -> bool:
    return best.shape[1] == 1 and ((best[:, 0] == field) & (field != 0)).mean() > _OFTEN


def _cell_middles(field: Array, cells: int) -> Array:
    """A field that takes few values keeps them."""
    if len(np.unique(field)) <= 2 * cells:
        return field
    low, high = np.quantile(field, [_TAIL, 1 - _TAIL])
    width = (high - low) / (cells - 1) or 1.0
    middles = low + width * ((field - low) / width).round().clip(0, cells - 1)
    return middles.round(2 - int(np.floor(np.log10(width))))
