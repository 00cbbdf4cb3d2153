"""Optimal execution: the broker's market with no clients and an inventory to sell. See docs/games/execution.md."""

import math
from typing import Annotated, Literal

import numpy as np
from annotated_types import Gt, Lt

import optgap
from optgap import Array
from optgap_scenarios.market import Forms, MarketParameters, market_equations, product

STATES = ["inventory", "impact", "signal", "price"]
OBSERVED = {"full": ["price", "inventory", "impact", "signal"], "partial": ["price", "inventory", "impact"]}


class AlmgrenChriss(MarketParameters, optgap.Scenario):
    """Sell an inventory by the horizon, trading off cost against the risk of holding it."""

    name = "execution-almgren-chriss"
    steps = 500
    execution_cost = 0.01
    impact = 0.005
    running_penalty = 0.05
    signal_vol = 0.0

    initial_inventory: Annotated[float, Gt(-math.inf), Lt(math.inf), "Q₀, the shares to sell"] = 10.0
    info: Annotated[Literal["full", "partial"], "what she sees: full, or partial (no signal)"] = "full"

    def build(self) -> optgap.Game:
        self.require_steps(max(self.signal_decay * bool(self.signal_vol), self.resilience * bool(self.impact)))
        nominal = self._game(self.execution_cost, None)
        return nominal if self.cost_shift == 1 else self._game(self.execution_cost * self.cost_shift, nominal)

    def _game(self, cost: float, nominal: optgap.Game | None) -> optgap.Game:
        z = Forms(STATES, self.steps)
        inventory = z["inventory"]
        time_to_go = self.dt * np.arange(self.steps, 0, -1)[:, None]
        equations = market_equations(self, z, cost)
        # The rewards charge each change in the terminal penalty, so the first must also charge its start.
        equations.reward[0] -= self.terminal_penalty * product(inventory[0], inventory[0])
        analytic_gain = None
        if not self.signal_vol and not self.resilience:
            analytic_gain = z.gain_on(-self._selling_rate(cost, time_to_go) * inventory, STATES)
        return equations.solved(
            optgap.LinearQuadraticGame,
            self,
            self.initial_inventory,
            observed=OBSERVED[self.info],
            analytic_gain=analytic_gain,
            heuristic_gain=z.gain_on(-inventory / time_to_go, OBSERVED[self.info]),  # sell evenly
            nominal=nominal,
        )

    def _selling_rate(self, cost: float, time_to_go: Array) -> Array:
        """Almgren and Chriss's closed form, written with tanh so that it neither overflows nor needs a penalty:

        rate = (A + γ tanh γτ) / (1 + A tanh(γτ) / γ),   γ = √(r / a),   A = (φ − h/2) / a
        """
        urgency = math.sqrt(self.running_penalty / cost)
        final_rate = (self.terminal_penalty - self.impact / 2) / cost
        self.require_steps(urgency)
        effective_time = np.tanh(urgency * time_to_go) / urgency if urgency else time_to_go
        if (1 + final_rate * effective_time <= 0).any():
            raise optgap.UnboundedError(
                "the payoff is unbounded; raise terminal_penalty or execution_cost, or lower impact"
            )
        rate = (final_rate + urgency**2 * effective_time) / (1 + final_rate * effective_time)
        return np.minimum(rate, 1 / self.dt)  # held for a whole step, a higher rate would sell more than she has


class Signal(AlmgrenChriss):
    """Execution with a signal of the price's drift."""

    name = "execution-signal"
    signal_vol = 2.0


class Transient(Signal):
    """Execution with a signal, and a large impact that decays."""

    name = "execution-transient"
    impact = 0.1
    resilience = 10.0


class HiddenSignal(Signal):
    """Execution with a signal that shows only through the price."""

    name = "execution-hidden-signal"
    info = "partial"


PRESETS = [AlmgrenChriss, Signal, Transient, HiddenSignal]
