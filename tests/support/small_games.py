"""Games for `optgap.solve`, each with its optimum from a recursion of its own."""

import numpy as np
from scipy import ndimage, stats

import optgap


class FromZero(optgap.Game):
    noises = 1

    def start(self, noise):
        return np.zeros((len(noise), len(self.fields)))

    def observe(self, step, state):
        return state


class Shop(FromZero):
    """A newsvendor, who may pay a fixed fee for an order."""

    steps, fields, action_low, action_high, action_scale = 8, ("stock",), 0.0, 30.0, 10.0

    def __init__(self, fee=0.0):
        self.fee = fee

    def step(self, step, state, action, noise):
        stock, demand = state + action, 10 * np.exp(0.3 * noise)
        sold = np.minimum(stock, demand)
        return stock - sold, (2 * sold - action - 0.1 * stock - self.fee * (action > 0))[:, 0]

    def best_payoff(self):
        """With demand and stock on one fine grid, the expectation is a convolution."""
        spacing = 0.005
        stock = np.arange(0, 70, spacing)
        chances = np.diff(stats.lognorm(0.3, scale=10).cdf(np.append(0, stock + spacing / 2)))
        unsold = np.convolve(stock, chances)[: len(stock)]
        value = np.zeros_like(stock)
        orders = round(30 / spacing)
        for _ in range(self.steps):
            later = value[0] + np.convolve(value - value[0], chances)[: len(stock)]
            held = 2 * (stock - unsold) - 1.1 * stock + later
            ordered = ndimage.maximum_filter1d(held, orders + 1, origin=-(orders // 2), mode="nearest")
            value = stock + np.maximum(held, ordered - self.fee)
        return value[0]


class LostSales(FromZero):
    """Zipkin's (2008) problem: Poisson demand of mean 5, whole orders, a holding cost of 1 and a penalty of 4."""

    action_low, action_high = 0.0, 12.0
    thresholds = stats.norm.ppf(stats.poisson(5).cdf(np.arange(25)))

    def __init__(self, steps, lead_time=2):
        self.steps = steps
        self.fields = ("on_hand", "due", "due_later")[:lead_time]

    def step(self, step, state, action, noise):
        demand = np.searchsorted(self.thresholds, noise[:, 0])
        left = np.maximum(state[:, 0] - demand, 0)
        after = np.column_stack([left + state[:, 1], state[:, 2:], action.round()])
        return after, -left - 4 * np.maximum(demand - state[:, 0], 0)

    def best_payoff(self):
        """At a lead time of 2."""
        stock, demand, due = np.arange(60), np.arange(30), np.arange(13)
        chances = stats.poisson(5).pmf(demand)
        left = np.maximum(stock[:, None] - demand, 0)
        cost = (left + 4 * np.maximum(demand - stock[:, None], 0)) @ chances
        value = np.zeros((60, 13))
        for _ in range(self.steps):
            ahead = value[np.minimum(left[:, None] + due[:, None], 59)]
            value = np.einsum("xqda,d->xqa", ahead, chances).max(axis=2) - cost[:, None]
        return value[0, 0]


class Bet(FromZero):
    """A stake a earns 1 + ε a unit, so a step is worth a − γa²/2."""

    steps, fields, action_low, action_high = 4, ("x",), 0.0, 2.0

    def __init__(self, risk_aversion, unit=1.0):
        self.risk_aversion, self.unit = risk_aversion, unit

    def step(self, step, state, action, noise):
        return state, self.unit * (action * (1 + noise))[:, 0]

    def analytic(self, step, state):
        return np.full_like(state, 0.1)
