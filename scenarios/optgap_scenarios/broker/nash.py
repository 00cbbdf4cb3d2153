"""The continuous-time Nash equilibrium of the broker and the informed trader, exact on the time grid.

The five states x, and y = (the two speeds, the broker's discounted future inventory), follow d(x, y) = M (x, y) dt
up to martingales, and y = G(t) x. The Riccati equation of G is stiff near the horizon, so step back exactly:

    (U, V) = exp(−M Δ) (I, G[k+1])        G[k] = V U⁻¹

An equilibrium exists while det U > 0.
"""

import numpy as np
from scipy.linalg import expm

import optgap
from optgap import Array
from optgap_scenarios.broker.parameters import BrokerParameters

STATES = ["inventory", "trader_inventory", "impact", "signal", "uninformed_flow"]
INVENTORY, TRADER_INVENTORY, IMPACT, SIGNAL, FLOW = range(len(STATES))
_BROKER, _TRADER = range(2)


def nash_gains(parameters: BrokerParameters, cost: float) -> tuple[Array, Array]:
    """The broker's and the trader's gains on STATES, each (steps, 5), when the broker pays `cost` × speed²."""
    n = len(STATES)
    system = _system(parameters, cost)
    parameters.require_steps(float(abs(np.linalg.eigvals(system)).max()))
    step_back = expm(-system * parameters.dt)
    gains = np.zeros((parameters.steps + 1, len(system) - n, n))
    gains[-1, _BROKER, INVENTORY] = -(parameters.terminal_penalty - parameters.impact / 2) / cost
    gains[-1, _TRADER, TRADER_INVENTORY] = -parameters.trader_terminal_penalty / parameters.informed_fee
    for k in reversed(range(parameters.steps)):
        earlier = step_back[:, :n] + step_back[:, n:] @ gains[k + 1]
        if not np.linalg.det(earlier[:n]) > 0:
            raise optgap.InputError("no equilibrium exists; lower impact or horizon, or raise terminal_penalty")
        gains[k] = np.linalg.solve(earlier[:n].T, earlier[n:].T).T
    return gains[:-1, _BROKER], gains[:-1, _TRADER]


def _system(parameters: BrokerParameters, cost: float) -> Array:
    """M, with a row for the drift of each of the variables below, in their order."""
    inventory, trader_inventory, impact, signal, flow, speed, trader_speed, future_inventory = np.eye(8)
    h = parameters.impact
    p = parameters.resilience
    broker_pull = signal + h * (trader_speed + flow) - p * impact + p * p * h * future_inventory
    broker_pull -= (2 * parameters.running_penalty + p * h) * inventory
    trader_pull = signal + h * speed - p * impact - 2 * parameters.trader_running_penalty * trader_inventory
    return np.array(
        [
            speed - trader_speed - flow,
            trader_speed,
            h * speed - p * impact,
            -parameters.signal_decay * signal,
            -parameters.flow_decay * flow,
            -broker_pull / (2 * cost),
            -trader_pull / (2 * parameters.informed_fee),
            p * future_inventory - inventory,
        ]
    )
