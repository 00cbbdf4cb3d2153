"""The market maker's values and quotes, as tables by step and inventory.

With V⁺ the value after a step, dynamic programming over the inventory q gives the grid's optimum:

    V(q) = V⁺(q) − φq²Δ + λΔ Σ over both sides of max over δ of exp(−κδ) (δ + V⁺(q ± 1) − V⁺(q))

and the best depth is δ = 1/κ − V⁺(q ± 1) + V⁺(q), within its bounds. In continuous time ω = exp(κV) follows a
linear equation, which gives the published policy.
"""

import math
from functools import cached_property

import numpy as np
from scipy.linalg import expm

from optgap import Array
from optgap_scenarios.market_making.parameters import MarketMakingParameters

_SIDES = np.array([1, -1])  # a fill at the bid buys, and one at the ask sells
_TINY = 1e-300
_JUST_OUTSIDE = 1e-12  # its bound: where a published depth is cut, so that it counts as clipped


class Solution:
    """The last axis of each table is the inventory, from −max_inventory up.

    values: (steps + 1, levels), before each step.
    values_after: (steps, levels), after each step, with the terminal penalty that the last reward charges.
    optimal_depths, analytic_depths: (steps, sides, levels).
    for_scoring: (steps, 5, levels): what a step without fills loses, each side's change in value on a fill, and
        the analytic depths.
    """

    def __init__(self, parameters: MarketMakingParameters) -> None:
        self._parameters = parameters
        dt = parameters.horizon / parameters.steps
        levels = np.arange(-parameters.max_inventory, parameters.max_inventory + 1)
        self._can_fill = abs(levels + _SIDES[:, None]) <= parameters.max_inventory
        self.arrival_chance = parameters.arrival_rate * dt
        self.running_cost = parameters.running_penalty * dt * levels**2.0
        self._terminal_cost = parameters.terminal_penalty * levels**2.0

        self.values = np.zeros((parameters.steps + 1, len(levels)))
        self.values_after = np.empty((parameters.steps, len(levels)))
        for k in reversed(range(parameters.steps)):
            after = -self._terminal_cost if k == parameters.steps - 1 else self.values[k + 1]
            depths = self._best_depths(after)
            fill_chances = self._can_fill * self.arrival_chance * np.exp(-parameters.fill_decay * depths)
            self.values[k] = after - self.running_cost + (fill_chances * (depths + _change_on_fill(after))).sum(axis=0)
            self.values_after[k] = after
        self.continuous_values = self._continuous_values()
        self.optimal_depths = self._best_depths(self.values_after)
        self.analytic_depths = self._best_depths(self.continuous_values, _JUST_OUTSIDE)

    @cached_property
    def for_scoring(self) -> Array:
        idle_loss = self.values[:-1] - self.values_after + self.running_cost
        return np.hstack([idle_loss[:, None], _change_on_fill(self.values_after), self.analytic_depths])

    def _best_depths(self, values: Array, beyond: float = 0.0) -> Array:
        deepest = self._parameters.max_depth
        depths = (1 / self._parameters.fill_decay - _change_on_fill(values)).clip(-beyond, deepest + beyond)
        return np.where(self._can_fill, depths, deepest)

    def _continuous_values(self) -> Array:
        """Step log ω back, scaled by its largest entry so that nothing overflows."""
        decay = self._parameters.fill_decay
        levels = len(self.running_cost)
        neighbours = np.eye(levels, k=1) + np.eye(levels, k=-1)
        step_back = expm(self.arrival_chance / math.e * neighbours - decay * np.diag(self.running_cost))
        logs = np.empty((self._parameters.steps, levels))
        later = -decay * self._terminal_cost
        for k in reversed(range(len(logs))):
            logs[k] = later.max() + np.log(np.maximum(step_back @ np.exp(later - later.max()), _TINY))
            later = logs[k]
        return logs / decay


def _change_on_fill(values: Array) -> Array:
    """What a fill on each side does to the value: (…, sides, levels)."""
    return np.stack([np.roll(values, -side, axis=-1) - values for side in _SIDES], axis=-2)
