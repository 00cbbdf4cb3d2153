"""The market maker's game."""

import math

import numpy as np

import optgap
from optgap import Array, Step
from optgap_scenarios.market_making import kernels
from optgap_scenarios.market_making.parameters import MarketMakingParameters
from optgap_scenarios.market_making.solution import Solution

_FIRST_STATE = (100.0, 0.0)


class MarketMakingGame(optgap.Game):
    """The state is (price, inventory), and the action is the depths (bid, ask)."""

    fields = ("price", "inventory")
    noises = 2
    plotted = "inventory"
    floor = 0.0
    rare_loss = None  # the optimum respects the bounds on the depths
    smooth = False

    def __init__(self, parameters: MarketMakingParameters) -> None:
        self.parameters = parameters
        self.steps = parameters.steps
        self.horizon = parameters.horizon
        self.action_low = np.zeros(2)
        self.action_high = np.full(2, parameters.max_depth)
        self.action_scale = min(1 / parameters.fill_decay, parameters.max_depth / 2)
        price_scale = parameters.price_vol * math.sqrt(parameters.horizon / 2) or 1.0
        self.field_centre = self.state_centre = np.array(_FIRST_STATE)
        self.field_scale = self.state_scale = np.array([price_scale, parameters.max_inventory / 4])
        dt = parameters.horizon / parameters.steps
        self._constants = kernels.Constants(
            last_step=parameters.steps - 1,
            max_inventory=parameters.max_inventory,
            arrival_chance=parameters.arrival_rate * dt,
            fill_decay=parameters.fill_decay,
            price_shock=parameters.price_vol * math.sqrt(dt),
            running_penalty=parameters.running_penalty * dt,
            terminal_penalty=parameters.terminal_penalty,
        )
        self.solution = Solution(parameters)
        self.optimum = float(self.solution.values[0, parameters.max_inventory])

    def start(self, noise: Array) -> Array:
        return np.repeat(np.array(_FIRST_STATE)[:, None], len(noise), axis=1).T

    def observe(self, step: Step, state: Array) -> Array:
        return state

    def infer(self, step: Step, estimate: Array, action: Array, observed: Array) -> Array:
        return observed.copy()

    def heuristic(self, step: Step, observed: Array) -> Array:
        """The constant depth that earns most from one order."""
        return np.full((len(observed), 2), 1 / self.parameters.fill_decay)

    def analytic(self, step: Step, state: Array) -> Array:
        return _look_up(self.solution.analytic_depths, step, state).T

    def optimal(self, step: Step, state: Array) -> Array:
        return _look_up(self.solution.optimal_depths, step, state).T

    def value(self, step: Step, state: Array) -> Array:
        return _look_up(self.solution.values[:, None], step, state)[0]

    def step(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, ...]:
        rows, _ = kernels.play(_each(step), _columns(state), _columns(action), _columns(noise), self._constants)
        return rows[: kernels.REWARD].T, rows[kernels.REWARD], rows[kernels.REALISED]

    def lookahead(self, step: Step, state: Array, action: Array) -> tuple[Array, Array]:
        inventory = _columns(state)[kernels.INVENTORY]
        depths = _columns(action)
        chances = kernels.fill_chances(inventory, depths, self._constants)
        _, *on_fill, _, _ = _look_up(self.solution.for_scoring, step, state)
        earned = (chances * depths).sum(axis=0) - self._constants.running_penalty * inventory**2
        value_after = _look_up(self.solution.values_after[:, None], step, state)[0] + (chances * on_fill).sum(axis=0)
        is_last = _each(step) == self.steps - 1  # then the value after is the terminal penalty, which is a reward
        return earned + is_last * value_after, ~is_last * value_after

    def assess(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, Array, Array, Array]:
        batches = (_columns(state), _columns(action), _columns(noise))
        rows, regret, analytic = kernels.assess(_each(step), *batches, self._constants, self.solution.for_scoring)
        return rows[: kernels.REWARD].T, rows[kernels.REALISED], regret, analytic.T


def _look_up(table: Array, step: Step, state: Array) -> Array:
    return kernels.look_up(table, _each(step), _columns(state)[kernels.INVENTORY])


def _columns(batch: Array) -> Array:
    return np.ascontiguousarray(batch.T, float)


def _each(step: Step) -> Array:
    return np.array(step, np.int64, ndmin=1)
