"""The game, without its solution."""

import math

import numpy as np

import optgap
from optgap import Array, Step

_MONTH = 1 / 12


class MertonGame(optgap.Game):
    """The state is the stock's share of wealth, the action its new share, and the reward the change in log wealth."""

    fields = ("weight",)
    noises = 1
    action_low = 0.0
    action_high = 1.0
    action_scale = 0.25
    field_centre = state_centre = 0.5
    field_scale = state_scale = 0.25
    rare_loss = None

    def __init__(self, steps: int, drift: float, volatility: float, cost: float, relative_risk_aversion: float) -> None:
        self.steps = steps
        self.horizon = steps * _MONTH
        self.cost = cost
        self.risk_aversion = relative_risk_aversion - 1
        self.log_drift = (drift - volatility**2 / 2) * _MONTH
        self.monthly = volatility * math.sqrt(_MONTH)
        self.merton_weight = ideal = min(max(drift / (relative_risk_aversion * volatility**2), 0.0), 1.0)
        self.half_width = math.cbrt(1.5 * cost * (ideal * (1 - ideal)) ** 2 / relative_risk_aversion)

    def start(self, noise: Array) -> Array:
        return np.zeros((len(noise), 1))

    def observe(self, step: Step, state: Array) -> Array:
        return state

    def infer(self, step: Step, estimate: Array, action: Array, observed: Array) -> Array:
        return observed.copy()

    def step(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, ...]:
        stock = action * np.exp(self.log_drift + self.monthly * noise)
        wealth = 1 - action + stock
        return stock / wealth, np.log(wealth * (1 - self.cost * abs(action - state)))[:, 0]

    def heuristic(self, step: Step, observed: Array) -> Array:
        return np.full_like(observed, self.merton_weight)

    def analytic(self, step: Step, state: Array) -> Array:
        """The small-cost band around Merton's weight."""
        return state.clip(self.merton_weight - self.half_width, self.merton_weight + self.half_width)
