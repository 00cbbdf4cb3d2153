"""The exact recursion over inventory.

Given the other side's quote, a side's best depth is the published half spread, less what a fill adds to the
certainty equivalent. So the two sides take turns until neither moves.
"""

import math

import numpy as np
from scipy.special import ndtri

import optgap
from optgap import Array, Step
from optgap_scenarios.avellaneda_stoikov.game import MAX_DEPTH, QuotingGame

_BOUGHT = np.array([0, 1, 0, 1])[:, None]  # the four outcomes of a step
_SOLD = np.array([0, 0, 1, 1])[:, None]
_MOST_TURNS = 500
_SETTLED = 1e-9


class SolvedQuotingGame(QuotingGame):
    """The game and its tables. Controllers are handed the game without them."""

    def __init__(self, game: QuotingGame) -> None:
        vars(self).update(vars(game))
        self._unsolved = game
        levels = np.arange(-self.max_inventory, self.max_inventory + 1)
        self._values = np.zeros((self.steps + 1, len(levels)))
        self._depths = np.empty((self.steps, len(levels), 2))
        for step in reversed(range(self.steps)):
            self._depths[step], self._values[step] = self._best(step, levels)
        self.optimum = float(self._values[0, self.max_inventory])

    @property
    def model(self) -> optgap.Game:
        return self._unsolved

    def value(self, step: Step, state: Array) -> Array:
        return self._values[step, self._place(state[:, 0])]

    def optimal(self, step: Step, state: Array) -> Array:
        return self._depths[step, self._place(state[:, 0])]

    def lookahead(self, step: Step, state: Array, action: Array) -> tuple[Array, Array]:
        reward = (self.fill_chances(state[:, 0], action.T) * action.T).sum(axis=0)
        return reward, self._equivalent(*self._outcomes(step, state[:, 0], action.T)) - reward

    def tilt(self, step: Step, state: Array, action: Array) -> Array:
        inventory = state[:, 0]
        payoffs, chances = self._outcomes(step, inventory, action.T)
        surprises = np.where(chances > 0, self._equivalent(payoffs, chances) - payoffs, 0)
        tilted = chances * np.exp(self.risk_aversion * surprises)
        bought, sold = tilted_fills = np.array([(tilted * side).sum(axis=0) for side in (_BOUGHT, _SOLD)])
        fills = self.fill_chances(inventory, action.T)
        density = np.exp(-(ndtri(fills) ** 2) / 2) / math.sqrt(2 * math.pi)
        shifts = density * (fills - tilted_fills) / np.maximum(fills * (1 - fills), 1e-300)
        return np.array([*shifts, -self.risk_aversion * self.move * (inventory + bought - sold)]).T

    def _place(self, inventory: Array) -> Array:
        return (inventory.astype(int) + self.max_inventory).clip(0, 2 * self.max_inventory)

    def _held(self, step: Step, inventory: Array) -> Array:
        """The worth of carrying this inventory through the step's price move, and on."""
        return self._values[step + 1, self._place(inventory)] - self.risk_aversion * (self.move * inventory) ** 2 / 2

    def _outcomes(self, step: Step, inventory: Array, depths: Array) -> tuple[Array, Array]:
        """The (4, paths) worth and chance of each outcome."""
        bid, ask = self.fill_chances(inventory, depths)
        chances = np.where(_BOUGHT, bid, 1 - bid) * np.where(_SOLD, ask, 1 - ask)
        return _BOUGHT * depths[0] + _SOLD * depths[1] + self._held(step, inventory + _BOUGHT - _SOLD), chances

    def _equivalent(self, payoffs: Array, chances: Array) -> Array:
        possible = np.where(chances > 0, payoffs, payoffs.max(axis=0))
        return optgap.certainty_equivalent(possible, chances, self.risk_aversion)

    def _best(self, step: int, levels: Array) -> tuple[Array, Array]:
        """Filling both sides, and filling neither, may each be a local optimum. So start from both."""
        inventory = np.tile(levels, 2)
        least = min(max(self.sure_depth, -MAX_DEPTH), MAX_DEPTH)
        depths = np.tile(np.repeat([least, MAX_DEPTH], len(levels)), (2, 1))
        held = {change: self._held(step, inventory + change) for change in (-1, 0, 1)}
        for _ in range(_MOST_TURNS):
            before = depths.copy()
            for side, change in enumerate((1, -1)):
                other = self.fill_chances(inventory, depths)[1 - side]
                chances = np.array([1 - other, other])
                filled = self._equivalent(np.array([held[change], depths[1 - side] + held[0]]), chances)
                unfilled = self._equivalent(np.array([held[0], depths[1 - side] + held[-change]]), chances)
                depths[side] = (self.half_spread - (filled - unfilled)).clip(least, MAX_DEPTH)
            if abs(depths - before).max() < _SETTLED:
                break
        values = self._equivalent(*self._outcomes(step, inventory, depths))
        best = np.arange(len(levels)) + len(levels) * values.reshape(2, -1).argmax(axis=0)
        return depths.T[best], values[best]
