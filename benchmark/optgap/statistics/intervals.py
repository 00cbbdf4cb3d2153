"""Intervals and paired differences, as pure functions of figures by seed and path. See docs/statistics.md.

An interval is a mean and how far the truth may lie below and above it. Each source of error has its own two
distances, and they combine side by side as root sums of squares (Zou and Donner, 2008).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from optgap.contracts.game import Array

ALPHA = 0.05
_MOST_LOPSIDED = 3.0  # the upper end on the log scale may be this many times as far as on the plain one
_MOST_SKEW_WIDENING = 0.35
_SELDOM_BY_CHANCE = 1e-3
_NEVER_BY_CHANCE = 1e-6


@dataclass(frozen=True)
class Margin:
    """How far the truth may lie below and above an estimate."""

    below: float = 0.0
    above: float = 0.0

    def __neg__(self) -> Margin:
        return Margin(self.above, self.below)

    def __add__(self, other: Margin) -> Margin:
        return Margin(math.hypot(self.below, other.below), math.hypot(self.above, other.above))


@dataclass(frozen=True)
class Interval:
    """A mean, and how far it may be off through the seeds, the paths, rare paths that were not drawn, and a solver."""

    mean: float
    seeds: Margin = Margin()
    paths: Margin = Margin()
    rare: Margin = Margin()
    resolution: float = 0.0

    def __neg__(self) -> Interval:
        return Interval(-self.mean, -self.seeds, -self.paths, -self.rare, self.resolution)

    @property
    def low(self) -> float:
        return self.mean - (self.seeds + self.paths).below - self.rare.below - self.resolution

    @property
    def high(self) -> float:
        return self.mean + (self.seeds + self.paths).above + self.rare.above + self.resolution

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    @property
    def is_exactly_zero(self) -> bool:
        return self == Interval(0.0)


@dataclass(frozen=True)
class PathValues:
    """values: (seeds, paths).
    weights: (paths,), which sum to 1. The first `plain` paths are plain, and any others stressed.
    is_regret: whether the true mean is known to be positive, and so to vary between seeds by factors.
    is_bound: whether paths too rare to be drawn may add any amount to the mean.
    is_skewed: whether a few paths are known to carry much of the mean, also in a plain sample.
    """

    values: Array
    weights: Array
    plain: int
    is_regret: bool = False
    is_bound: bool = False
    is_skewed: bool = False

    @cached_property
    def by_seed(self) -> Array:
        return self.values @ self.weights

    @cached_property
    def by_path(self) -> Array:
        return self.values.mean(axis=0)

    @property
    def mean(self) -> float:
        return float(self.by_seed.mean())

    @property
    def is_stressed(self) -> bool:
        return len(self.weights) > self.plain

    @property
    def unseen(self) -> Margin:
        return Margin(above=math.inf if self.is_bound else 0.0)

    def without_stress(self) -> PathValues:
        return replace(self, values=self.values[:, : self.plain], weights=np.full(self.plain, 1 / self.plain))

    def less(self, other: PathValues) -> PathValues:
        """The difference path by path, of the means over the seeds."""
        return PathValues((self.by_path - other.by_path)[None], self.weights, self.plain, is_skewed=self.is_skewed)


def student(count: float, alpha: float) -> float:
    """Student's two-sided factor for the mean of this many values."""
    return float(stdtrit(count - 1, 1 - alpha / 2))


def half_width(values: Array, alpha: float) -> float:
    return student(len(values), alpha) * float(values.std(ddof=1)) / math.sqrt(len(values))


def seed_margin(figures: PathValues, alpha: float, cautious: bool = False) -> Margin:
    """One seed has no error of this kind: its interval speaks of that seed alone.

    A mean is never below the geometric mean, so Student's lower end on the logs is also one for the mean, and it
    never reaches 0. Skewed seeds tend to understate the mean, so a `cautious` upper end is Cox's for a log-normal law.
    """
    means = figures.by_seed
    if len(means) == 1:
        return Margin()
    plain = half_width(means, alpha)
    if not figures.is_regret or means.min() <= 0:
        return Margin(plain, plain)
    logs = np.log(means / figures.mean)
    below = -figures.mean * math.expm1(logs.mean() - half_width(logs, alpha))
    if not cautious:
        return Margin(min(below, plain), plain)
    count = len(logs)
    variance = float(logs.var(ddof=1))
    cox = variance / 2 + student(count, alpha) * math.sqrt(variance / count + variance**2 / (2 * (count - 1)))
    above = figures.mean * math.expm1(min(logs.mean() + cox, math.log1p(_MOST_LOPSIDED * plain / figures.mean)))
    return Margin(min(below, plain), max(plain, above))


def path_margin(figures: PathValues, alpha: float) -> Margin:
    """Student's, with each kind of path a stratum of its own. One path gives no interval.

    A weighted sample is skewed by its rare paths, so that side is widened by Cornish and Fisher's first term.
    """
    if figures.plain < 2:
        return Margin(math.inf, math.inf)
    contributions = figures.weights * (figures.by_path - figures.mean)
    size = float(abs(contributions).max())
    if size == 0:
        return Margin()
    strata = [part - part.mean() for part in np.split(contributions / size, [figures.plain]) if len(part)]
    variances = [float(part @ part) * len(part) / (len(part) - 1) for part in strata]
    variance = sum(variances)
    if variance == 0:
        return Margin()
    degrees = variance**2 / sum(each**2 / (len(part) - 1) for each, part in zip(variances, strata, strict=True))
    factor = student(degrees + 1, alpha)
    half = factor * size * math.sqrt(variance)
    if not (figures.is_stressed or figures.is_skewed):
        return Margin(half, half)
    skewness = sum(float(part @ (part * part)) for part in strata) / variance**1.5
    widened = half * (1 + min(_MOST_SKEW_WIDENING, abs(skewness) * (2 * factor**2 + 1) / (6 * factor)))
    return Margin(half, widened) if skewness > 0 else Margin(widened, half)


def allowance(values: Array, rare_loss: float | None, alpha: float) -> float:
    """What paths too rare to have been drawn may add to a plain mean. None says that there are no such paths."""
    if rare_loss is None:
        return 0.0
    return -math.log(alpha / 2) * max(rare_loss, float(values.max())) / len(values)


def mean_interval(figures: PathValues, rare_loss: float | None = None, typical: float = 0.0) -> Interval:
    """The 95% interval for the expectation. The size of a rare loss is measured from `typical`."""
    rare = Margin(above=allowance(figures.by_path - typical, rare_loss, ALPHA)) + figures.unseen
    return Interval(figures.mean, seed_margin(figures, ALPHA, cautious=True), path_margin(figures, ALPHA), rare)


def difference(first: PathValues, second: PathValues, rare_loss: float | None, alpha: float = ALPHA) -> Interval:
    """The interval for E[first] − E[second], on shared paths and with unrelated seeds."""
    by_path = first.less(second)
    seeds = seed_margin(first, alpha) + -seed_margin(second, alpha)
    rare = Margin(allowance(-by_path.by_path, rare_loss, alpha), allowance(by_path.by_path, rare_loss, alpha))
    rare += first.unseen + -second.unseen
    return Interval(by_path.mean, seeds, path_margin(by_path, alpha), rare)


def change(after: PathValues, before: PathValues, may_be_rare: bool) -> Interval:
    """The interval for E[after] − E[before], where each seed is paired with its earlier self.

    Student's interval on the seeds' differences holds whether or not the change decorrelates them. A rare path
    is allowed the largest difference seen, and not a whole rare loss, which both would suffer alike.
    """
    seeds = min(len(after.values), len(before.values))
    differences = replace(after, values=after.values[:seeds] - before.values[:seeds], is_regret=False)
    rare_loss = 0.0 if may_be_rare else None
    rare = Margin(*(allowance(sign * differences.by_path, rare_loss, ALPHA) for sign in (-1, 1)))
    rare += after.unseen + -before.unseen
    return Interval(differences.mean, seed_margin(differences, ALPHA), path_margin(differences, ALPHA), rare)


def same_figures(first: Array, second: Array, rounding: float) -> bool:
    """Whether they agree throughout, up to what one processor rounds unlike another."""
    return bool(np.allclose(first, second, rtol=1e-9, atol=rounding))


def is_surely_negative(figures: PathValues, rounding: float) -> bool:
    """Whether some seed's mean is below 0 by more than the paths' noise would put it once in a thousand times."""
    seeds = (replace(figures, values=figures.values[seed : seed + 1]) for seed in np.flatnonzero(figures.by_seed < 0))
    return any(each.mean + path_margin(each, _SELDOM_BY_CHANCE).above < -rounding for each in seeds)


def disagree(realised: PathValues, payoff: PathValues, optimum: float = 0.0) -> bool:
    """Whether two estimates of one mean differ by more than noise would once in a million times."""
    gap = realised.less(payoff)
    margin = path_margin(gap, _NEVER_BY_CHANCE)
    rounding = 1e-7 * float(abs(realised.values).mean() + abs(payoff.values).mean() + abs(optimum))
    return abs(gap.mean) > max(margin.below, margin.above) + rounding
