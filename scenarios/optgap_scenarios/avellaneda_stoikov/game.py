"""The game, without its solution."""

import math

import numpy as np
from scipy.special import ndtr

import optgap
from optgap import Array, Step

MAX_DEPTH = 6.0


class QuotingGame(optgap.Game):
    """The state is the inventory, and the actions are depths. The noises decide each side's fill, and the price."""

    fields = ("inventory",)
    noises = 3
    action_low = (-MAX_DEPTH, -MAX_DEPTH)
    action_high = (MAX_DEPTH, MAX_DEPTH)
    smooth = False
    rare_loss = None

    def __init__(
        self, steps: int, volatility: float, intensity: float, decay: float, risk_aversion: float, max_inventory: int
    ) -> None:
        self.steps = steps
        self.volatility = volatility
        self.decay = decay
        self.risk_aversion = risk_aversion
        self.max_inventory = max_inventory
        self.move = volatility / math.sqrt(steps)
        self.sure_depth = math.log(intensity / steps) / decay
        """A quote at this depth or less always fills."""
        self.half_spread = math.log1p(risk_aversion / decay) / risk_aversion if risk_aversion else 1 / decay
        self.action_scale = min(1 / decay, MAX_DEPTH)
        self.field_scale = self.state_scale = min(3.0, max_inventory)

    def start(self, noise: Array) -> Array:
        return np.zeros((len(noise), 1))

    def observe(self, step: Step, state: Array) -> Array:
        return state

    def infer(self, step: Step, estimate: Array, action: Array, observed: Array) -> Array:
        return observed.copy()

    def fill_chances(self, inventory: Array, depths: Array) -> Array:
        """(2, paths), from depths of that shape."""
        is_open = np.array([inventory < self.max_inventory, inventory > -self.max_inventory])
        return np.exp(self.decay * np.minimum(self.sure_depth - depths, 0)) * is_open

    def step(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, ...]:
        fills = ndtr(noise.T[:2]) < self.fill_chances(state[:, 0], action.T)
        inventory = state[:, 0] + fills[0] - fills[1]
        return inventory[:, None], (fills * action.T).sum(axis=0) + inventory * self.move * noise[:, 2]

    def heuristic(self, step: Step, observed: Array) -> Array:
        """The published spread, around the mid-price."""
        return self.analytic(step, np.zeros_like(observed))

    def analytic(self, step: Step, state: Array) -> Array:
        """The published spread, around the reservation price."""
        risk = self.risk_aversion * self.volatility**2 * (1 - step / self.steps)
        inventory = state[:, 0]
        return np.array([self.half_spread + risk * (0.5 + inventory), self.half_spread + risk * (0.5 - inventory)]).T
