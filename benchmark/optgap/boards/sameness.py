"""Whether two rows played the same game. Only then are they ranked, paired, gated or merged."""

import numpy as np

from optgap.boards.row import Row
from optgap.storage.records import Fingerprint

_TOLERANCE = 1e-6
_ROUNDING = 1e-9  # of the largest answer


def game_difference(first: Row, second: Row) -> str | None:
    """How their games differ, if they do. Each is judged by as much as both rows have stored."""
    ours = first.plan.scenario_options
    theirs = second.plan.scenario_options
    for option in sorted(ours.keys() & theirs.keys()):
        if ours[option] != theirs[option]:
            return f"{option} is {ours[option]} in one and {theirs[option]} in the other"
    if not (first.knows_game and second.knows_game) or first.game == second.game:
        return None
    if first.game.risk_aversion != second.game.risk_aversion:
        return f"risk_aversion is {first.game.risk_aversion:g} in one and {second.game.risk_aversion:g} in the other"
    one = first.game.fingerprint
    other = second.game.fingerprint
    actions = "actions" if first.game.choices or second.game.choices else "bounds of the actions"
    if one and other and (difference := _shape_difference(one, other, actions)):
        return difference
    if (first.game.resolution is None) != (second.game.resolution is None):
        return "one is solved on a grid and the other is not"
    if not same_answers(first.game.moderate_answers, second.game.moderate_answers):
        return "the scenario's code gives other payoffs for the same actions"
    if one and other and not _same_sums(one.answers, other.answers):
        return "the scenario's code gives other observations, or other payoffs at the bounds or on rare noise"
    return None


def same_answers(first: list[float], second: list[float]) -> bool:
    rounding = _ROUNDING * max(map(abs, first), default=0)
    return len(first) == len(second) and np.allclose(first, second, rtol=_TOLERANCE, atol=rounding)


def _shape_difference(first: Fingerprint, second: Fingerprint, actions: str) -> str | None:
    for part, words in (("steps", "steps"), ("fields", "fields"), ("actions", actions)):
        if getattr(first, part) != getattr(second, part):
            one, other = (", ".join(np.ravel(getattr(each, part)).astype(str)[:8]) for each in (first, second))
            return f"the {words} are {one} in one and {other} in the other"
    return None


def _same_sums(first: list[tuple[float, float]], second: list[tuple[float, float]]) -> bool:
    if len(first) != len(second) or not first:
        return first == second
    (ours, sizes), (theirs, _) = np.transpose([first, second], (0, 2, 1))
    return bool((abs(ours - theirs) <= _TOLERANCE * (sizes + _TOLERANCE * np.median(sizes))).all())
