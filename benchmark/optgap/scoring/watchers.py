"""What is noted while a policy is scored, besides its figures."""

import numpy as np

from optgap.contracts.game import Array
from optgap.lq.attribution import Attribution
from optgap.simulation.offer import Offer
from optgap.simulation.rollout import Transition

_SAMPLE_POINTS = 64


class SamplePath:
    """The first path's time, first action and plotted field."""

    def __init__(self, game: Offer) -> None:
        self.steps = set(np.linspace(0, game.steps - 1, _SAMPLE_POINTS).round().astype(int).tolist())
        self._game = game
        self._column = game.fields.index(game.source.plotted or game.fields[1], 1)
        self._points: list[tuple[float, float, float]] = []

    def see(self, transition: Transition) -> None:
        if len(self._points) < len(self.steps):
            observed = self._game.observation(transition.step, transition.state[:1])[0]
            self._points.append((observed[0], transition.action[0, 0], observed[self._column]))

    @property
    @np.errstate(over="ignore")
    def points(self) -> Array:
        return np.array(self._points, np.float32)


class LargestState:
    """Each state's largest size on any path."""

    def __init__(self, game: Offer) -> None:
        self.steps = range(game.steps)
        self.sizes: Array = np.zeros(1)

    def see(self, transition: Transition) -> None:
        self.sizes = np.maximum(self.sizes, abs(transition.state).max(axis=0))


class AtLimit:
    """Whether any action was at its bound."""

    def __init__(self, game: Offer) -> None:
        self.steps = range(game.steps)
        self.was_seen = False
        self._actions = game.actions

    def see(self, transition: Transition) -> None:
        self.was_seen |= bool(self._actions.at_limit(transition.action).any())


class RegretByPart:
    """Shows an attribution the steps that it studies."""

    def __init__(self, attribution: Attribution) -> None:
        self.steps = set(attribution.steps.tolist())
        self.attribution = attribution

    def see(self, transition: Transition) -> None:
        self.attribution.see(transition.step, transition.state, transition.action, transition.batch.weights)
