"""The broker's problem once the informed trader's rule is fixed, which is linear-quadratic."""

import numpy as np

import optgap
from optgap import Array, Step
from optgap_scenarios.broker import nash
from optgap_scenarios.broker.nash import FLOW, IMPACT, SIGNAL, nash_gains
from optgap_scenarios.broker.parameters import BrokerParameters
from optgap_scenarios.market import FLOW_NOISE, Forms, market_equations, product

STATES = [*nash.STATES, "price"]
PRICE = STATES.index("price")
OBSERVED = {
    "full": ["price", "inventory", "impact", "uninformed_flow", "trader_inventory", "signal"],
    "partial": ["price", "inventory", "impact", "uninformed_flow", "last_informed_flow"],
    "aggregate": ["price", "inventory", "impact", "last_client_flow"],
}


class BrokerGame(optgap.LinearQuadraticGame):
    parameters: BrokerParameters
    cost: float
    trader_gain: Array

    def metrics(self, final_state: Array, action_error: Array) -> dict[str, Array]:
        return {"lq_loss": self.cost * action_error * self.parameters.dt}

    def first_order_reward(self, step: Step, state: Array, action: Array) -> Array:
        """The reward without its terms in Δ²."""
        parameters = self.parameters
        speed = action[:, 0]
        informed_flow = (state[:, : len(nash.STATES)] * self.trader_gain[step]).sum(axis=1)
        inventory_drift = speed - informed_flow - state[:, FLOW]
        price_drift = state[:, SIGNAL] + parameters.impact * speed - parameters.resilience * state[:, IMPACT]
        second_order = (
            inventory_drift * (price_drift - parameters.terminal_penalty * inventory_drift) * parameters.dt**2
        )
        return self.lookahead(step, state, action)[0] - second_order


def quadratic_games(parameters: BrokerParameters) -> tuple[BrokerGame, BrokerGame]:
    """The game at the cost that she really pays, and at the nominal one. The trader keeps his nominal rule."""
    nominal_gain, trader_gain = nash_gains(parameters, parameters.execution_cost)
    nominal = _solve(parameters, parameters.execution_cost, nominal_gain, trader_gain, None)
    if parameters.cost_shift == 1:
        return nominal, nominal
    cost = parameters.execution_cost * parameters.cost_shift
    return _solve(parameters, cost, nash_gains(parameters, cost)[0], trader_gain, nominal), nominal


def _solve(
    parameters: BrokerParameters, cost: float, broker_gain: Array, trader_gain: Array, nominal: optgap.Game | None
) -> BrokerGame:
    dt = parameters.dt
    observed = OBSERVED[parameters.info]
    states = STATES + [name for name in observed if name not in STATES]
    if parameters.impact_dispersion:
        states.append("impact_surprise")  # always 0 here; a nominal model has the true game's states
    z = Forms(states, parameters.steps)
    nash_states = np.array([z[name][0] for name in nash.STATES])
    informed = trader_gain @ nash_states
    uninformed = z["uninformed_flow"]

    equations = market_equations(parameters, z, cost, outflow=informed + uninformed)
    equations.next_state.update(
        trader_inventory=z["trader_inventory"] + informed * dt,
        uninformed_flow=uninformed * (1 - parameters.flow_decay * dt),
        last_informed_flow=informed,
        last_client_flow=informed + uninformed,
    )
    equations.shocks["uninformed_flow", FLOW_NOISE] = parameters.flow_vol * np.sqrt(dt)
    fees = parameters.informed_fee * product(informed, informed)
    fees += parameters.uninformed_fee * product(uninformed, uninformed)
    equations.reward += fees * dt

    # The rule of thumb hedges the flow that she sees coming, and whatever else has reached her inventory.
    seen_coming = {"full": informed + uninformed, "partial": uninformed, "aggregate": 0.0}[parameters.info]
    game = equations.solved(
        BrokerGame,
        parameters,
        observed=observed,
        analytic_gain=z.gain_on(broker_gain @ nash_states, states),
        heuristic_gain=z.gain_on(seen_coming - z["inventory"] / dt, observed),
        nominal=nominal,
    )
    game.parameters = parameters
    game.cost = cost
    game.trader_gain = trader_gain
    game.rewards = {"first-order": game.first_order_reward}
    return game
