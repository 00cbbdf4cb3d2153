"""The market maker's step, compiled. Batches are (columns, paths), and each loop is plain enough to vectorise."""

import math
from typing import NamedTuple

import numpy as np

import optgap
from optgap import Array

PRICE, INVENTORY, REWARD, REALISED = range(4)
"""The rows that `play` returns. The first two are the state's."""
_BID, _ASK = range(2)
_ORDER_NOISE, _PRICE_NOISE = range(2)

_SQUARINGS = 8
_SERIES_ORDER = 9
_LEAST_EXPONENT = -60.0
_TAIL_SERIES = (0.196854, 0.115194, 0.000344, 0.019527)  # Abramowitz and Stegun, 26.2.18
_TAIL_ERROR = 3e-4
_FAST = {"fastmath": {"contract"}, "error_model": "numpy"}


class Constants(NamedTuple):
    """The chance, the shock and the running penalty are those of one step."""

    last_step: int
    max_inventory: int
    arrival_chance: float
    fill_decay: float
    price_shock: float
    running_penalty: float
    terminal_penalty: float


@optgap.kernel()
def look_up(table: Array, steps: Array, inventory: Array) -> Array:
    """Each path's entries of a (steps, rows, levels) table. The clamps keep compiled code inside it."""
    last_step, rows, levels = table.shape[0] - 1, table.shape[1], table.shape[2]
    places = np.empty(len(inventory), np.uint64)
    for path in range(len(places)):
        step = min(max(steps[path] if len(steps) > 1 else steps[0], 0), last_step)
        places[path] = step * rows * levels + min(max(np.int32(inventory[path]) + levels // 2, 0), levels - 1)
    found = np.empty((rows, len(places)))
    for row in range(rows):
        entries = table.ravel()[row * levels :]
        for path in range(len(places)):
            found[row, path] = entries[places[path]]
    return found


@optgap.kernel(**_FAST)
def fill_chances(inventory: Array, depths: Array, constants: Constants) -> Array:
    """arrival_chance × exp(−decay × depth) on each side, unless a fill would take the inventory past its limit.

    Unlike exp, a series at 1/256 of the power, squared 8 times, vectorises.
    """
    if depths.shape != (2, len(inventory)):
        raise ValueError("an action must be (paths, 2): the depths of the bid and the ask")
    chances = np.empty(depths.shape)
    for side in (_BID, _ASK):
        direction = 1 if side == _BID else -1
        for path in range(len(inventory)):
            power = max(-constants.fill_decay * depths[side, path], _LEAST_EXPONENT) / 2**_SQUARINGS
            factor = 1.0
            for order in range(_SERIES_ORDER, 0, -1):
                factor = 1 + power * (1 / order) * factor
            for _ in range(_SQUARINGS):
                factor *= factor
            can_fill = direction * inventory[path] < constants.max_inventory
            chances[side, path] = constants.arrival_chance * factor if can_fill else 0.0
    return chances


@optgap.kernel(**_FAST)
def _fills(chances: Array, draws: Array) -> Array:
    """1 for a fill at the bid, which is the draw's lower tail, and −1 for one at the ask, its upper tail.

    An approximate tail settles all but the closest calls.
    """
    a, b, c, d = _TAIL_SERIES
    margins = np.empty(len(draws))
    for path in range(len(draws)):
        size = abs(draws[path])
        series = 1 + size * (a + size * (b + size * (c + size * d)))
        bid_chance = chances[_BID, path]
        ask_chance = chances[_ASK, path]
        margins[path] = (ask_chance if draws[path] > 0 else bid_chance) - 0.5 / (series * series) ** 2
    for path in range(len(draws)):
        if abs(margins[path]) < _TAIL_ERROR:
            chance = chances[_ASK if draws[path] > 0 else _BID, path]
            margins[path] = chance - math.erfc(abs(draws[path]) * math.sqrt(0.5)) / 2
    return -np.sign(draws) * (margins > 0)


@optgap.kernel(**_FAST)
def play(steps: Array, state: Array, depths: Array, noise: Array, constants: Constants) -> tuple[Array, Array]:
    """One step of every path: its rows, and the chances of a fill."""
    if noise.shape != state.shape or len(state) != 2:
        raise ValueError("the state and the noise must be (paths, 2)")
    last_step, _, _, _, price_shock, running_penalty, terminal_penalty = constants
    chances = fill_chances(state[INVENTORY], depths, constants)
    fills = _fills(chances, noise[_ORDER_NOISE])
    rows = np.empty((REALISED + 1, len(fills)))
    for path in range(len(fills)):
        rows[PRICE, path] = state[PRICE, path] + price_shock * noise[_PRICE_NOISE, path]
    for path in range(len(fills)):
        rows[INVENTORY, path] = state[INVENTORY, path] + fills[path]
    for path in range(len(fills)):
        spread = max(fills[path], 0) * depths[_BID, path] + max(-fills[path], 0) * depths[_ASK, path]
        rows[REWARD, path] = spread - running_penalty * state[INVENTORY, path] ** 2
    if steps.max() == last_step:
        rows[REWARD] -= terminal_penalty * rows[INVENTORY] ** 2 * (steps == last_step)
    for path in range(len(fills)):
        rows[REALISED, path] = rows[REWARD, path] + rows[INVENTORY, path] * price_shock * noise[_PRICE_NOISE, path]
    return rows, chances


@optgap.kernel(**_FAST)
def assess(
    steps: Array, state: Array, depths: Array, noise: Array, constants: Constants, table: Array
) -> tuple[Array, Array, Array]:
    """The step's rows, its regret, and the analytic depths. `table` is the solution's `for_scoring`.

    The regret is what a step without fills would lose, less what each side's fill is expected to bring.
    """
    rows, chances = play(steps, state, depths, noise, constants)
    known = look_up(table, steps, state[INVENTORY])
    idle_loss, on_fill, analytic = known[0], known[1:3], known[3:]
    lost = np.empty(len(idle_loss))
    for path in range(len(lost)):
        at_bid = chances[_BID, path] * (depths[_BID, path] + on_fill[_BID, path])
        at_ask = chances[_ASK, path] * (depths[_ASK, path] + on_fill[_ASK, path])
        lost[path] = max(0.0, idle_loss[path] - at_bid - at_ask)
    for side in (_BID, _ASK):  # a quote that can't be filled is no error, whatever it is
        for path in range(len(lost)):
            analytic[side, path] = analytic[side, path] if chances[side, path] > 0 else depths[side, path]
    return rows, lost, analytic
