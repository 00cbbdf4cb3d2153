from typing import Annotated

import numpy as np

import optgap


class Tracking(optgap.Scenario):
    """Hold a position near a target that drifts, and pay for each trade."""

    name = "tracking"
    steps: Annotated[optgap.Steps, "of an episode"] = 50
    cost: Annotated[optgap.Positive, "of a trade, for each unit squared"] = 2.0

    def build(self) -> optgap.Game:
        position, target, trade = np.eye(3)
        miss = position + trade - target
        return optgap.LinearQuadraticGame(
            states=["position", "target"],
            steps=self.steps,
            dynamics=[position + trade, 0.95 * target],
            noise=[[0.0], [0.3]],
            reward=-np.outer(miss, miss) - self.cost * np.outer(trade, trade),
        )
