"""The one loop that plays a policy on a sample's paths.

With a value function V, a step's loss is V(x) − E[r + V(x') | x, action]. A path's losses telescope, so

    expected payoff = V(start) − E[sum of losses]

for any policy and any V. Where V is exact, V(start) is the optimum and the sum is the path's regret. Where it is
approximate, V(start) is taken off the loss, and without one the loss is minus the reward. So a path's payoff is
always the optimum, if one is known, less its loss. Under a risk aversion the same holds of each
path's contribution to the certainty equivalent.
"""

import hashlib
from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import numpy as np

from optgap import limits
from optgap.compiling import kernel
from optgap.contracts.game import Array
from optgap.contracts.observation import Observation, Policy, reset
from optgap.contracts.utility import contributions
from optgap.errors import DivergedError
from optgap.simulation.compounding import Compounding
from optgap.simulation.offer import Move, Offer
from optgap.simulation.sample import Batch, Sample
from optgap.simulation.seeding import seed_globals

PROFILE_BINS = 50
_LOSS, _REALISED, _ACTION_ERROR = range(3)


@dataclass(frozen=True)
class Transition:
    """One step of a batch, as a watcher sees it. `action` is the executed one."""

    batch: Batch
    step: int
    state: Array
    action: Array
    noise: Array
    loss: Array
    realised: Array


class Watcher(Protocol):
    """Is shown the transitions of some steps."""

    @property
    def steps(self) -> Container[int]: ...

    def see(self, transition: Transition) -> None: ...


@dataclass(frozen=True)
class Score:
    """How a policy did.

    per_path: `loss`, `realised`, `clipped`, the game's own metrics, and with an analytic policy `action_error`,
        the mean squared distance to it.
    profile: the mean loss in each of a few equal parts of the episode.
    noise_digest: equal for two scores only if their plain paths had the same noise.
    """

    per_path: dict[str, Array]
    profile: Array
    noise_digest: str


def score(
    game: Offer,
    policy: Policy,
    sample: Sample,
    *,
    seed: int = 0,
    oracle: bool = False,
    move: Move | None = None,
    watchers: Sequence[Watcher] = (),
) -> Score:
    """Play the sample batch by batch. By default the payoff has the least variance that the game allows."""
    batches = list(sample.batches())
    scores = [play(game, policy, batch, seed, oracle, move or game.best_move, watchers) for batch in batches]
    if game.risk_aversion and game.solution and move is None:
        scores = [_compounded(game, policy, *pair, seed, oracle) for pair in zip(batches, scores, strict=True)]
    per_path = {}
    for name in scores[0].per_path:
        figures = np.concatenate([each.per_path[name] for each in scores])
        if figures.shape != sample.weights.shape:
            raise ValueError(f"the game's metric {name!r} must have one figure for each path: shape (paths,)")
        if (abs(figures) < limits.FIGURE).all():
            per_path[name] = figures
        elif name in ("loss", "realised"):
            raise DivergedError(f"the policy diverges: a path's {name} overflowed")
    if game.risk_aversion:
        per_path["loss"] = -contributions(-per_path["loss"], sample.weights, game.risk_aversion)
    digests = [each.noise_digest for each, batch in zip(scores, batches, strict=True) if batch.stress is None]
    noise_digest = hashlib.sha256("".join(digests).encode()).hexdigest()[:16]
    return Score(per_path, np.sum([each.profile for each in scores], axis=0), noise_digest)


def _compounded(game: Offer, policy: Policy, batch: Batch, plain: Score, seed: int, oracle: bool) -> Score:
    """The loss is that of a second play, on tilted noise. All else stays that of the plain one."""
    assert game.solution
    tilted = play(game, policy, batch, seed, oracle, Compounding(game, game.solution, game.optimum or 0.0).move)
    return Score(plain.per_path | {"loss": tilted.per_path["loss"]}, tilted.profile, plain.noise_digest)


def play(
    game: Offer,
    policy: Policy,
    batch: Batch,
    seed: int,
    oracle: bool,
    move: Move,
    watchers: Sequence[Watcher] = (),
    steps: int | None = None,
) -> Score:
    """Play one batch, to the end or for the first few `steps`."""
    actions = game.actions
    totals = np.zeros((3, batch.size))
    clipped = np.zeros(batch.size, bool)
    profile = [0.0] * min(PROFILE_BINS, game.steps)

    seed_globals(seed, batch.stream, batch.first)
    reset(policy, batch.size)
    draws = batch.noise(game)
    state = game.source.start(next(draws))
    for step, noise in enumerate(islice(draws, steps)):
        chosen = policy(Observation(game.observation(step, state), game.fields, step, state if oracle else None))
        action = actions.executed(chosen, clipped, step)
        next_state, realised, loss, analytic = move(step, state, action, noise)
        if loss.shape != clipped.shape or realised.shape != clipped.shape or analytic.shape != action.shape:
            raise ValueError("a game's rewards and values must be (paths,), its actions (paths, actions)")
        mean_loss = _tally(totals, batch.weights, loss, realised, action.T, analytic.T, actions.low, actions.high)
        profile[step * len(profile) // game.steps] += mean_loss
        for watcher in watchers:
            if step in watcher.steps:
                watcher.see(Transition(batch, step, state, action, noise, loss, realised))
        state = next_state

    per_path = {"loss": totals[_LOSS], "realised": totals[_REALISED], "clipped": clipped}
    if game.has_action_error:
        per_path["action_error"] = totals[_ACTION_ERROR] / (game.steps * len(actions))
    per_path = game.source.metrics(state, totals[_ACTION_ERROR]) | per_path
    # The last draws depend on every draw before them, so they stand for the whole stream.
    return Score(per_path, np.array(profile), hashlib.sha256(noise.tobytes()).hexdigest())


@kernel(fastmath={"reassoc"})
def _tally(
    totals: Array, weights: Array, loss: Array, realised: Array, action: Array, analytic: Array, low: Array, high: Array
) -> float:
    """Add a step to each path's totals, and return its weighted loss."""
    mean_loss = 0.0
    for path in range(len(loss)):
        totals[_LOSS, path] += loss[path]
        totals[_REALISED, path] += realised[path]
        mean_loss += weights[path] * loss[path]
    for row in range(len(action)):
        least = low[row]
        most = high[row]
        for path in range(len(loss)):
            totals[_ACTION_ERROR, path] += (action[row, path] - min(max(analytic[row, path], least), most)) ** 2
    return mean_loss
