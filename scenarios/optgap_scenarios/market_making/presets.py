"""The market maker's scenario."""

import math

import optgap
from optgap_scenarios.market_making.parameters import MarketMakingParameters

_LARGEST_TABLE = 5_000_000


class MarketMaking(MarketMakingParameters, optgap.Scenario):
    """Quote a bid and an ask around a random mid-price, and keep the inventory small."""

    name = "market-making"

    def build(self) -> optgap.Game:
        from optgap_scenarios.market_making.game import MarketMakingGame

        orders = 2 * self.arrival_rate * self.horizon
        if orders > self.steps:
            raise optgap.InputError(f"at most one order arrives in a step; use at least {math.ceil(orders)} steps")
        if self.steps * (2 * self.max_inventory + 1) > _LARGEST_TABLE:
            raise optgap.InputError(f"steps × (2 × max_inventory + 1) is above the limit of {_LARGEST_TABLE:,}")
        return MarketMakingGame(self)
