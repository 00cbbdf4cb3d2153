"""The broker's problem once the informed trader's rule is fixed, which is linear-quadratic."""

from typing import TYPE_CHECKING

import numpy as np

import optgap
from optgap import Array, Step
from optgap_scenarios.market import FLOW_NOISE, Forms, product
from optgap_scenarios.nash import nash_gains

if TYPE_CHECKING:
    from optgap_scenarios.broker import Broker

STATES = ["inventory", "trader_inventory", "impact", "signal", "uninformed_flow", "price"]
OBSERVED = {
    "full": ["price", "inventory", "impact", "uninformed_flow", "trader_inventory", "signal"],
    "partial": ["price", "inventory", "impact", "uninformed_flow", "last_informed_flow"],
    "aggregate": ["price", "inventory", "impact", "last_client_flow"],
}


class BrokerGame(optgap.LinearQuadraticGame):
    options: "Broker"
    cost: float
    trader_gain: Array

    def metrics(self, final_state: Array, action_error: Array) -> dict[str, Array]:
        return {"lq_loss": self.cost * action_error * self.options.dt}

    def inventory_drift(self, step: Step, state: Array, action: Array) -> Array:
        return action[:, 0] - (state[:, :5] * self.trader_gain[step]).sum(axis=1) - state[:, 4]

    def second_order(self, step: Step, state: Array, action: Array) -> Array:
        """The reward's terms in Δ²."""
        options, inflow = self.options, self.inventory_drift(step, state, action)
        drift = state[:, 3] + options.impact * action[:, 0] - options.resilience * state[:, 2]
        return inflow * (drift - options.terminal_penalty * inflow) * options.dt**2

    def first_order_reward(self, step: Step, state: Array, action: Array) -> Array:
        return self.lookahead(step, state, action)[0] - self.second_order(step, state, action)


def broker_game(options: "Broker") -> optgap.Game:
    nominal_gain, trader_gain = nash_gains(options, options.execution_cost)
    game = nominal = _solve(options, options.execution_cost, nominal_gain, trader_gain, None)
    if options.cost_shift != 1:
        cost = options.execution_cost * options.cost_shift
        game = _solve(options, cost, nash_gains(options, cost)[0], trader_gain, nominal)
    if options.cost_exponent == 2 and not options.impact_dispersion:
        return game
    from optgap_scenarios.broker_unsolved import UnsolvedBrokerGame

    return UnsolvedBrokerGame(game, nominal)


def _solve(
    options: "Broker", cost: float, broker_gain: Array, trader_gain: Array, nominal: optgap.Game | None
) -> BrokerGame:
    observed, dt = OBSERVED[options.info], options.dt
    states = STATES + [name for name in observed if name not in STATES]
    if options.impact_dispersion:
        states.append("impact_surprise")  # always 0 here; a nominal model has the true game's states
    z = Forms(states, options.steps)
    informed, flow = np.pad(trader_gain, [(0, 0), (0, len(states) - 4)]), z["uninformed_flow"]
    equations = options.equations(z, cost, outflow=informed + flow)
    equations.moves.update(
        trader_inventory=z["trader_inventory"] + informed * dt,
        uninformed_flow=flow * (1 - options.flow_decay * dt),
        last_informed_flow=informed,
        last_client_flow=informed + flow,
    )
    equations.shocks["uninformed_flow", FLOW_NOISE] = options.flow_vol * np.sqrt(dt)
    fees = options.informed_fee * product(informed, informed) + options.uninformed_fee * product(flow, flow)
    equations.reward[:] += fees * dt
    analytic = np.pad(broker_gain, [(0, 0), (0, len(states) - 5)])[:, None]
    game = options.solve(BrokerGame, equations, observed=observed, analytic_gain=analytic, nominal=nominal)
    game.options, game.cost, game.trader_gain = options, cost, trader_gain
    game.rewards = {"first-order": game.first_order_reward}
    return game
