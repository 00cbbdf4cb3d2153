"""Intervals and paired differences, as pure functions of (seeds, paths) arrays. See docs/statistics.md."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from optgap.game import Array

ALPHA = 0.05


@dataclass(frozen=True)
class Interval:
    """A mean, and how far it may be off through the seeds, the paths, and rare paths that were not drawn."""

    mean: float
    seed_error: float = 0.0
    path_error: float = 0.0
    rare_below: float = 0.0
    rare_above: float = 0.0

    @property
    def low(self) -> float:
        return self.mean - math.hypot(self.seed_error, self.path_error) - self.rare_below

    @property
    def high(self) -> float:
        return self.mean + math.hypot(self.seed_error, self.path_error) + self.rare_above

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


def half_width(values: Array, alpha: float = ALPHA) -> float:
    """Half of Student's interval for the mean; infinite for a single value."""
    count = len(values)
    if count < 2:
        return math.inf
    return float(stdtrit(count - 1, 1 - alpha / 2) * values.std(ddof=1) / math.sqrt(count))


def _seed_error(figures: Array, alpha: float) -> float:
    """One seed has no error of this kind: its interval speaks of that seed alone."""
    return half_width(figures.mean(axis=1), alpha) if len(figures) > 1 else 0.0


def allowance(values: Array, rare_loss: float | None, alpha: float = ALPHA) -> float:
    """What paths too rare to have been drawn may add to the mean. None says that there are no such paths."""
    if rare_loss is None:
        return 0.0
    return -math.log(alpha / 2) * max(rare_loss, float(values.max())) / len(values)


def mean_loss(loss: Array, rare_loss: float | None, typical: float = 0.0) -> Interval:
    """The 95% interval for the expectation of a loss. Its rare values are measured from `typical`."""
    by_path = loss.mean(axis=0)
    rare = allowance(by_path - typical, rare_loss)
    return Interval(float(by_path.mean()), _seed_error(loss, ALPHA), half_width(by_path), rare_above=rare)


def difference(first: Array, second: Array, rare_loss: float | None, comparisons: int = 1) -> Interval:
    """The interval for E[first] − E[second] on shared paths, such that all `comparisons` hold together."""
    if len({len(first), len(second)} - {1}) < 2 and np.allclose(first, second, rtol=1e-9, atol=1e-11):
        return Interval(0.0)  # the same figures, up to what one processor rounds unlike another
    alpha, by_path = ALPHA / comparisons, first.mean(axis=0) - second.mean(axis=0)
    return Interval(
        float(by_path.mean()),
        math.hypot(_seed_error(first, alpha), _seed_error(second, alpha)),
        half_width(by_path, alpha),
        allowance(-by_path, rare_loss, alpha),
        allowance(by_path, rare_loss, alpha),
    )


def disagree(realised: Array, payoff: Array) -> bool:
    """Whether two estimates of one mean differ by more than noise explains, once in a million."""
    gap = (realised - payoff).mean(axis=0)
    rounding = 1e-7 * (1 + abs(realised).mean())
    return bool(abs(gap.mean()) > half_width(gap, 1e-6) + rounding)
