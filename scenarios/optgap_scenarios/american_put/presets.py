"""The scenario."""

from typing import Annotated

from annotated_types import Ge, Le

import optgap
from optgap import Positive


class AmericanPut(optgap.Scenario):
    """Choose when to exercise a put: Longstaff and Schwartz's first case."""

    name = "american-put"
    steps: Annotated[optgap.Steps, "the dates on which it can be exercised; the last is its expiry"] = 50
    spot: Annotated[Positive, "the stock's price today"] = 36.0
    strike: Annotated[Positive, "the put's"] = 40.0
    rate: Annotated[float, Ge(-1), Le(1), "the yearly interest rate, at which the price also drifts"] = 0.06
    volatility: Annotated[Positive, Le(10), "the stock's, over a year"] = 0.2
    horizon: Annotated[Positive, Le(100), "the years until expiry"] = 1.0

    def build(self) -> optgap.Game:
        from optgap_scenarios.american_put.game import PutGame

        game = PutGame(self.steps, self.spot, self.strike, self.rate, self.volatility, self.horizon)
        return optgap.solve(game, *game.box(), nodes=game.nodes(), whole=[1])
