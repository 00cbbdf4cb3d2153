"""The one verdict on a pair of rows, which `compare` and the report both give."""

import bisect
import math
from dataclasses import dataclass

from optgap import limits
from optgap.boards.pairing import PLAIN_PATHS_NOTE, Measure, Pair, paired
from optgap.boards.row import Row
from optgap.boards.table import Table
from optgap.notation import interval, number
from optgap.statistics.intervals import ALPHA, Interval, student

IDENTICAL = "identical"
UNDECIDED = "undecided"
SHARPER_DIFFERENCE = "their difference on the same paths has a sharper interval, which excludes 0"
_MEASURES = {"payoff": "payoff", "sd": "realised_sd", "cvar": "realised_cvar"}


@dataclass(frozen=True)
class Verdict:
    """`gain` is how much better the first is than the second, `by` that measure. `remarks` are for the reader."""

    first: str
    second: str
    gain: Interval
    advice: str
    remarks: list[str]
    by: Measure = "payoff"

    @property
    def difference(self) -> Interval:
        """The first's figure less the second's. The lower deviation is the better one."""
        return -self.gain if self.by == "sd" else self.gain

    @property
    def words(self) -> str:
        if self.gain.is_exactly_zero:
            return IDENTICAL
        if self.gain.excludes_zero:
            return f"{self.first if self.gain.mean > 0 else self.second} is better"
        return UNDECIDED

    @property
    def bounds(self) -> str:
        return interval(self.difference.low, self.difference.high, open_ends=math.isfinite(self.gain.paths.above))

    def lines(self) -> list[str]:
        bounds = self.bounds or "(one path gives no interval)"
        return [
            f"  {_MEASURES[self.by]} of {self.first} minus {self.second}: {number(self.difference.mean)} {bounds}",
            f"    {self.words}; {self.advice}" if self.words == UNDECIDED else f"    {self.words}",
            *(f"    {remark}" for remark in self.remarks),
        ]


def verdict(table: Table, first: Row, second: Row, by: Measure = "payoff") -> Verdict:
    """For two finished rows without a mismatch. The interval is 95% for this pair alone."""
    pair = paired(first, second, by)
    gain = pair.advantage()
    remarks = protocol_remarks(pair, first, second, by)
    if by == "payoff" and gain.excludes_zero and first.overlaps(second):
        remarks.append(f"their own intervals overlap, but {SHARPER_DIFFERENCE}")
    if by == "payoff" and not (gain.excludes_zero or gain.is_exactly_zero or first.overlaps(second)):
        remarks.append("their own intervals don't overlap, but that of their difference holds 0")
    if first.plan.access != second.plan.access:
        remarks.append(f"their access differs: {first.plan.access} and {second.plan.access}")
    elif by == "payoff" and (why := _why_ranks_differ(table, first, second, gain)):
        remarks.append(why)
    seeds = max(first.plan.seeds, second.plan.seeds)
    return Verdict(table.name(first), table.name(second), gain, advice(gain, 0.0, seeds, table.paths), remarks, by)


def protocol_remarks(pair: Pair, first: Row, second: Row, by: Measure) -> list[str]:
    remarks = [PLAIN_PATHS_NOTE] if pair.on_plain_paths else []
    if first.game.risk_aversion and by == "payoff":
        remarks.append(f"payoffs are certainty equivalents at a risk aversion of {first.game.risk_aversion:g}")
    if not pair.is_identical and (pair.first.is_bound or pair.second.is_bound):
        remarks.append("a regret here is only a lower bound, so such a row can't be shown to be the better one")
    if not pair.is_identical and (first.this_seed_only or second.this_seed_only):
        remarks.append("this seed only: one seed says nothing of the others, so run more seeds")
    if first.budget is not None and second.budget is not None and first.budget != second.budget:
        remarks.append(f"their budgets differ: {first.budget:,} and {second.budget:,} transitions")
    return remarks


def _why_ranks_differ(table: Table, first: Row, second: Row, gain: Interval) -> str | None:
    """Where the ranks seem to say otherwise than the pair's own test, the reason."""
    ranking = table.rankings.get(first.plan.access)
    if ranking is None or first not in ranking.rank or second not in ranking.rank:
        return None
    better, worse = sorted([ranking.rank[first], ranking.rank[second]])
    if gain.excludes_zero and better == worse:
        return f"they share rank {better}, since ranks allow for chance among all {ranking.pairs} pairs of the track"
    if not gain.excludes_zero and better != worse:
        winner, loser = ranking.beaten_by[worse]
        return f"their ranks differ, since rank {worse} starts where {table.name(winner)} beats {table.name(loser)}"
    if gain.excludes_zero and (gain.mean > 0) != (ranking.rank[first] == better):
        return "their ranks are the other way round, since those follow each row's mean on all its own paths"
    return None


def advice(gain: Interval, threshold: float, seeds: int, paths: int) -> str:
    """What would tell on which side of the threshold the gain lies, if its mean and its spread stayed as they are."""
    distance = abs(gain.mean - threshold) - gain.resolution
    if gain.resolution and distance <= 0:
        return "they are closer than the solver's resolution, so only a finer grid would decide it"
    by_seeds, by_paths, by_rare = (
        each.below if gain.mean > threshold else each.above for each in (gain.seeds, gain.paths, gain.rare)
    )
    if by_rare == math.inf:
        return "the row that seems better has only a bound on its regret, which can't decide it"
    if by_seeds > by_paths + by_rare:
        allowed = math.sqrt(max(0.0, max(0.0, distance - by_rare) ** 2 - by_paths**2))
        if enough := _seeds_needed(by_seeds, seeds, allowed):
            return f"more seeds would help: about {enough} seeds would decide it"
        return f"more seeds would help, but even {limits.SEEDS:,} seeds would not decide it on these paths"
    where = "the allowance for rare paths at the action limit" if by_rare > by_paths else "between paths"
    enough_paths = paths * ((by_paths + by_rare) / distance) ** 2 if distance else math.inf
    remedy = f"more paths would help: most of the uncertainty is {where}"
    if paths < enough_paths <= limits.PATHS:
        return f"{remedy}, and about {_rounded_up(enough_paths):,} would decide it"
    return remedy


def _seeds_needed(margin: float, seeds: int, allowed: float) -> int | None:
    """The fewest seeds whose margin of error, t(n) × deviation / √n, is within what the paths leave `allowed`."""
    deviation = margin * math.sqrt(seeds) / student(seeds, ALPHA)
    counts = range(seeds + 1, limits.SEEDS + 1)
    place = bisect.bisect(counts, False, key=lambda n: student(n, ALPHA) * deviation / math.sqrt(n) < allowed)
    return counts[place] if place < len(counts) else None


def _rounded_up(count: float) -> int:
    unit = 10 ** max(0, math.floor(math.log10(count)) - 1)
    return math.ceil(count / unit) * unit
