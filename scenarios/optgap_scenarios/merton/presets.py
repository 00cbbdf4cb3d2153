"""The scenario."""

from typing import Annotated

from annotated_types import Ge, Lt

import optgap
from optgap import Positive

_NODES = 201


class Merton(optgap.Scenario):
    """Split wealth between a stock and cash each month, under a proportional cost and a power utility."""

    name = "merton"
    steps: Annotated[optgap.Steps, "the number of months"] = 120
    drift: Annotated[float, "the stock's expected return in a year"] = 0.06
    volatility: Annotated[Positive, "the stock's, over a year"] = 0.2
    cost: Annotated[float, Ge(0), Lt(1), "the share of a trade's value that it costs"] = 0.01
    relative_risk_aversion: Annotated[float, Ge(1), "R of the power utility; 1 is the logarithm"] = 3.0

    def build(self) -> optgap.Game:
        from optgap_scenarios.merton.game import MertonGame

        game = MertonGame(self.steps, self.drift, self.volatility, self.cost, self.relative_risk_aversion)
        return optgap.solve(game, 0, 1, _NODES)
