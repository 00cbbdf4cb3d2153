"""One scenario's rows on one set of paths: their order, their ranks, and who beats the rule of thumb."""

from dataclasses import dataclass
from functools import cached_property

from optgap.boards.best_known import BestKnown, best_known
from optgap.boards.numbers import short_count
from optgap.boards.pairing import mismatch, paired
from optgap.boards.ranks import Ranking
from optgap.boards.row import Row
from optgap.boards.statistics import Interval
from optgap.contracts.tracks import RANKED_TRACKS, TRACKS
from optgap.storage.records import GameFacts

HEURISTIC = "heuristic"


@dataclass(eq=False)
class Table:
    """`rows` are sorted by payoff, and then come those without figures."""

    scenario: str
    paths: int
    rows: list[Row]

    def __post_init__(self) -> None:
        self.rows = sorted(self.rows, key=lambda row: (not row.ok, -row.payoff if row.ok else 0, row.plan.controller))

    @cached_property
    def game(self) -> GameFacts:
        return next((row for row in self.rows if row.ok), max(self.rows, key=lambda row: bool(row.game.plotted))).game

    @cached_property
    def by_track(self) -> dict[str, list[Row]]:
        tracks = {track: [row for row in self.rows if row.plan.access == track] for track in TRACKS}
        return {track: rows for track, rows in tracks.items() if rows}

    @cached_property
    def rankings(self) -> dict[str, Ranking]:
        tracks = self.by_track.items()
        return {track: Ranking([row for row in rows if row.ok]) for track, rows in tracks if track in RANKED_TRACKS}

    def rank(self, row: Row) -> int | None:
        ranking = self.rankings.get(row.plan.access)
        return ranking.rank.get(row) if ranking else None

    @cached_property
    def budgets(self) -> list[int]:
        return sorted({row.budget for row in self.rows if row.budget is not None})

    def name(self, row: Row) -> str:
        """The row's controller, with whatever tells its protocol from the others'."""
        name = row.plan.controller
        if row.budget is not None and len(self.budgets) > 1:
            name += f"@{short_count(row.budget)}"
        if row.plan.train_on and self._train_on_varies:
            name += f" (trained on {row.plan.train_on})"
        return name

    @cached_property
    def _train_on_varies(self) -> bool:
        return len({row.plan.train_on for row in self.rows}) > 1

    def yardstick(self, controller: str) -> Row | None:
        """The row of a built-in controller such as `heuristic`, as it is on this very game."""
        rows = (row for row in self.rows if row.ok and row.plan.controller_spec == controller)
        return next((row for row in rows if row.plan.train_on_spec in (None, row.plan.scenario_spec)), None)

    def advantage_over(self, controller: str, row: Row) -> Interval | None:
        other = self.yardstick(controller)
        if other is None or other is row or not row.ok or mismatch(row, other):
            return None
        return paired(row, other).advantage()

    @cached_property
    def beats_heuristic(self) -> dict[Row, bool | None]:
        """True if it is better and False if it is no better. None is for undecided, or nothing to compare."""
        verdicts: dict[Row, bool | None] = dict.fromkeys(self.rows)
        for row in self.rows if self.yardstick(HEURISTIC) else ():
            gain = self.advantage_over(HEURISTIC, row)
            if gain and (gain.excludes_zero or gain.is_exactly_zero):
                verdicts[row] = gain.mean > 0
        return verdicts

    @cached_property
    def best_known(self) -> BestKnown | None:
        return best_known([row for row in self.rows if row.ok])
