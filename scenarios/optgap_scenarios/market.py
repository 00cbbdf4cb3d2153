"""The lit market that the broker and execution games share.

A trader with inventory Q trades at speed ν, while clients take inventory from her at some outflow. In a step Δ:

    μ  = α + hν − pY                       the price's drift: a signal α, and her own impact Y
    Q' = Q + (ν − outflow) Δ               Y' = Y + (hν − pY) Δ
    α' = α − κα α Δ + σα √Δ ε              S' = S + μ Δ + σ √Δ ε
    r  = (Q'μ − aν² − r₀Q²) Δ − φ (Q'² − Q²)

Each quantity is built as a linear form of z = (state, speed), so that the code below reads like these equations.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Gt

import optgap
from optgap import Array, NonNegative, Positive

SIGNAL_NOISE, FLOW_NOISE, PRICE_NOISE = range(3)
_NOISES = 3
_FIRST_PRICE = 100.0
_ROUNDING = 1e-9
_STEEPEST_PENALTY = 5e11  # of φ T √N / a. Rounding then takes about 1e-5 of the optimum


class MarketParameters:
    horizon: Annotated[Positive, "T, the episode's length, in units of time"] = 1.0
    steps: Annotated[optgap.Steps, "N, the number of steps"]
    execution_cost: Annotated[Positive, "a: trading at speed ν costs aν² per unit of time"]
    impact: Annotated[NonNegative, "h, the move in price for each share that she trades"]
    resilience: Annotated[NonNegative, "p, the rate at which her impact decays, per unit of time"] = 0.0
    terminal_penalty: Annotated[NonNegative, "φ: a final inventory Q costs φQ²"] = 1.0
    running_penalty: Annotated[NonNegative, "r: an inventory Q costs rQ² per unit of time"]
    signal_decay: Annotated[NonNegative, "κα, the rate at which the price signal reverts, per unit of time"] = 5.0
    signal_vol: Annotated[NonNegative, "σα, the signal's volatility, per root of time"]
    price_vol: Annotated[NonNegative, "σ, the price's volatility, per root of time"] = 1.0
    max_speed: Annotated[float, Gt(0), "the limit on her speed, in shares per unit of time; inf for none"] = 100.0
    cost_shift: Annotated[Positive, "the cost that she really pays, as a multiple of her model's"] = 1.0

    @property
    def dt(self) -> float:
        return self.horizon / self.steps

    def require_steps(self, fastest_rate: float) -> None:
        """Refuse a grid on which the fastest mode would overshoot in one step."""
        if not self.dt * fastest_rate <= 1 + _ROUNDING:
            fewest = np.ceil(self.horizon * fastest_rate - _ROUNDING)
            raise optgap.InputError(
                f"steps={self.steps} is too coarse for these options; use at least {fewest:.0f} steps"
            )

    def require_digits(self, cost: float) -> None:
        """Each reward holds the change in the terminal penalty, so a huge one rounds the cost of trading away."""
        most = _STEEPEST_PENALTY * cost / self.horizon / np.sqrt(self.steps)
        if self.terminal_penalty > most:
            raise optgap.InputError(
                f"terminal_penalty={self.terminal_penalty:g} is so large beside execution_cost that rounding would "
                f"spoil the optimum; use at most {10 ** np.floor(np.log10(most)):g}, which leaves almost nothing"
            )


def product(left: Array, right: Array) -> Array:
    """The quadratic form of the product of two linear forms."""
    return left[..., :, None] * right[..., None, :]


class Forms:
    """Each state and the trading speed as a linear form of z = (state, speed), at every step."""

    def __init__(self, states: Sequence[str], steps: int) -> None:
        self.states = list(states)
        self.steps = steps

    def __getitem__(self, name: str) -> Array:
        unit = np.eye(len(self.states) + 1)[[*self.states, "speed"].index(name)]
        return np.broadcast_to(unit, (self.steps, len(unit)))

    def gain_on(self, form: Array, names: Sequence[str]) -> Array:
        """A form that uses only these states, as the (steps, 1, states) gain of a policy."""
        return form[:, None, [self.states.index(name) for name in names]]


@dataclass
class Equations:
    """A game in the making. `next_state` holds each state's next value; a state that is not there stays put."""

    z: Forms
    next_state: dict[str, Array]
    shocks: dict[tuple[str, int], float]
    reward: Array
    payoff_noise: Array

    def solved(self, kind: type[Any], market: MarketParameters, first_inventory: float = 0.0, **more: Any) -> Any:
        """The game of this kind, a LinearQuadraticGame, that the equations state."""
        states = self.z.states
        noise = np.zeros((len(states), _NOISES))
        for (state, source), size in self.shocks.items():
            noise[states.index(state), source] = size
        used = sorted({source for _, source in self.shocks})
        try:
            game = kind(
                states=states,
                dynamics=np.stack([self.next_state.get(state, self.z[state]) for state in states], axis=1),
                noise=noise[:, used],
                reward=self.reward,
                payoff_noise=self.payoff_noise[..., used],
                horizon=market.horizon,
                start=[{"price": _FIRST_PRICE, "inventory": first_inventory}.get(state, 0.0) for state in states],
                max_action=market.max_speed,
                **more,
            )
        except optgap.UnboundedError:
            raise optgap.UnboundedError(
                "the payoff is unbounded; raise steps, execution_cost or terminal_penalty, or lower impact"
            ) from None
        game.plotted = "inventory"
        return game


def market_equations(market: MarketParameters, z: Forms, cost: float, outflow: Array | float = 0.0) -> Equations:
    """One step of a trader who pays `cost` × speed²."""
    market.require_digits(cost)
    dt = market.dt
    # A decay too fast for the grid is allowed only where there is nothing to decay, and must then do no harm.
    resilience = min(market.resilience, 1 / dt)
    inventory = z["inventory"]
    speed = z["speed"]
    impact_drift = market.impact * speed - resilience * z["impact"]
    price_drift = z["signal"] + impact_drift
    next_inventory = inventory + (speed - outflow) * dt
    reward_rate = product(next_inventory, price_drift) - cost * product(speed, speed)
    reward_rate -= market.running_penalty * product(inventory, inventory)
    penalty_change = market.terminal_penalty * (product(next_inventory, next_inventory) - product(inventory, inventory))
    price_shock = market.price_vol * np.sqrt(dt)
    return Equations(
        z,
        next_state={
            "inventory": next_inventory,
            "impact": z["impact"] + impact_drift * dt,
            "signal": z["signal"] * max(0.0, 1 - market.signal_decay * dt),
            "price": z["price"] + price_drift * dt,
        },
        shocks={("signal", SIGNAL_NOISE): market.signal_vol * np.sqrt(dt), ("price", PRICE_NOISE): price_shock},
        reward=reward_rate * dt - penalty_change,
        payoff_noise=product(next_inventory, price_shock * np.eye(_NOISES)[PRICE_NOISE]),
    )
