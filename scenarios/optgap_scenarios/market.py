"""The lit market that the broker and execution games share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Gt

import optgap
from optgap import Array, NonNegative, Positive

SIGNAL_NOISE, FLOW_NOISE, PRICE_NOISE = range(3)


def product(left: Array, right: Array) -> Array:
    """The quadratic form of the product of two linear forms."""
    return left[..., :, None] * right[..., None, :]


class Forms:
    """Each state and the trading speed as a linear form of z = (state, speed), at every step."""

    def __init__(self, states: Sequence[str], steps: int) -> None:
        self.states, self.steps = list(states), steps

    def __getitem__(self, name: str) -> Array:
        unit = np.eye(len(self.states) + 1)[[*self.states, "speed"].index(name)]
        return np.broadcast_to(unit, (self.steps, len(unit)))


@dataclass(frozen=True)
class Equations:
    """A game in the making. `moves` holds each state's next value; a state that is not there stays put."""

    z: Forms
    moves: dict[str, Array]
    shocks: dict[tuple[str, int], float]
    reward: Array
    payoff_noise: Array

    def matrices(self) -> dict[str, Any]:
        states = self.z.states
        noise = np.zeros((len(states), self.payoff_noise.shape[-1]))
        for (state, source), size in self.shocks.items():
            noise[states.index(state), source] = size
        dynamics = np.stack([self.moves.get(state, self.z[state]) for state in states], axis=1)
        used = sorted({source for _, source in self.shocks})
        return {
            "states": states,
            "steps": self.z.steps,
            "dynamics": dynamics,
            "noise": noise[:, used],
            "reward": self.reward,
            "payoff_noise": self.payoff_noise[..., used],
        }


class Market(optgap.Scenario):
    """The options and equations of one trader in a market with impact and a mean-reverting price signal."""

    horizon: Positive = 1.0
    steps: optgap.Steps
    execution_cost: Positive
    impact: NonNegative
    resilience: NonNegative = 0.0
    terminal_penalty: NonNegative = 1.0
    running_penalty: NonNegative
    signal_decay: NonNegative = 5.0
    signal_vol: NonNegative
    price_vol: NonNegative = 1.0
    max_speed: Annotated[float, Gt(0)] = 100.0
    cost_shift: Positive = 1.0

    @property
    def dt(self) -> float:
        return self.horizon / self.steps

    def equations(self, z: Forms, cost: float, outflow: Array | float = 0.0) -> Equations:
        """One step of a trader who pays `cost` × speed², and whose clients take inventory at `outflow`."""
        dt, held, speed = self.dt, z["inventory"], z["speed"]
        impact_drift = self.impact * speed - self.resilience * z["impact"]
        drift = z["signal"] + impact_drift
        held_next = held + (speed - outflow) * dt
        running = product(held_next, drift) - cost * product(speed, speed)
        running -= self.running_penalty * product(held, held)
        price_shock = self.price_vol * np.sqrt(dt)
        return Equations(
            z,
            moves={
                "inventory": held_next,
                "impact": z["impact"] + impact_drift * dt,
                "signal": z["signal"] * (1 - self.signal_decay * dt),
                "price": z["price"] + drift * dt,
            },
            shocks={("signal", SIGNAL_NOISE): self.signal_vol * np.sqrt(dt), ("price", PRICE_NOISE): price_shock},
            reward=running * dt - self.terminal_penalty * (product(held_next, held_next) - product(held, held)),
            payoff_noise=product(held_next, price_shock * np.eye(3)[PRICE_NOISE]),
        )

    def require_steps(self, fastest_rate: float) -> None:
        """Refuse a grid on which the fastest mode would overshoot in one step."""
        if not self.dt * fastest_rate <= 1 + 1e-9:
            fewest = np.ceil(self.horizon * fastest_rate - 1e-9)
            raise ValueError(f"steps={self.steps} is too coarse for these options; use at least {fewest:.0f} steps")

    def solve(self, kind: type[Any], equations: Equations, inventory: float = 0.0, **extras: Any) -> Any:
        start = [{"price": 100.0, "inventory": inventory}.get(state, 0.0) for state in equations.z.states]
        try:
            game = kind(**equations.matrices(), horizon=self.horizon, start=start, max_action=self.max_speed, **extras)
        except optgap.UnboundedError:
            raise ValueError(
                "the payoff is unbounded; raise steps, execution_cost or terminal_penalty, or lower impact"
            ) from None
        game.plotted = "inventory"
        return game
