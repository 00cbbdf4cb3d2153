"""The two scenarios."""

from typing import Annotated

from annotated_types import Ge, Le

import optgap
from optgap import NonNegative, Positive


class SignalBand(optgap.Scenario):
    """Follow a signal under a proportional cost and a quadratic risk. The best policy has a no-trade band."""

    name = "signal-band"
    steps: Annotated[optgap.Steps, "the number of steps, which are also the unit of time"] = 100
    persistence: Annotated[float, Ge(0), Le(1), "the share of the signal that remains after a step"] = 0.9
    cost: Annotated[NonNegative, "the cost of each unit traded"] = 4.0
    risk: Annotated[NonNegative, "a position x costs this × x² in a step"] = 0.3
    max_position: Annotated[Positive, "the largest position, long or short"] = 20.0

    def build(self) -> optgap.Game:
        from optgap_scenarios.signal.game import SignalGame

        game = SignalGame(self.steps, self.persistence, self.cost, self.risk, self.max_position)
        return optgap.solve(game, -game.box(), game.box())


class SignalLimit(SignalBand):
    """Follow a signal under a proportional cost and a position limit. The best policy jumps between the limits."""

    name = "signal-limit"
    risk = 0.0
    max_position = 2.0
