"""Fixed actions on fixed noise. The answers tell whether two versions of the code play one game.

They are part of the stored format: changing a probe unpairs all stored results.
"""

from dataclasses import dataclass

import numpy as np

from optgap import limits
from optgap.contracts.game import Array
from optgap.contracts.observation import Observation
from optgap.simulation.offer import Offer
from optgap.simulation.policies import wandering
from optgap.simulation.rollout import Transition, play
from optgap.simulation.sample import probe_batch

_MODERATE = slice(0, 2)
# Four paths each wander, hold the lowest action, hold the highest, and idle. Of those, all but the first meet noise
# that is three times as loud, or five deviations up or down. More paths idle on plain noise.
_PROBED = 16
_PATHS = 48
_GAINS = np.array([1.0, 1, 3, 3, *[1, 3, 1, 1] * 3, *[1] * (_PATHS - _PROBED)])
_SHIFTS = np.array([0.0, 0, 0, 0, *[0, 0, 5, -5] * 3, *[0] * (_PATHS - _PROBED)])
_MOST_OBSERVED_STEPS = 256
_UNSTABLE_GROWTH = 1.8  # in the last quarter of an episode
_UNSLOWED = 0.85  # of the rate of growth in the quarter before. For any power of time it is 0.71


@dataclass(frozen=True)
class Answers:
    """moderate: what two wandering paths realise, and then what they lose.
    extreme: a sum of each path's rewards and of each field's observations, each beside the sum of their sizes.
    idle_spread: (4, states), each state's deviation between idle paths at the end of each quarter of the episode.
    """

    moderate: list[float]
    extreme: list[tuple[float, float]]
    idle_spread: Array | None


@np.errstate(all="ignore")
def probe(game: Offer) -> Answers:
    try:
        prober = _Prober(game)
        figures = play(game, prober, probe_batch(_PATHS, _GAINS, _SHIFTS), 0, False, game.best_move, [prober]).per_path
        extreme, idle_spread = prober.sums(), prober.idle_spread()
    except Exception:  # a game need not be defined so far out, and a real fault shows again on plain noise
        figures = play(game, wandering(game), probe_batch(_MODERATE.stop), 0, False, game.best_move).per_path
        extreme, idle_spread = [], None
    moderate = np.concatenate([figures["realised"][_MODERATE], figures["loss"][_MODERATE]])
    return Answers(moderate.tolist() if (abs(moderate) < limits.FIGURE).all() else [], extreme, idle_spread)


@np.errstate(all="ignore")
def grows_exponentially(idle_spread: Array | None) -> bool:
    """Whether some state does, if it is left alone."""
    if idle_spread is None:
        return False
    _, earlier, last = np.diff(np.log(idle_spread), axis=0)
    is_exponential = (last > np.log(_UNSTABLE_GROWTH)) & (last > _UNSLOWED * earlier) & (idle_spread[0] > 0)
    return bool(is_exponential.any() or not np.isfinite(idle_spread).all())


class _Prober:
    """The policy of the probes, and their watcher."""

    def __init__(self, game: Offer) -> None:
        self.steps = range(game.steps)
        self._wander = wandering(game)
        lowest, highest = game.actions.extremes()
        self._held = np.array([*[lowest] * 8, *[highest] * 4, *[game.actions.idle] * (_PATHS - 12)])
        self._stride = 1 + game.steps // _MOST_OBSERVED_STEPS
        self._quarters = [(game.steps - 1) // 4 * quarter for quarter in (1, 2, 3, 4)]
        self._observed: list[Array] = []
        self._realised: list[Array] = []
        self._spreads: dict[int, Array] = {}

    def __call__(self, obs: Observation) -> Array:
        if obs.step % self._stride == 0:
            self._observed.append(np.asarray(obs)[:_PROBED])
        self._held[:4] = self._wander(obs)[:4]
        return self._held

    def see(self, transition: Transition) -> None:
        self._realised.append(transition.realised[:_PROBED].copy())
        if transition.step in self._quarters:
            self._spreads[transition.step] = transition.state[_PROBED:].std(axis=0)

    def sums(self) -> list[tuple[float, float]]:
        sums = []
        for series in (*np.array(self._realised).T, *np.concatenate(self._observed).T):
            terms = np.nan_to_num(series).clip(-limits.FIGURE, limits.FIGURE)
            weights = 2 + np.sin(np.arange(len(terms)))  # so that their order counts
            sums.append((float(terms @ weights), float(abs(terms) @ weights)))
        return sums

    def idle_spread(self) -> Array:
        return np.array([self._spreads[step] for step in self._quarters])
