"""The unstable regulator of Dean, Mania, Matni, Recht and Tu. See docs/games/regulator.md."""

from typing import Annotated

import numpy as np
from annotated_types import Le

import optgap
from optgap import Count, NonNegative, Positive

_RULE_OF_THUMB_SHARE = 0.1  # of each state, pushed back in each step


class Regulator(optgap.Scenario):
    """Hold a slightly unstable system near zero, where acting is dear."""

    name = "regulator"
    size: Annotated[Count, Le(50), "the number of states, each with an action of its own"] = 3
    steps: Annotated[optgap.Steps, "the number of steps, which are also the unit of time"] = 100
    growth: Annotated[NonNegative, "the factor by which a state grows in a step, if left alone"] = 1.01
    coupling: Annotated[NonNegative, "the share of a state that passes to each neighbour in a step"] = 0.01
    state_cost: Annotated[Positive, "a state x costs this × |x|² in a step"] = 0.001
    action_cost: Annotated[Positive, "an action u costs this × |u|²"] = 1.0
    noise_vol: Annotated[NonNegative, "the deviation of each state's shock in a step"] = 1.0

    def build(self) -> optgap.Game:
        identity = np.eye(self.size)
        neighbours = np.eye(self.size, k=1) + np.eye(self.size, k=-1)
        return optgap.LinearQuadraticGame(
            states=[f"x_{index}" for index in range(self.size)],
            steps=self.steps,
            horizon=self.steps,
            dynamics=np.hstack([self.growth * identity + self.coupling * neighbours, identity]),
            noise=self.noise_vol * identity,
            reward=-np.diag(np.repeat([self.state_cost, self.action_cost], self.size)),
            heuristic_gain=-_RULE_OF_THUMB_SHARE * identity,
        )
