"""What is noted while a policy is scored, besides its figures."""

import numpy as np

from optgap.contracts.game import Array, Game
from optgap.lq.attribution import Attribution
from optgap.simulation.rollout import Transition

_SAMPLE_POINTS = 64


class SamplePath:
    """The first path's time, first action and plotted field."""

    def __init__(self, game: Game) -> None:
        self.steps = set(np.linspace(0, game.steps - 1, _SAMPLE_POINTS).round().astype(int).tolist())
        self._game = game
        self._column = list(game.fields).index(game.plotted or game.fields[0])
        self._points: list[tuple[float, float, float]] = []

    def see(self, transition: Transition) -> None:
        if len(self._points) < len(self.steps):
            time = transition.step / self._game.steps * self._game.horizon
            observed = self._game.observe(transition.step, transition.state[:1])
            self._points.append((time, transition.action[0, 0], observed[0, self._column]))

    @property
    @np.errstate(over="ignore")
    def points(self) -> Array:
        return np.array(self._points, np.float32)


class LargestState:
    """Each state's largest size on any path."""

    def __init__(self, game: Game) -> None:
        self.steps = range(game.steps)
        self.sizes: Array = np.zeros(1)

    def see(self, transition: Transition) -> None:
        self.sizes = np.maximum(self.sizes, abs(transition.state).max(axis=0))


class RegretByPart:
    """Shows an attribution the steps that it studies."""

    def __init__(self, attribution: Attribution) -> None:
        self.steps = set(attribution.steps.tolist())
        self.attribution = attribution

    def see(self, transition: Transition) -> None:
        self.attribution.see(transition.step, transition.state, transition.action, transition.batch.weights)
