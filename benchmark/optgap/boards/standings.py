"""Who beats what, where: each row against its game's published formula and its rule of thumb."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from optgap.boards.row import Row
from optgap.boards.table import ANALYTIC, HEURISTIC, Table
from optgap.statistics.intervals import Interval

type Standing = Literal["formula", "rule", "improved", "start", "undecided", "same", "worse", "unjudged"]
"""formula: it beats the published formula.
rule: it beats only the rule of thumb.
start: it beats one of them, but the policy that it started from already did.
improved: the same, and every seed has clearly improved on that start.
undecided, same, worse: against the rule of thumb.
unjudged: the table has no rule of thumb to pair it with.
"""
type Formula = Literal["approximate", "exact", "unsolved"]

_EXACT_BELOW = 0.01  # of the rule of thumb's regret
_VALIDATION_ERROR = 0.1  # of what was learned, which is measured on other paths


def standing(table: Table, row: Row) -> Standing:
    wins = {rule: gain for rule in (ANALYTIC, HEURISTIC) if (gain := table.advantage_over(rule, row)) and gain.low > 0}
    if earned := [rule for rule, gain in wins.items() if not start_had(row, gain)]:
        return "formula" if ANALYTIC in earned else "rule"
    if wins:
        return "improved" if _has_improved(row) else "start"
    gain = table.advantage_over(HEURISTIC, row)
    if gain is None:
        return "unjudged"
    return "worse" if gain.high < 0 else "same" if gain.is_exactly_zero else "undecided"


def start_had(row: Row, lead: Interval) -> bool:
    """Whether the row would still lead, beyond the paths' noise, without what it learned."""
    if row.learned is None:
        return False
    learned = float(row.learned.mean())
    return lead.mean - learned > lead.paths.below + lead.resolution + _VALIDATION_ERROR * learned


def _has_improved(row: Row) -> bool:
    """In every seed, and where regret is known, by a quarter of it."""
    if row.learned is None or row.learned.min() <= row.rounding:
        return False
    return row.game.optimum is None or bool(row.learned.mean() > row.per_seed["start_regret"].mean() / 4)


def formula(table: Table) -> Formula:
    """How good the game's published formula is. It counts as exact if it loses under 1% of what the rule does."""
    game = table.game
    if game.optimum is None:
        return "unsolved"
    if game.resolution is not None or game.risk_aversion:
        return "approximate"
    analytic, heuristic = map(table.reference, (ANALYTIC, HEURISTIC))
    scale = heuristic.loss.mean if heuristic else game.idle_loss
    if analytic is None or scale is None:
        return "exact"
    return "approximate" if analytic.loss.mean > max(_EXACT_BELOW * scale, analytic.rounding) else "exact"


@dataclass(frozen=True)
class Tally:
    """`games` are those that the controller ran, whether or not it finished them."""

    games: int
    standings: Counter[Standing]

    def of(self, *standings: Standing) -> str:
        return f"{sum(self.standings[each] for each in standings)} of {self.games}"


def tally(rows: Iterable[tuple[Table, Row]]) -> Tally:
    ran = [(table, row) for table, row in rows if row.status != "n/a"]
    return Tally(len(ran), Counter(standing(table, row) for table, row in ran if row.ok))
