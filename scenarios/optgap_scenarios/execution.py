"""Optimal execution: the broker's market with no clients and an inventory to sell. See docs/games/execution.md."""

from __future__ import annotations

import math
from typing import Annotated, Literal

import numpy as np
from annotated_types import Gt, Lt

import optgap
from optgap import Array
from optgap_scenarios.market import Forms, Market, product

STATES = ["inventory", "impact", "signal", "price"]


class AlmgrenChriss(Market):
    """Sell an inventory by the horizon, trading off cost against the risk of holding it."""

    name = "execution-almgren-chriss"
    steps = 500
    execution_cost = 0.01
    impact = 0.005
    running_penalty = 0.05
    signal_vol = 0.0

    initial_inventory: Annotated[float, Gt(-math.inf), Lt(math.inf)] = 10.0
    info: Literal["full", "partial"] = "full"

    def build(self) -> optgap.Game:
        self.require_steps(max(self.signal_decay, self.resilience))
        nominal = self._game(self.execution_cost, None)
        return nominal if self.cost_shift == 1 else self._game(self.execution_cost * self.cost_shift, nominal)

    def _game(self, cost: float, nominal: optgap.Game | None) -> optgap.Game:
        z = Forms(STATES, self.steps)
        equations = self.equations(z, cost)
        # The rewards charge each change in the terminal penalty, so the first must also charge its start.
        equations.reward[0] -= self.terminal_penalty * product(z["inventory"], z["inventory"])[0]
        return self.solve(
            optgap.LinearQuadraticGame,
            equations,
            self.initial_inventory,
            observed=["price", "inventory", "impact"] + ["signal"] * (self.info == "full"),
            analytic_gain=None if self.signal_vol or self.resilience else self._closed_form(cost),
            nominal=nominal,
        )

    def _closed_form(self, cost: float) -> Array:
        """Almgren and Chriss's gain, written with tanh so that it neither overflows nor needs a penalty."""
        to_go = self.dt * np.arange(self.steps, 0, -1)
        urgency, final = (math.sqrt(self.running_penalty / cost), (self.terminal_penalty - self.impact / 2) / cost)
        self.require_steps(urgency)
        reach = np.tanh(urgency * to_go) / urgency if urgency else to_go
        if (1 + final * reach <= 0).any():
            raise ValueError("the payoff is unbounded; raise terminal_penalty or execution_cost, or lower impact")
        gain = np.zeros((self.steps, 1, len(STATES)))
        gain[:, 0, 0] = -(final + urgency**2 * reach) / (1 + final * reach)
        return gain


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
