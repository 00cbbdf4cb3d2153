"""The one loop that plays a policy on a split's paths."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import njit

from optgap.errors import PolicyError
from optgap.game import Array, Game
from optgap.noise import path_noise
from optgap.observation import Observation, Policy, as_actions
from optgap.seeding import seed_globals

BATCH = 4096  # fixed, since a random policy's draws and the noise digest depend on it
PROFILE_BINS = 50
SAMPLE_POINTS = 64

Move = Callable[[int, Array, Array, Array], tuple[Array, Array, Array, Array]]
"""A step as `Game.assess` gives it. What it counts as the loss decides how the payoff is estimated."""


@dataclass(frozen=True)
class Score:
    """How a policy did.

    per_path: `loss`, `realised`, `clipped`, and with an analytic policy `action_error` (the mean squared
        distance to it), and the game's own metrics. A path's payoff is the optimum, if known, less its loss.
    profile: the mean loss in each of a few equal parts of the episode.
    sample: (points, 3), the first path's time, first action and plotted field.
    noise_digest: equal for two scores only if their paths had the same noise.
    """

    per_path: dict[str, Array]
    profile: Array
    sample: Array
    noise_digest: str


def score(game: Game, policy: Policy, split: str, paths: int, *, seed: int = 0, oracle: bool = False) -> Score:
    """Score a policy by the estimate of least variance that the game allows."""
    batches = play(game, policy, split, paths, seed, oracle, best_move(game))
    per_path = {name: np.concatenate([b.per_path[name] for b in batches]) for name in batches[0].per_path}
    for name, figures in per_path.items():
        if figures.shape != (paths,):
            raise ValueError(f"the game's metric {name!r} must have one figure for each path: shape (paths,)")
        if not (abs(figures) < 1e100).all():  # so that their squares and sums stay finite too
            raise PolicyError(f"the simulation overflowed: a path's {name} is not a finite figure")
    digest = hashlib.sha256("".join(batch.noise_digest for batch in batches).encode()).hexdigest()[:16]
    profile = np.sum([batch.profile for batch in batches], axis=0) / paths
    return Score(per_path, profile, batches[0].sample, digest)


def plain_move(game: Game) -> Move:
    """The loss is minus the reward."""

    def move(step: int, state: Array, action: Array, noise: Array) -> tuple[Array, Array, Array, Array]:
        outcome = game.step(step, state, action, noise)
        return outcome[0], outcome[-1], -outcome[1], action

    return move


def best_move(game: Game) -> Move:
    """The loss is the shortfall against the value function, which has the rewards' mean and far less noise."""

    def from_first_value(step: int, state: Array, action: Array, noise: Array) -> tuple[Array, Array, Array, Array]:
        after, realised, loss, reference = game.assess(step, state, action, noise)
        return after, realised, loss if step else loss - game.value(0, state), reference

    return from_first_value if game.optimum is None and game.gives("value") else game.assess


def play(game: Game, policy: Policy, split: str, paths: int, seed: int, oracle: bool, move: Move) -> list[Score]:
    """Play the paths batch by batch."""
    fields, (low, high) = ("time", *game.fields), game.bounds
    plotted = fields.index(game.plotted or game.fields[0])
    sampled = set(np.linspace(0, game.steps - 1, SAMPLE_POINTS).round().astype(int).tolist())
    batches = []
    for first in range(0, paths, BATCH):
        size = min(BATCH, paths - first)
        seed_globals(seed, split, first)
        if hasattr(policy, "reset"):
            policy.reset(size)
        draws = path_noise(split, first, size, game.noises, game.steps + 1)
        state = game.start(next(draws))
        totals, clipped, sample = np.zeros((3, size)), np.zeros(size, bool), []
        profile = [0.0] * min(PROFILE_BINS, game.steps)
        for step, noise in enumerate(draws):
            matrix = game.observation(step, state)
            if step in sampled:
                time, shown = matrix[0, 0], matrix[0, plotted]  # before the policy can overwrite them
            chosen = policy(Observation(matrix, fields, step, state if oracle else None))
            action = execute(chosen, low, high, clipped, step)
            state, realised, loss, reference = move(step, state, action, noise)
            if loss.shape != (size,) or realised.shape != (size,) or reference.shape != action.shape:
                raise ValueError("a game's rewards and values must be (paths,), its actions (paths, actions)")
            lost = _tally(totals, loss, realised, action.T, reference.T, low, high)
            profile[step * len(profile) // game.steps] += lost
            if step in sampled:
                sample.append((time, action[0, 0], shown))
        per_path = {"loss": totals[0], "realised": totals[1], "clipped": clipped}
        if game.gives("analytic"):
            per_path["action_error"] = totals[2] / (game.steps * len(low))
        per_path |= {name: own for name, own in game.metrics(state, totals[2]).items() if name not in per_path}
        # The last draws depend on every draw before them, so they stand for the whole stream.
        batches.append(
            Score(per_path, np.array(profile), np.array(sample), hashlib.sha256(noise.tobytes()).hexdigest())
        )
    return batches


def execute(chosen: object, low: Array, high: Array, clipped: Array, step: object) -> Array:
    """A policy's actions, checked and held within their bounds. Marks in `clipped` the paths that were not."""
    action = as_actions(chosen, len(clipped), len(low)).T.copy()
    if not _clip(action, low, high, clipped):
        raise PolicyError(f"an action is not finite (NaN or infinite) at step {np.max(step)}")  # type: ignore[call-overload]
    return action.T


@njit(cache=True)
def _clip(action: Array, low: Array, high: Array, clipped: Array) -> bool:
    finite = True
    for row in range(len(action)):
        least, most = low[row], high[row]
        for path in range(action.shape[1]):
            wanted = action[row, path]
            finite &= abs(wanted) < np.inf
            clipped[path] |= (wanted < least) | (wanted > most)
            action[row, path] = min(max(wanted, least), most)
    return finite


@njit(cache=True, fastmath={"reassoc"})
def _tally(
    totals: Array, loss: Array, realised: Array, action: Array, reference: Array, low: Array, high: Array
) -> float:
    """Add a step to each path's totals, and return its loss over all paths."""
    lost = 0.0
    for path in range(len(loss)):
        totals[0, path] += loss[path]
        totals[1, path] += realised[path]
        lost += loss[path]
    for row in range(len(action)):
        least, most = low[row], high[row]
        for path in range(len(loss)):
            totals[2, path] += (action[row, path] - min(max(reference[row, path], least), most)) ** 2
    return lost
