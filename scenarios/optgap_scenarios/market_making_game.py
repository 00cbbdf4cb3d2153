"""Cartea and Jaimungal's market maker, solved exactly by dynamic programming over the inventory."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numba import njit
from scipy.linalg import expm
from scipy.special import ndtri

import optgap
from optgap import Array, Step

if TYPE_CHECKING:
    from optgap_scenarios.market_making import MarketMaking

_SIDES = np.array([1, -1])  # a fill at the bid buys, and one at the ask sells


class MarketMakingGame(optgap.Game):
    """The state is (price, inventory), and the action is the depths (bid, ask)."""

    fields = ("price", "inventory")
    noises = 2
    plotted = "inventory"
    floor = 0.0

    def __init__(self, options: "MarketMaking") -> None:
        self.options, self.steps, self.horizon = options, options.steps, options.horizon
        dt, most = options.horizon / options.steps, options.max_inventory
        self.action_low, self.action_high = np.zeros(2), np.full(2, options.max_depth)
        self.action_scale = min(1 / options.fill_decay, options.max_depth / 2)
        self.field_centre = self.state_centre = np.array([100.0, 0.0])
        price_scale = options.price_vol * math.sqrt(options.horizon / 2) or 1.0
        self.field_scale = self.state_scale = np.array([price_scale, most / 4])
        self._arrival, self._price_shock = options.arrival_rate * dt, options.price_vol * math.sqrt(dt)
        self._quiet = float(-ndtri(self._arrival))  # no order arrives while the noise is nearer 0 than this
        self._levels = np.arange(-most, most + 1)
        self._open = abs(self._levels + _SIDES[:, None]) <= most
        self._running = options.running_penalty * dt * self._levels**2.0
        self._terminal = options.terminal_penalty * self._levels**2.0

        # `_ahead[k]` is the value after step k, with the terminal penalty that the last reward charges.
        self._values, self._ahead = (
            np.zeros((self.steps + 1, 2 * most + 1)),
            np.empty((self.steps, 2 * most + 1)),
        )
        for k in reversed(range(self.steps)):
            self._ahead[k] = ahead = -self._terminal if k == self.steps - 1 else self._values[k + 1]
            depths, change = self._best_depths(ahead), self._change(ahead)
            gains = self._open * self._arrival * np.exp(-options.fill_decay * depths) * (depths + change)
            self._values[k] = ahead - self._running + gains.sum(axis=0)
        self.optimum = float(self._values[0, most])
        self.continuous_values = self._continuous_values(dt)
        self._optimal, self._analytic = (
            self._best_depths(self._ahead),
            self._best_depths(self.continuous_values),
        )

    @staticmethod
    def _change(values: Array) -> Array:
        """What a fill on each side does to the value: (…, side, inventory)."""
        return np.stack([np.roll(values, -side, axis=-1) - values for side in _SIDES], axis=-2)

    def _best_depths(self, values: Array) -> Array:
        depths = (1 / self.options.fill_decay - self._change(values)).clip(0, self.options.max_depth)
        return np.where(self._open, depths, self.options.max_depth)

    def _continuous_values(self, dt: float) -> Array:
        """The published solution: exp(fill_decay × value) follows a linear equation."""
        decay, size = self.options.fill_decay, len(self._levels)
        neighbours = np.eye(size, k=1) + np.eye(size, k=-1)
        back = expm(self._arrival / math.e * neighbours - decay * np.diag(self._running))
        values, later = np.empty((self.steps, size)), -decay * self._terminal
        for k in reversed(range(self.steps)):
            values[k] = later = later.max() + np.log(np.maximum(back @ np.exp(later - later.max()), 1e-300))
        return values / decay

    def start(self, noise: Array) -> Array:
        return np.repeat([[100.0], [0.0]], len(noise), axis=1).T

    def observe(self, step: Step, state: Array) -> Array:
        return state

    def infer(self, step: Step, estimate: Array, action: Array, observed: Array) -> Array:
        return observed.copy()

    def analytic(self, step: Step, state: Array) -> Array:
        return _look_up(self._analytic, _each(step), state.T).T

    def optimal(self, step: Step, state: Array) -> Array:
        return _look_up(self._optimal, _each(step), state.T).T

    def value(self, step: Step, state: Array) -> Array:
        return _look_up(self._values[:, None], _each(step), state.T)[0]

    def step(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, ...]:
        market = self._arrival, self._quiet, self.options.fill_decay, self._price_shock
        penalties = self._running, self._terminal, self.steps - 1
        outcome = _step(_each(step), state.T, action.T, noise.T, *market, *penalties)
        return outcome[:2].T, outcome[2], outcome[3]

    def lookahead(self, step: Step, state: Array, action: Array) -> tuple[Array, Array]:
        reward, next_value, _ = self._expect(step, state, action)
        return reward, next_value

    def loss(self, step: Step, state: Array, action: Array) -> Array:
        return self._expect(step, state, action)[2]

    def _expect(self, step: Step, state: Array, action: Array) -> Array:
        tables = self._running, self._ahead, self._values
        return _expect(_each(step), state.T, action.T, self._arrival, self.options.fill_decay, *tables)


def _each(step: Step) -> Array:
    return np.array(step, np.int64, ndmin=1)


@njit(inline="always")
def _place(steps: Array, state: Array, path: int, table_steps: int, levels: int) -> tuple[int, int]:
    """A path's step and inventory as indices into the tables, which compiled code must not leave."""
    step = steps[path] if len(steps) > 1 else steps[0]
    return min(max(step, 0), table_steps - 1), min(max(int(state[1, path]) + levels // 2, 0), levels - 1)


@njit(cache=True)
def _look_up(table: Array, steps: Array, state: Array) -> Array:
    found = np.empty((table.shape[1], state.shape[1]))
    for path in range(state.shape[1]):
        step, level = _place(steps, state, path, len(table), table.shape[2])
        for row in range(len(found)):
            found[row, path] = table[step, row, level]
    return found


@njit(cache=True, error_model="numpy")
def _step(
    steps: Array, state: Array, depths: Array, noise: Array, arrival: float, quiet: float, decay: float,
    price_shock: float, running: Array, terminal: Array, last: int,
) -> Array:  # fmt: skip
    """Rows: the next price and inventory, the reward, and the change in the objective."""
    outcome, levels = np.empty((4, state.shape[1])), len(running)
    for path in range(state.shape[1]):
        step, level = _place(steps, state, path, last + 1, levels)
        reward, draw = -running[level], noise[0, path]
        if abs(draw) > quiet:
            # Each tail of the draw is an order on one side, and the far part of that tail is a fill.
            side = int(draw > 0)
            after, depth = level + 1 - 2 * side, depths[side, path]
            fills = math.erfc(abs(draw) * math.sqrt(0.5)) < 2 * arrival * math.exp(-decay * depth)
            fills &= (after >= 0) & (after < levels)
            level, reward = level + fills * (after - level), reward + fills * depth
        if step == last:
            reward -= terminal[level]
        move, held = price_shock * noise[1, path], level - levels // 2
        outcome[0, path], outcome[1, path] = state[0, path] + move, held
        outcome[2, path], outcome[3, path] = reward, reward + held * move
    return outcome


@njit(cache=True, error_model="numpy")
def _expect(
    steps: Array,
    state: Array,
    depths: Array,
    arrival: float,
    decay: float,
    running: Array,
    ahead: Array,
    values: Array,
) -> Array:
    """Rows: the expected reward, the expected next value, and the regret."""
    expected, levels = np.empty((3, state.shape[1])), len(running)
    for path in range(state.shape[1]):
        step, level = _place(steps, state, path, len(ahead), levels)
        reward, later = -running[level], ahead[step, level]
        for side in range(2):
            after = level + 1 - 2 * side
            if 0 <= after < levels:
                chance = arrival * math.exp(-decay * depths[side, path])
                reward += chance * depths[side, path]
                later += chance * (ahead[step, after] - ahead[step, level])
        if step == len(ahead) - 1:
            reward, later = reward + later, 0.0
        expected[0, path], expected[1, path] = reward, later
        expected[2, path] = max(0.0, values[step, level] - reward - later)
    return expected
