"""The market maker's step, compiled. Batches are (columns, paths), and indices are unsigned for speed."""

import math

import numpy as np
from numba import njit, uint64
from scipy.special import ndtr

import optgap
from optgap import Array

PRICE, INVENTORY, REWARD, REALISED, EXPECTED_REWARD, EXPECTED_VALUE, REGRET = range(7)
"""The rows that `play` returns. The first two are the state's."""
_BID, _ASK = range(2)
_ORDER_NOISE, _PRICE_NOISE = range(2)

_SQUARINGS = 8
_SERIES_ORDER = 9
_LEAST_EXPONENT = -60.0
_CELLS_PER_UNIT = 128
_TAILS = np.append(ndtr(-np.arange(5 * _CELLS_PER_UNIT) / _CELLS_PER_UNIT), 0)


@njit(inline="always")
def _place(steps: Array, state: Array, path: int, table_steps: int, levels: int) -> tuple[int, int]:
    """A path's step and inventory as indices into the tables, which compiled code must not leave."""
    step = steps[path] if len(steps) > 1 else steps[0]
    level = int(state[INVENTORY, path]) + levels // 2
    return uint64(min(max(step, 0), table_steps - 1)), uint64(min(max(level, 0), levels - 1))


@optgap.kernel()
def look_up(table: Array, steps: Array, state: Array) -> Array:
    """Each path's entries of a (steps, rows, levels) table."""
    found = np.empty((table.shape[1], state.shape[1]))
    for path in range(state.shape[1]):
        step, level = _place(steps, state, path, len(table), table.shape[2])
        for row in range(len(found)):
            found[row, path] = table[step, row, level]
    return found


@optgap.kernel(fastmath={"contract"})
def fill_chances(depths: Array, arrival_chance: float, decay: float) -> Array:
    """arrival_chance × exp(−decay × depth).

    Unlike exp, a series at 1/256 of the power, squared 8 times, vectorises.
    """
    flat = depths.ravel()
    chances = np.empty(depths.size)
    for place in range(len(flat)):
        power = max(-decay * flat[place], _LEAST_EXPONENT) / 2**_SQUARINGS
        factor = 1.0
        for order in range(_SERIES_ORDER, 0, -1):
            factor = 1 + power * (1 / order) * factor
        for _ in range(_SQUARINGS):
            factor *= factor
        chances[place] = arrival_chance * factor
    return chances.reshape(depths.shape)


@njit(inline="always")
def _in_tail(size: float, chance: float) -> bool:
    """Whether a normal draw of this size lies in the tail that has this chance. The table settles most."""
    cell = uint64(min(size * _CELLS_PER_UNIT, len(_TAILS) - 2))
    is_sure = _TAILS[cell] < chance
    is_possible = _TAILS[cell + uint64(1)] < chance
    return is_sure if is_sure == is_possible else math.erfc(size * math.sqrt(0.5)) < 2 * chance


@optgap.kernel(fastmath={"contract"})
def play(
    steps: Array,
    state: Array,
    depths: Array,
    chances: Array,
    noise: Array,
    price_shock: float,
    running_cost: Array,
    terminal_cost: Array,
    values_after: Array,
    values: Array,
) -> Array:
    """One step of every path. Conditions are multiplied in, since a branch on a random fill is mispredicted."""
    rows = np.empty((REGRET + 1, state.shape[1]))
    one = uint64(1)
    top = uint64(len(running_cost) - 1)
    for path in range(state.shape[1]):
        step, level = _place(steps, state, path, len(values_after), len(running_cost))
        is_last = step + one == len(values_after)

        buy_chance = chances[_BID, path] * (level < top)
        sell_chance = chances[_ASK, path] * (level > 0)
        unfilled = values_after[step, level]
        on_buying = values_after[step, level + uint64(level < top)] - unfilled
        on_selling = values_after[step, level - uint64(level > 0)] - unfilled
        earned = buy_chance * depths[_BID, path] + sell_chance * depths[_ASK, path] - running_cost[level]
        value_after = unfilled + buy_chance * on_buying + sell_chance * on_selling
        rows[EXPECTED_REWARD, path] = earned + is_last * value_after
        rows[EXPECTED_VALUE, path] = (not is_last) * value_after
        rows[REGRET, path] = max(0.0, values[step, level] - earned - value_after)

        # The draw's lower tail is a fill at the bid, and its upper tail one at the ask.
        side = uint64(noise[_ORDER_NOISE, path] > 0)
        is_filled = _in_tail(abs(noise[_ORDER_NOISE, path]), chances[side, path]) & (level != top * (one - side))
        next_level = level + uint64(is_filled) - uint64(2) * uint64(is_filled) * side
        inventory = np.int64(next_level) - len(running_cost) // 2
        price_move = price_shock * noise[_PRICE_NOISE, path]
        reward = is_filled * depths[side, path] - running_cost[level] - is_last * terminal_cost[next_level]
        rows[PRICE, path] = state[PRICE, path] + price_move
        rows[INVENTORY, path] = inventory
        rows[REWARD, path] = reward
        rows[REALISED, path] = reward + inventory * price_move
    return rows
