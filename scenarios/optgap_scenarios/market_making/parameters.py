"""The market maker's options."""

from typing import Annotated

from annotated_types import Le

from optgap import Count, NonNegative, Positive, Steps


class MarketMakingParameters:
    horizon: Annotated[Positive, "T, the episode's length, in units of time"] = 1.0
    steps: Annotated[Steps, "N, the number of steps"] = 1000
    arrival_rate: Annotated[Positive, "λ, the orders on each side per unit of time"] = 140.0
    fill_decay: Annotated[Positive, "κ: a quote at depth δ is filled with chance exp(−κδ); per unit of price"] = 1.5
    running_penalty: Annotated[NonNegative, "φ: an inventory q costs φq² per unit of time"] = 0.01
    terminal_penalty: Annotated[NonNegative, "α: a final inventory q costs αq²"] = 0.001
    max_inventory: Annotated[Count, Le(500), "the most shares that she holds, long or short"] = 20
    price_vol: Annotated[NonNegative, "the mid-price's volatility, per root of time"] = 2.0
    max_depth: Annotated[Positive, "the furthest that she quotes from the mid-price, in units of price"] = 5.0
