"""Cartea and Jaimungal's market maker, solved exactly by dynamic programming over the inventory."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numba import njit, uint64
from scipy.linalg import expm
from scipy.special import ndtr

import optgap
from optgap import Array, Step

if TYPE_CHECKING:
    from optgap_scenarios.market_making import MarketMaking

_SIDES = np.array([1, -1])  # a fill at the bid buys, and one at the ask sells
_REWARD, _REALISED, _EXPECTED_REWARD, _EXPECTED_VALUE, _REGRET = range(2, 7)
_CELLS_PER_UNIT = 128
_TAILS = np.append(ndtr(-np.arange(5 * _CELLS_PER_UNIT) / _CELLS_PER_UNIT), 0)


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
        self._levels = np.arange(-most, most + 1)
        self._open = abs(self._levels + _SIDES[:, None]) <= most
        self._running = options.running_penalty * dt * self._levels**2.0
        self._terminal = options.terminal_penalty * self._levels**2.0

        # `_ahead[k]` is the value after step k, with the terminal penalty that the last reward charges.
        self._values, self._ahead = (np.zeros((self.steps + 1, 2 * most + 1)), np.empty((self.steps, 2 * most + 1)))
        for k in reversed(range(self.steps)):
            self._ahead[k] = ahead = -self._terminal if k == self.steps - 1 else self._values[k + 1]
            depths, change = self._best_depths(ahead), self._change(ahead)
            gains = self._open * self._arrival * np.exp(-options.fill_decay * depths) * (depths + change)
            self._values[k] = ahead - self._running + gains.sum(axis=0)
        self.optimum = float(self._values[0, most])
        self.continuous_values = self._continuous_values(dt)
        self._optimal, self._analytic = (self._best_depths(self._ahead), self._best_depths(self.continuous_values))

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
        rows = self._play(step, state, action, noise)
        return rows[:2].T, rows[_REWARD], rows[_REALISED]

    def lookahead(self, step: Step, state: Array, action: Array) -> tuple[Array, Array]:
        rows = self._play(step, state, action, np.zeros((2, len(state))).T)
        return rows[_EXPECTED_REWARD], rows[_EXPECTED_VALUE]

    def assess(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, Array, Array, Array]:
        rows = self._play(step, state, action, noise)
        return rows[:2].T, rows[_REALISED], rows[_REGRET], self.analytic(step, state)

    def _play(self, step: Step, state: Array, action: Array, noise: Array) -> Array:
        depths = np.ascontiguousarray(action.T)
        chances = _chances(depths, self._arrival, self.options.fill_decay)
        tables = self._running, self._terminal, self._ahead, self._values
        return _play(_each(step), state.T, depths, chances, noise.T, self._price_shock, *tables)


def _each(step: Step) -> Array:
    return np.array(step, np.int64, ndmin=1)


@njit(inline="always")
def _place(steps: Array, state: Array, path: int, table_steps: int, levels: int) -> tuple[int, int]:
    """A path's step and inventory as indices into the tables, which compiled code must not leave."""
    step = steps[path] if len(steps) > 1 else steps[0]
    level = int(state[1, path]) + levels // 2
    return uint64(min(max(step, 0), table_steps - 1)), uint64(min(max(level, 0), levels - 1))


@njit(cache=True)
def _look_up(table: Array, steps: Array, state: Array) -> Array:
    found = np.empty((table.shape[1], state.shape[1]))
    for path in range(state.shape[1]):
        step, level = _place(steps, state, path, len(table), table.shape[2])
        for row in range(len(found)):
            found[row, path] = table[step, row, level]
    return found


@njit(cache=True, fastmath={"contract"})
def _chances(depths: Array, arrival: float, decay: float) -> Array:
    """arrival × exp(−decay × depth). A series at 1/256 of the power, squared 8 times, vectorises; exp doesn't."""
    chances, flat = np.empty(depths.size), depths.ravel()
    for place in range(len(flat)):
        power, factor = max(-decay * flat[place], -60.0) / 256, 1.0
        for order in range(9, 0, -1):
            factor = 1 + power * (1 / order) * factor
        for _ in range(8):
            factor *= factor
        chances[place] = arrival * factor
    return chances.reshape(depths.shape)


@njit(inline="always")
def _in_tail(size: float, chance: float) -> bool:
    """Whether a normal draw of this size lies in the tail that has this chance. The table settles most."""
    cell = uint64(min(size * _CELLS_PER_UNIT, len(_TAILS) - 2))
    sure, possible = _TAILS[cell] < chance, _TAILS[cell + uint64(1)] < chance
    return sure if sure == possible else math.erfc(size * math.sqrt(0.5)) < 2 * chance


@njit(cache=True, fastmath={"contract"})
def _play(
    steps: Array, state: Array, depths: Array, chances: Array, noise: Array, price_shock: float,
    running: Array, terminal: Array, ahead: Array, values: Array,
) -> Array:  # fmt: skip
    """The next price and inventory, then the rows named at the top of this file."""
    rows, top, one = np.empty((7, state.shape[1])), uint64(len(running) - 1), uint64(1)
    for path in range(state.shape[1]):
        step, level = _place(steps, state, path, len(ahead), len(running))
        above, below, last = level + uint64(level < top), level - uint64(level > 0), step + one == len(ahead)
        buy, sell = chances[0, path] * (level < top), chances[1, path] * (level > 0)
        here = ahead[step, level]
        earned = buy * depths[0, path] + sell * depths[1, path] - running[level]
        later = here + buy * (ahead[step, above] - here) + sell * (ahead[step, below] - here)
        rows[_EXPECTED_REWARD, path], rows[_EXPECTED_VALUE, path] = earned + last * later, (not last) * later
        rows[_REGRET, path] = max(0.0, values[step, level] - earned - later)

        # The draw's lower tail is a fill at the bid, and its upper tail one at the ask.
        side = uint64(noise[0, path] > 0)
        fills = _in_tail(abs(noise[0, path]), chances[side, path]) & (level != top * (one - side))
        after = level + uint64(fills) - uint64(2) * uint64(fills) * side
        reward = fills * depths[side, path] - running[level] - last * terminal[after]
        move, held = price_shock * noise[1, path], np.int64(after) - len(running) // 2
        rows[0, path], rows[1, path] = state[0, path] + move, held
        rows[_REWARD, path], rows[_REALISED, path] = reward, reward + held * move
    return rows
