"""The continuous-time Nash equilibrium of the broker and the informed trader, exact on the time grid."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import expm

from optgap import Array

if TYPE_CHECKING:
    from optgap_scenarios.broker import Broker


def nash_gains(options: "Broker", cost: float) -> tuple[Array, Array]:
    """The broker's and the trader's gains, each (steps, 5), when the broker pays `cost` × speed².

    The gains are on (inventory, trader's inventory, impact, signal, uninformed flow). These five, the two
    speeds and the broker's discounted future inventory follow a linear system with a constant matrix, and
    the last three are linear in the first five. Its Riccati equation is stiff near the horizon, so step
    back with the matrix exponential.
    """
    h, p, fee = options.impact, options.resilience, options.informed_fee
    held, trader_held, impact, signal, flow, speed, trader_speed, future_held = np.eye(8)
    broker_pull = signal + h * (trader_speed + flow) - p * impact + p * p * h * future_held
    system = np.array(
        [
            speed - trader_speed - flow,
            trader_speed,
            h * speed - p * impact,
            -options.signal_decay * signal,
            -options.flow_decay * flow,
            -(broker_pull - (2 * options.running_penalty + p * h) * held) / (2 * cost),
            -(signal + h * speed - p * impact - 2 * options.trader_running_penalty * trader_held) / (2 * fee),
            p * future_held - held,
        ]
    )
    options.require_steps(abs(np.linalg.eigvals(system)).max())
    back = expm(-system * options.dt)
    gains = np.zeros((options.steps + 1, 3, 5))
    gains[-1, 0, 0] = -(options.terminal_penalty - h / 2) / cost
    gains[-1, 1, 1] = -options.trader_terminal_penalty / fee
    for k in reversed(range(options.steps)):
        earlier = back[:, :5] + back[:, 5:] @ gains[k + 1]
        if not np.linalg.det(earlier[:5]) > 0:
            raise ValueError("no equilibrium exists; lower impact or horizon, or raise terminal_penalty")
        gains[k] = np.linalg.solve(earlier[:5].T, earlier[5:].T).T
    return gains[:-1, 0], gains[:-1, 1]
