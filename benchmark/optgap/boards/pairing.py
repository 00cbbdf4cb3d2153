"""Two rows on the same paths."""

from dataclasses import dataclass, replace
from typing import Literal

from optgap.boards.row import WORST_SHARE, Row
from optgap.boards.sameness import game_difference
from optgap.errors import InputError
from optgap.statistics import intervals, risk
from optgap.statistics.intervals import ALPHA, Interval, PathValues

PLAIN_PATHS_NOTE = "compared on the plain paths that they share, since they have no stressed paths in common"

_FEWEST_PATHS = {"sd": 50, "cvar": 200}  # with fewer, the sample can't show the error of its own risk

type Measure = Literal["payoff", "sd", "cvar"]


def mismatch(first: Row, second: Row) -> str | None:
    """Why two finished rows can't be paired, if they can't."""
    if difference := game_difference(first, second):
        return f"the games differ: {difference}"
    for setting in ("split", "paths"):
        one = getattr(first.plan, setting)
        other = getattr(second.plan, setting)
        if one != other:
            return f"the paths differ: {setting} is {one} in one and {other} in the other"
    if first.results[0].noise_digest != second.results[0].noise_digest:
        return "the paths differ: their noise has different digests"
    return None


@dataclass(frozen=True)
class Pair:
    """Two rows' losses on the paths that they share. `on_plain_paths` says that one had to leave some out."""

    first: PathValues
    second: PathValues
    rare_loss: float | None
    on_plain_paths: bool
    is_identical: bool
    resolution: float

    def advantage(self, alpha: float = ALPHA) -> Interval:
        """The first row's payoff less the second's, which is minus the difference of their losses."""
        if self.is_identical:
            return Interval(0.0)
        return replace(
            -intervals.difference(self.first, self.second, self.rare_loss, alpha), resolution=self.resolution
        )

    def improvement(self, has_paired_seeds: bool) -> Interval:
        """The same, where the second is the first's earlier self."""
        if self.is_identical:
            return Interval(0.0)
        if has_paired_seeds or len(self.first.values) == len(self.second.values):
            return -intervals.change(self.first, self.second, may_be_rare=self.rare_loss is not None)
        return -intervals.difference(self.first, self.second, None if self.rare_loss is None else 0.0)


def paired(first: Row, second: Row, by: Measure = "payoff") -> Pair:
    """For rows without a mismatch. By a risk, a loss is the deviation, or minus the mean of the worst payoffs."""
    if by != "payoff":
        return _pair(first, second, [_risk_as_loss(row, by) for row in (first, second)], 0.0)
    losses = [first.loss, second.loss]
    if first.game.resolution is not None:  # two grids give two optima, and a loss counts from its own
        losses[1] = replace(
            second.loss, values=second.loss.values + (first.game.optimum or 0) - (second.game.optimum or 0)
        )
    return _pair(first, second, losses, max(first.game.resolution or 0.0, second.game.resolution or 0.0))


def _risk_as_loss(row: Row, by: Measure) -> PathValues:
    if row.plan.paths < _FEWEST_PATHS[by]:
        raise InputError(
            f"comparing by {by} needs {_FEWEST_PATHS[by]} paths or more, and {row.plan.scenario} has {row.plan.paths}"
        )
    realised = replace(row.figures("realised"), is_bound=row.game.runs_away)
    if by == "sd":
        return risk.deviation_by_path(realised)
    worst = risk.mean_of_worst_by_path(realised, WORST_SHARE)
    return replace(worst, values=-worst.values)


def _pair(first: Row, second: Row, losses: list[PathValues], resolution: float) -> Pair:
    sizes = [row.rare_loss for row in (first, second) if row.rare_loss is not None]
    ours, theirs = (loss.weights for loss in losses)
    on_plain_paths = len(ours) != len(theirs) or abs(ours - theirs).max() > 1e-4 * ours.max()
    if on_plain_paths:
        losses = [loss.without_stress() for loss in losses]
        sizes.append(0.0)
    ours, theirs = (loss.values for loss in losses)
    have_like_seeds = len(ours) == len(theirs) or 1 in (len(ours), len(theirs))
    is_identical = have_like_seeds and intervals.same_figures(ours, theirs, min(first.rounding, second.rounding))
    return Pair(losses[0], losses[1], max(sizes, default=None), bool(on_plain_paths), is_identical, resolution)
