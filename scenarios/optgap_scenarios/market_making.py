"""The market maker's options. docs/games/market-making.md gives the equations."""

from __future__ import annotations

from typing import Annotated

from annotated_types import Le

import optgap
from optgap import Count, NonNegative, Positive

_LARGEST_TABLE = 5_000_000


class MarketMaking(optgap.Scenario):
    """Quote a bid and an ask around a random mid-price, and keep the inventory small."""

    name = "market-making"
    horizon: Positive = 1.0
    steps: optgap.Steps = 1000
    arrival_rate: Positive = 140.0
    fill_decay: Positive = 1.5
    running_penalty: NonNegative = 0.01
    terminal_penalty: NonNegative = 0.001
    max_inventory: Annotated[Count, Le(500)] = 20
    price_vol: NonNegative = 2.0
    max_depth: Positive = 5.0

    def build(self) -> optgap.Game:
        from optgap_scenarios.market_making_game import MarketMakingGame

        if (fewest := 2 * self.arrival_rate * self.horizon) > self.steps:
            raise ValueError(f"at most one order arrives in a step; use at least {-(-fewest // 1):.0f} steps")
        if self.steps * (2 * self.max_inventory + 1) > _LARGEST_TABLE:
            raise ValueError(f"steps × (2 × max_inventory + 1) is above the limit of {_LARGEST_TABLE:,}")
        return MarketMakingGame(self)
