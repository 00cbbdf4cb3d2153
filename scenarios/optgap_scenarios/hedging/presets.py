"""The scenario."""

from typing import Annotated

import optgap
from optgap import NonNegative, Positive


class OptionHedging(optgap.Scenario):
    """Hedge a sold call once a day, under a proportional cost and a risk aversion: the deep-hedging problem."""

    name = "option-hedging"
    steps: Annotated[optgap.Steps, "the days until the call expires"] = 20
    strike: Annotated[Positive, "the call's; the stock starts at 100"] = 100.0
    volatility: Annotated[Positive, "the stock's, over a year of 250 days"] = 0.2
    cost: Annotated[NonNegative, "the share of a trade's value that it costs"] = 0.002
    risk_aversion: Annotated[NonNegative, "γ of the exponential utility of the profit"] = 0.5

    def build(self) -> optgap.Game:
        from optgap_scenarios.hedging.game import HedgingGame

        game = HedgingGame(self.steps, self.strike, self.volatility, self.cost, self.risk_aversion)
        return optgap.solve(game, *game.box(), nodes=game.nodes())
