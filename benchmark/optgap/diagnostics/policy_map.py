"""A policy's action beside the optimal one, over the states that it visits in a game of one or two fields."""

from collections import defaultdict

import numpy as np
import pandas as pd

from optgap.contracts.game import Array
from optgap.contracts.observation import Policy
from optgap.errors import InputError
from optgap.simulation.actions import ActionSpace, by_action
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
_ROUNDING = 1e-6


def can_map(game: Offer) -> bool:
    return len(game.fields) <= 3 and "optimal" in game.rules and game.optimum is not None


def policy_map(game: Offer, policy: Policy, split: str, paths: int, oracle: bool) -> pd.DataFrame:
    """Its index has each cell's middle. Time takes the place of a field that never varies, beside one that does."""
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

    if not len(weight):
        raise InputError("no choice makes any difference in the states that this policy visits")
    fields = dict(zip(game.fields, observed.T, strict=True))
    time = fields.pop("time")
    columns = (_choice_columns if game.actions.choices else _trade_columns)(game.actions, observed[:, 1:], action, best)
    varying = {name: field for name, field in fields.items() if np.ptp(field)}
    if len(varying) == 1 < len(fields):
        fields = {"time": time} | varying
    cells = [pd.Index(_cell_middles(field, _CELLS[len(fields)]), name=name) for name, field in fields.items()]
    sums = (
        pd.DataFrame({"visit_share": 1.0} | columns | {"regret_share": lost}).mul(weight, axis=0).groupby(cells).sum()
    )
    table = sums.div(sums.visit_share, axis=0)
    table["visit_share"] = sums.visit_share / sums.visit_share.sum()
    table["regret_share"] = (
        sums.regret_share / sums.regret_share.sum() if sums.regret_share.any() else table.visit_share
    )
    table["regret"] = regret.mean * table.regret_share
    for name in ("choice", "optimal_choice") if game.actions.choices else ():
        shares = table[[f"{name}={choice}" for choice in game.actions.choices]]
        table[name] = np.array(game.actions.choices)[shares.to_numpy().argmax(axis=1)]
    if game.risk_aversion:
        table = table.assign(risk_aversion=game.risk_aversion, regret_is_bound=regret.is_bound)
    return table


def _trade_columns(actions: ActionSpace, fields: Array, action: Array, best: Array) -> dict[str, Array]:
    # Where the action is a new holding, no trade is the action that equals the old one.
    held = next((place for place, field in enumerate(fields.T) if _is_often_kept(field, best)), None)
    no_trade = actions.idle if held is None else fields[:, held, None]
    columns = by_action("action", action.T) | by_action("optimal_action", best.T)
    for name, taken in (("no_trade_share", action), ("optimal_no_trade_share", best)):
        columns[name] = (abs(taken - no_trade) <= _NO_TRADE * actions.scale).all(axis=1)
    if held is not None:
        columns |= by_action("trade", (action - no_trade).T) | by_action("optimal_trade", (best - no_trade).T)
    return columns


def _choice_columns(actions: ActionSpace, fields: Array, action: Array, best: Array) -> dict[str, Array]:
    return {
        f"{name}={choice}": taken[:, 0] == index
        for name, taken in (("choice", action), ("optimal_choice", best))
        for index, choice in enumerate(actions.choices)
    }


class _Visits:
    """A visit's loss is against the optimal action there, and so holds none of a table's error in the value.

    A visit is left out if all choices are worth the same there, as they are once an option has been exercised.
    """

    def __init__(self, game: Offer, stride: int) -> None:
        self.steps = range(min(stride, game.steps) // 2, game.steps, stride)
        self.columns: dict[str, list[Array]] = defaultdict(list)
        self._game = game

    def see(self, transition: Transition) -> None:
        game = self._game
        step, state = transition.step, transition.state

        def value_of(action: Array) -> Array:
            assert game.solution
            return np.add(*game.solution.lookahead(step, state, action))

        best = game.actions.clip(game.rules["optimal"](step, state))
        best_value = value_of(best)
        matters = np.full(len(state), not game.actions.choices)
        for choice in range(len(game.actions.choices)):
            matters |= value_of(np.full_like(best, choice)) < best_value - _ROUNDING * abs(best_value).max()
        seen = {
            "observed": game.observation(step, state),
            "weight": transition.batch.weights,
            "action": transition.action,
            "best": best,
            "lost": np.maximum(best_value - value_of(transition.action), 0),
        }
        for name, column in seen.items():
            self.columns[name].append(column[matters])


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
