"""One scenario's rows on one set of paths: their order, their ranks, and who beats the rule of thumb."""

from dataclasses import dataclass
from functools import cached_property

from optgap.boards.best_known import BestKnown, best_known
from optgap.boards.pairing import mismatch, paired
from optgap.boards.ranks import Ranking
from optgap.boards.row import Row
from optgap.contracts.tracks import RANKED_TRACKS, TRACKS
from optgap.statistics.intervals import Interval
from optgap.storage.records import GameFacts

HEURISTIC = "heuristic"
ANALYTIC = "analytic"


@dataclass(eq=False)
class Table:
    """`rows` are sorted by payoff. The `older` versions among them come next, and then those without figures."""

    scenario: str
    paths: int
    rows: list[Row]
    older: set[Row]

    def __post_init__(self) -> None:
        self._advantages: dict[tuple[str, Row], Interval | None] = {}
        self.rows = sorted(
            self.rows,
            key=lambda row: (not row.ok, row in self.older, -row.payoff if row.ok else 0, row.plan.controller),
        )

    @cached_property
    def game(self) -> GameFacts:
        return max(self.rows, key=lambda row: (row.knows_game, row.plan.started_ns)).game

    @cached_property
    def current(self) -> list[Row]:
        """The finished rows that are no older version."""
        return [row for row in self.rows if row.ok and row not in self.older]

    @cached_property
    def by_track(self) -> dict[str, list[Row]]:
        tracks = {track: [row for row in self.rows if row.plan.access == track] for track in TRACKS}
        return {track: rows for track, rows in tracks.items() if rows}

    @cached_property
    def rankings(self) -> dict[str, Ranking]:
        tracks = (track for track in self.by_track if track in RANKED_TRACKS)
        return {track: Ranking([row for row in self.current if row.plan.access == track]) for track in tracks}

    def rank(self, row: Row) -> int | None:
        ranking = self.rankings.get(row.plan.access)
        return ranking.rank.get(row) if ranking else None

    @cached_property
    def budgets(self) -> list[int]:
        return sorted({row.budget for row in self.rows if row.budget is not None})

    def name(self, row: Row) -> str:
        """The row's controller, with whatever tells its protocol from the others'."""
        return row.name(len(self.budgets) > 1, self._train_on_varies)

    @cached_property
    def _train_on_varies(self) -> bool:
        return len({row.plan.train_on for row in self.rows}) > 1

    def reference(self, rule: str) -> Row | None:
        """The row of a reference such as the rule of thumb, as it is on this very game."""
        rows = (row for row in self.current if row.plan.reference_rule == rule)
        return next((row for row in rows if row.plan.train_on_spec in (None, row.plan.scenario_spec)), None)

    def advantage_over(self, rule: str, row: Row) -> Interval | None:
        if (rule, row) not in self._advantages:
            other = self.reference(rule)
            can_pair = other and other is not row and row.ok and not mismatch(row, other)
            self._advantages[rule, row] = paired(row, other).advantage() if other and can_pair else None
        return self._advantages[rule, row]

    @cached_property
    def beats_heuristic(self) -> dict[Row, bool | None]:
        """True if it is better and False if it is no better. None is for undecided, or nothing to compare."""
        verdicts: dict[Row, bool | None] = dict.fromkeys(self.rows)
        for row in self.rows if self.reference(HEURISTIC) else ():
            gain = self.advantage_over(HEURISTIC, row)
            if gain and (gain.excludes_zero or gain.is_exactly_zero):
                verdicts[row] = gain.mean > 0
        return verdicts

    @cached_property
    def best_known(self) -> BestKnown | None:
        return best_known(self.current)
