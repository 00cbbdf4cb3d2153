"""The scenario."""

from typing import Annotated

from annotated_types import Ge, Le

import optgap
from optgap import NonNegative, Positive

_MOST_TABLE = 2_000_000  # steps × inventory levels


class AvellanedaStoikov(optgap.Scenario):
    """Quote a bid and an ask with an exponential utility, in Avellaneda and Stoikov's own simulation."""

    name = "avellaneda-stoikov"
    steps: Annotated[optgap.Steps, "the number of equal steps in the episode"] = 200
    volatility: Annotated[NonNegative, "the mid-price's, over the whole episode"] = 2.0
    intensity: Annotated[Positive, "the rate of fills on each side, at a depth of 0"] = 140.0
    decay: Annotated[Positive, "that rate falls as exp(−decay × depth)"] = 1.5
    risk_aversion: Annotated[NonNegative, "γ of the exponential utility of the profit"] = 0.1
    max_inventory: Annotated[int, Ge(1), Le(500), "the largest inventory, long or short"] = 25

    def build(self) -> optgap.Game:
        from optgap_scenarios.avellaneda_stoikov.game import QuotingGame
        from optgap_scenarios.avellaneda_stoikov.solution import SolvedQuotingGame

        if self.steps * (2 * self.max_inventory + 1) > _MOST_TABLE:
            raise ValueError(f"steps × inventory levels is above {_MOST_TABLE:,}; lower steps or max_inventory")
        options = (self.steps, self.volatility, self.intensity, self.decay, self.risk_aversion, self.max_inventory)
        return SolvedQuotingGame(QuotingGame(*options))
