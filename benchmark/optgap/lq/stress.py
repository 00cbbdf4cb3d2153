"""The directions of noise that drive a good policy into its action limit. docs/statistics.md gives the method.

Under a linear policy an action at step k is its mean plus σ θ·ε, where ε is the path's whole noise and θ has unit
length. So the likeliest noise that takes the action r standard deviations from its mean is r θ.
"""

import math

import numpy as np

from optgap.contracts.game import Array, Stress
from optgap.lq.moments import ClosedLoop

_NEVER_BINDS = 5.0  # standard deviations between the action's mean and its limit
_NEARLY_AS_LIKELY = 1.5  # how many more than the fewest
_OVERSHOOTS = np.array([0.5, 1.5])  # how far past the limit a stressed path is aimed
_TIMES_TO_GO = (0.0, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6)
_MOST_FIRST_TARGETS = 64
_MOST_GAPS = 1024
_MOST_NUMBERS = 2**23  # in the directions that fill gaps
_NEARLY_AS_NEAR = 0.5  # standard deviations further than the nearest target, for one that fills a gap
_ALIKE = 0.8  # the cosine above which one direction stands in for another


def joined(first: Stress, second: Stress | None) -> Stress:
    if second is None:
        return first
    return Stress(np.concatenate([first.directions, second.directions]), np.concatenate([first.shifts, second.shifts]))


def toward_limit(loop: ClosedLoop, limit: Array) -> Stress | None:
    """The stress for this loop's policy, or None if it never comes near the limit."""
    steps, actions, states = loop.gain.shape
    mean, deviation = (moment[:, states:] for moment in loop.moments)
    distances = np.stack([limit - mean, limit + mean])  # to the upper limit, and to the lower
    # In standard deviations, as (sides, steps, actions).
    to_limits = np.divide(distances, deviation, out=np.full_like(distances, np.inf), where=deviation > 0).clip(min=0)
    to_nearer = to_limits.min(axis=0)
    if to_nearer.min() > _NEVER_BINDS:
        return None

    furthest = to_nearer.min() + _NEARLY_AS_LIKELY
    by_nearness = np.argsort(to_nearer.min(axis=0), kind="stable")
    nearest = [(int(to_nearer[:, action].argmin()), action) for action in by_nearness]
    spread = [(round((steps - 1) * (1 - to_go)), action) for to_go in _TIMES_TO_GO for action in range(actions)]
    targets = [target for target in dict.fromkeys(nearest + spread) if to_nearer[target] <= furthest]
    targets = targets[:_MOST_FIRST_TARGETS]
    targets += _gaps(loop, targets, to_nearer <= to_nearer.min() + _NEARLY_AS_NEAR)

    shifts = []
    for step, action in targets:
        to_upper, to_lower = to_limits[:, step, action]
        up = to_upper + _OVERSHOOTS
        down = -to_lower - _OVERSHOOTS
        if to_upper > furthest:  # a side that is out of reach leaves its paths to the other
            up = down
        elif to_lower > furthest:
            down = up
        shifts.append([*up, *down])
    return Stress(_directions(loop, targets), np.array(shifts))


def _gaps(loop: ClosedLoop, targets: list[tuple[int, int]], near: Array) -> list[tuple[int, int]]:
    """Further targets, where the limit is `near` and no chosen direction leads. A steady game has them throughout."""
    places = np.argwhere(near)
    steps, _, noises = loop.noise.shape
    most = min(_MOST_GAPS, _MOST_NUMBERS / (steps * noises))
    stride = math.ceil(len(places) / most)
    candidates = targets + [(int(step), int(action)) for step, action in places[::stride]]
    directions = _directions(loop, candidates).reshape(len(candidates), -1)
    alike = np.abs(directions @ directions.T) > _ALIKE
    chosen = list(range(len(targets)))
    for place in range(len(targets), len(candidates)):
        if not alike[place, chosen].any():
            chosen.append(place)
    return [candidates[place] for place in chosen[len(targets) :]]


def _directions(loop: ClosedLoop, targets: list[tuple[int, int]]) -> Array:
    """Each target's θ, by carrying its action's gradient in the state back through the loop."""
    steps, states, noises = loop.noise.shape
    directions = np.zeros((len(targets), steps, noises))
    gradients = np.zeros((len(targets), states))
    starting: dict[int, list[tuple[int, int]]] = {}
    for place, (step, action) in enumerate(targets):
        starting.setdefault(step, []).append((place, action))
    for k in reversed(range(steps)):
        directions[:, k] = gradients @ loop.noise[k]
        gradients = gradients @ loop.transition[k]
        for place, action in starting.get(k, ()):
            gradients[place] = loop.gain[k, action]
    lengths = np.linalg.norm(directions, axis=(1, 2), keepdims=True)
    return directions / np.where(lengths > 0, lengths, 1)
