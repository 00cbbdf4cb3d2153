"""The game, without its solution."""

import math

import numpy as np
from scipy.special import ndtr

import optgap
from optgap import Array, Step

_DAY = 1 / 250
_SPOT = 100.0
_BOX = 4.5  # deviations of the last log price
_HOLDING_NODES = 21
_NODES_A_MOVE = 2.0  # of the price, to a day's deviation


class HedgingGame(optgap.Game):
    """The state is (holding, price), and the action the new holding."""

    fields = ("holding", "price")
    noises = 1
    action_low = 0.0
    action_high = 1.0
    action_scale = 0.5
    rare_loss = None

    def __init__(self, steps: int, strike: float, volatility: float, cost: float, risk_aversion: float) -> None:
        self.steps = steps
        self.horizon = steps * _DAY
        self.strike = strike
        self.cost = cost
        self.risk_aversion = risk_aversion
        self.daily = volatility * math.sqrt(_DAY)
        self.field_centre = self.state_centre = (0.5, _SPOT)
        self.field_scale = self.state_scale = (0.5, _SPOT * self.daily * math.sqrt(steps))

    def box(self) -> tuple[list[float], list[float]]:
        factor = math.exp(_BOX * self.daily * math.sqrt(self.steps))
        return [0.0, _SPOT / factor], [1.0, _SPOT * factor]

    def nodes(self) -> list[int]:
        """Near expiry the value bends within a day's move of the strike."""
        return [_HOLDING_NODES, 2 * math.ceil(_NODES_A_MOVE * _BOX * math.sqrt(max(self.steps, 20))) + 1]

    def start(self, noise: Array) -> Array:
        return np.tile([0.0, _SPOT], (len(noise), 1))

    def observe(self, step: Step, state: Array) -> Array:
        return state

    def infer(self, step: Step, estimate: Array, action: Array, observed: Array) -> Array:
        return observed.copy()

    def step(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, ...]:
        holding, price = state.T
        held = action[:, 0]
        next_price = price * np.exp(self.daily * (noise[:, 0] - self.daily / 2))
        owed = self._call(step + 1, next_price) - self._call(step, price)
        reward = held * (next_price - price) - owed - self.cost * price * abs(held - holding)
        return np.array([held, next_price]).T, reward

    def _moneyness(self, step: Step, price: Array) -> tuple[Array, Array]:
        """Black and Scholes's d₁, and the deviation of the log price until expiry. That stays just above 0."""
        deviation = self.daily * np.sqrt(np.maximum(self.steps - step, 1e-200))
        return np.log(price / self.strike) / deviation + deviation / 2, deviation

    def _call(self, step: Step, price: Array) -> Array:
        moneyness, deviation = self._moneyness(step, price)
        return price * ndtr(moneyness) - self.strike * ndtr(moneyness - deviation)

    def heuristic(self, step: Step, observed: Array) -> Array:
        """The delta."""
        return ndtr(self._moneyness(step, observed[:, 1])[0])[:, None]

    def analytic(self, step: Step, state: Array) -> Array:
        """Whalley and Wilmott's band around the delta. With no aversion it has no edge."""
        holding, price = state.T
        if not self.risk_aversion:
            return holding[:, None].copy()
        moneyness, deviation = self._moneyness(step, price)
        delta = ndtr(moneyness)
        gamma = np.exp(-(moneyness**2) / 2) / (math.sqrt(2 * math.pi) * price * deviation)
        half_width = np.cbrt(1.5 * self.cost * price * gamma**2 / self.risk_aversion)
        return np.clip(holding, delta - half_width, delta + half_width)[:, None]
