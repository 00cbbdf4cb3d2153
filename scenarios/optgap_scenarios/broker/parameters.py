"""The broker's options."""

from typing import Annotated, Literal

from annotated_types import Gt, Le

from optgap import NonNegative, Positive
from optgap_scenarios.market import MarketParameters

type Information = Literal["full", "partial", "aggregate"]


class BrokerParameters(MarketParameters):
    steps = 5000
    execution_cost = 0.0012
    impact = 0.001
    running_penalty = 0.0
    signal_vol = 1.0

    informed_fee: Annotated[Positive, "b: the informed trader pays her bη² per unit of time, at speed η"] = 0.001
    uninformed_fee: Annotated[NonNegative, "c: uninformed flow ξ pays her cξ² per unit of time"] = 0.001
    trader_terminal_penalty: Annotated[NonNegative, "ψ, the informed trader's own terminal_penalty"] = 1.0
    trader_running_penalty: Annotated[NonNegative, "the informed trader's own running_penalty"] = 0.0
    flow_decay: Annotated[NonNegative, "κξ, the rate at which uninformed flow reverts, per unit of time"] = 15.0
    flow_vol: Annotated[NonNegative, "σξ, the volatility of uninformed flow, per root of time"] = 100.0
    info: Annotated[Information, "what she sees: full, partial (no signal), or aggregate (her clients as one)"] = "full"
    cost_exponent: Annotated[float, Gt(1), Le(4), "the true cost's power of the speed; 1.5 is the square-root law"] = (
        2.0
    )
    reference_speed: Annotated[Positive, "ν₀, where that cost meets the quadratic, in shares per unit of time"] = 20.0
    impact_dispersion: Annotated[NonNegative, Le(2), "the deviation of log h, if each path draws its own impact"] = 0.0
