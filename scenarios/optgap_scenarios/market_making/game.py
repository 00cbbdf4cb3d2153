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
        self._price_shock = parameters.price_vol * math.sqrt(parameters.horizon / parameters.steps)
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
        return kernels.look_up(self.solution.analytic_depths, _each(step), state.T).T

    def optimal(self, step: Step, state: Array) -> Array:
        return kernels.look_up(self.solution.optimal_depths, _each(step), state.T).T

    def value(self, step: Step, state: Array) -> Array:
        return kernels.look_up(self.solution.values[:, None], _each(step), state.T)[0]

    def step(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, ...]:
        rows = self._play(step, state, action, noise)
        return rows[: kernels.REWARD].T, rows[kernels.REWARD], rows[kernels.REALISED]

    def lookahead(self, step: Step, state: Array, action: Array) -> tuple[Array, Array]:
        rows = self._play(step, state, action, np.zeros((self.noises, len(state))).T)
        return rows[kernels.EXPECTED_REWARD], rows[kernels.EXPECTED_VALUE]

    def assess(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, Array, Array, Array]:
        rows = self._play(step, state, action, noise)
        return rows[: kernels.REWARD].T, rows[kernels.REALISED], rows[kernels.REGRET], self.analytic(step, state)

    def _play(self, step: Step, state: Array, action: Array, noise: Array) -> Array:
        solution = self.solution
        depths = np.ascontiguousarray(action.T)
        chances = kernels.fill_chances(depths, solution.arrival_chance, self.parameters.fill_decay)
        tables = (solution.running_cost, solution.terminal_cost, solution.values_after, solution.values)
        return kernels.play(_each(step), state.T, depths, chances, noise.T, self._price_shock, *tables)


def _each(step: Step) -> Array:
    return np.array(step, np.int64, ndmin=1)
