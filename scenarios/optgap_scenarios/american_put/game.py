"""The game, without its solution."""

import math

import numpy as np
from scipy.special import ndtr

import optgap
from optgap import Array, Step

_BOX = 5.0  # deviations of the last log price
_NODES_A_MOVE = 6.0  # of the log price, to a step's deviation
_MOST_NODES = 1201
_HALVINGS = 50


class PutGame(optgap.Game):
    """The state is (log price, alive). Step k decides at the time (k + 1)Δ."""

    fields = ("price", "alive")
    noises = 1
    choices = ("hold", "exercise")
    rare_loss = None

    def __init__(self, steps: int, spot: float, strike: float, rate: float, volatility: float, horizon: float) -> None:
        self.steps = steps
        self.horizon = horizon
        self.log_spot = math.log(spot)
        self.strike = strike
        self.rate = rate
        self.volatility = volatility
        self.interval = horizon / steps
        self.log_drift = (rate - volatility**2 / 2) * self.interval
        self.log_deviation = volatility * math.sqrt(self.interval)
        spread = volatility * math.sqrt(horizon / 2)  # half way to expiry
        self.state_centre = (self.log_spot, 0.5)
        self.state_scale = (spread, 0.5)
        self.field_centre = (spot, 0.5)
        self.field_scale = (spot * spread, 0.5)
        self.boundary = np.append(self._critical_prices(np.arange(steps - 1)), strike)

    def box(self) -> tuple[list[float], list[float]]:
        spread = _BOX * self.log_deviation * math.sqrt(self.steps)
        drift = self.log_drift * self.steps
        return [self.log_spot + min(drift, 0) - spread, 0], [self.log_spot + max(drift, 0) + spread, 1]

    def nodes(self) -> int:
        return min(2 * math.ceil(_NODES_A_MOVE * _BOX * math.sqrt(max(self.steps, 50))) + 1, _MOST_NODES)

    def start(self, noise: Array) -> Array:
        return np.array([self._moved(self.log_spot, noise), np.ones(len(noise))]).T

    def observe(self, step: Step, state: Array) -> Array:
        return np.array([np.exp(state[:, 0]), state[:, 1]]).T

    def infer(self, step: Step, estimate: Array, action: Array, observed: Array) -> Array:
        return np.array([np.log(observed[:, 0]), observed[:, 1]]).T

    def step(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, ...]:
        log_price, alive = state.T
        exercised = alive * ((action[:, 0] == 1) | (step == self.steps - 1))
        gain = np.maximum(self.strike - np.exp(log_price), 0)
        reward = exercised * gain * np.exp(-self.rate * self.interval * (step + 1))
        return np.array([self._moved(log_price, noise), alive - exercised]).T, reward

    def heuristic(self, step: Step, observed: Array) -> Array:
        """Exercise once that pays more than a European put is worth."""
        price, alive = observed.T
        return _exercise_if((alive > 0) & (self.strike - price > self._european(step, price)[0]))

    def analytic(self, step: Step, state: Array) -> Array:
        """Exercise below Barone-Adesi and Whaley's critical price."""
        log_price, alive = state.T
        return _exercise_if((alive > 0) & (np.exp(log_price) < self.boundary[step]))

    def _moved(self, log_price: Array | float, noise: Array) -> Array:
        return log_price + self.log_drift + self.log_deviation * noise[:, 0]

    def _years_left(self, step: Step) -> Array:
        return self.interval * np.maximum(self.steps - 1 - step, 1e-200)

    def _european(self, step: Step, price: Array) -> tuple[Array, Array]:
        """Black and Scholes's price of the put, and its delta."""
        years = self._years_left(step)
        deviation = self.volatility * np.sqrt(years)
        moneyness = (np.log(price / self.strike) + self.rate * years) / deviation + deviation / 2
        delta = -ndtr(-moneyness)
        return self.strike * np.exp(-self.rate * years) * ndtr(deviation - moneyness) + price * delta, delta

    def _critical_prices(self, steps: Array) -> Array:
        """The S at which K − S = p(S) − (1 + p'(S)) S / q, by bisection. Without interest, waiting is always better."""
        if self.rate <= 0:
            return np.zeros(len(steps))
        ratio = 2 * self.rate / self.volatility**2
        q = (1 - ratio - np.sqrt((1 - ratio) ** 2 - 4 * ratio / np.expm1(-self.rate * self._years_left(steps)))) / 2
        price = np.full(len(steps), self.strike / 2)
        for halving in range(2, _HALVINGS):
            european, delta = self._european(steps, price)
            is_below = self.strike - price > european - (1 + delta) * price / q
            price += np.where(is_below, 1, -1) * self.strike / 2**halving
        return price


def _exercise_if(condition: Array) -> Array:
    return condition[:, None].astype(np.int64)
