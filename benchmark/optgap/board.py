"""From results to rows: figures, order and ranks."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from optgap import statistics
from optgap.errors import InputError
from optgap.game import Array
from optgap.records import GameFacts, Result, RowPlan
from optgap.statistics import Interval
from optgap.store import Store, Stored

COLUMNS = (
    *("scenario", "controller", "access", "status", "reason", "rank", "seeds", "paths", "transitions"),
    *("optimum", "floor", "regret", "regret_low", "regret_high", "regret_median"),
    *("payoff", "payoff_low", "payoff_high", "realised_payoff", "realised_low", "realised_high"),
    *("action_rmse", "relative_regret", "gap_closed", "clipped_share", "train_seconds"),
    *("pretrained", "this_seed_only", "realised_disagrees", "scenario_spec", "controller_spec", "budget"),
)
_CORE_FIGURES = ("loss", "realised", "clipped", "action_error")


@dataclass
class Row:
    plan: RowPlan
    stored: list[Stored | None]
    rank: int | None = None
    results: list[Result] = field(init=False)

    def __post_init__(self) -> None:
        self.results = [stored.result for stored in self.stored if stored]

    @cached_property
    def state(self) -> tuple[str, str | None]:
        """The status and its reason. A row has figures only if every seed has."""
        for status in ("failed", "n/a"):
            for seed, stored in enumerate(self.stored):
                if stored and stored.result.status == status:
                    prefix = f"seed {seed}: " if status == "failed" and len(self.stored) > 1 else ""
                    return status, f"{prefix}{stored.result.reason}"
        if absent := [str(seed) for seed, stored in enumerate(self.stored) if stored is None]:
            return "missing", f"no result for seed {', '.join(absent[:10])}{' and more' * (len(absent) > 10)}"
        if len({(result.noise_digest, *result.per_path) for result in self.results}) > 1:
            return "failed", "its seeds were scored on different noise; run it again with --force"
        return "ok", None

    @property
    def ok(self) -> bool:
        return self.state[0] == "ok"

    @cached_property
    def game(self) -> GameFacts:
        unknown = GameFacts(None, None, 0.0, None, 0.0, [], 1.0, "")
        return next((result.game for result in self.results if result.game), unknown)

    def figure(self, name: str) -> Array:
        """A per-path figure as (seeds, paths)."""
        return np.stack([result.arrays[f"path.{name}"] for result in self.results])

    @property
    def payoff(self) -> Array:
        return (self.game.optimum or 0.0) - self.figure("loss")

    @cached_property
    def rare_loss(self) -> float | None:
        """None where no action limit binds, so that plain intervals cover."""
        return self.game.rare_loss if self.game.rare_loss or self.figure("clipped").any() else None

    @property
    def this_seed_only(self) -> bool:
        return self.plan.seeded and len(self.stored) == 1

    @cached_property
    def per_seed(self) -> dict[str, Array]:
        """Each seed's mean over the paths, for each figure."""
        loss = self.figure("loss").mean(axis=1)
        means = {"payoff": (self.game.optimum or 0.0) - loss, "realised_payoff": self.figure("realised").mean(axis=1)}
        if self.game.optimum is not None:
            means["regret"] = loss
            if self.game.idle_loss > 0:
                means["relative_regret"] = loss / self.game.idle_loss
        if self.game.nominal_regret:
            means["gap_closed"] = 1 - loss / self.game.nominal_regret
        names = self.results[0].per_path
        if "action_error" in names:
            means["action_rmse"] = np.sqrt(self.figure("action_error").mean(axis=1))
        means["clipped_share"] = self.figure("clipped").mean(axis=1)
        means["transitions"] = np.array([result.transitions for result in self.results])
        means["train_seconds"] = np.array([result.train_seconds for result in self.results])
        own = {name: self.figure(name).mean(axis=1) for name in names}
        for name in self.results[0].reported:
            own[name] = np.array([result.reported.get(name, np.nan) for result in self.results])
        taken = (*_CORE_FIGURES, *COLUMNS, "seed", "path")
        return means | {name: figures for name, figures in own.items() if name not in taken}

    def record(self) -> dict[str, Any]:
        """The row as leaderboard.json has it."""
        record = {name: getattr(self.plan, name, None) for name in COLUMNS}
        record |= {"status": self.state[0], "reason": self.state[1], "rank": self.rank}
        record |= {"optimum": self.game.optimum, "floor": self.game.floor}
        if self.ok:
            record |= {name: float(means.mean()) for name, means in self.per_seed.items()} | self._intervals()
        return {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in record.items()}

    def _intervals(self) -> dict[str, Any]:
        losses, realised, optimum = self.figure("loss"), self.figure("realised"), self.game.optimum
        loss = statistics.mean_loss(losses, self.rare_loss, float(np.median(losses)) if optimum is None else 0.0)
        plain = statistics.mean_loss(realised, None)
        least = loss.low if optimum is None else max(loss.low, min(loss.mean, 0.0))  # no policy beats the optimum
        regret = {"regret_low": least, "regret_high": loss.high, "regret_median": float(np.median(losses))}
        return ({} if optimum is None else regret) | {
            "payoff_low": (optimum or 0.0) - loss.high,
            "payoff_high": (optimum or 0.0) - least,
            "realised_low": plain.low - loss.rare_above,
            "realised_high": plain.high,
            "this_seed_only": self.this_seed_only,
            "realised_disagrees": statistics.disagree(realised, self.payoff),
        }


def mismatch(first: Row, second: Row) -> str | None:
    """Why two finished rows can't be paired, if they can't."""
    ours, theirs = first.plan.scenario_options, second.plan.scenario_options
    for option in sorted(ours.keys() & theirs.keys()):
        if ours[option] != theirs[option]:
            return f"the games differ: {option} is {ours[option]} in one and {theirs[option]} in the other"
    for setting in ("split", "paths"):
        if (one := getattr(first.plan, setting)) != (other := getattr(second.plan, setting)):
            return f"the paths differ: {setting} is {one} in one and {other} in the other"
    if first.results[0].noise_digest != second.results[0].noise_digest:
        return "the paths differ: their noise has different digests"
    probes = [[row.game.optimum or 0.0, *row.game.probe] for row in (first, second)]
    if len(probes[0]) != len(probes[1]) or not np.allclose(probes[0], probes[1], rtol=1e-6, atol=1e-9):
        return "the games differ: the scenario's code gives other payoffs for the same actions"
    return None


def advantage(first: Row, second: Row, comparisons: int = 1) -> Interval:
    """The first row's payoff less the second's, paired by path."""
    rare = [row.rare_loss for row in (first, second) if row.rare_loss is not None]
    return statistics.difference(second.figure("loss"), first.figure("loss"), max(rare, default=None), comparisons)


@dataclass(frozen=True)
class Board:
    split: str
    rows: list[Row]

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        return [row.record() for row in self.rows]

    @property
    def failed(self) -> bool:
        return any(row.state[0] == "failed" for row in self.rows)

    def by_scenario(self) -> dict[str, list[tuple[Row, dict[str, Any]]]]:
        groups = defaultdict(list)
        for row, record in zip(self.rows, self.records, strict=True):
            groups[row.plan.scenario].append((row, record))
        return groups

    def provenance(self) -> dict[str, Any]:
        results = [result for row in self.rows for result in row.results]
        machines = {tuple(result.provenance.items()): None for result in results if result.provenance}
        seconds = round(sum(result.job_seconds for result in results), 1)
        return {"job_seconds": seconds, "environments": [dict(machine) for machine in machines]}


def draw_up(store: Store, plans: list[RowPlan]) -> Board:
    scenarios: dict[str, list[Row]] = defaultdict(list)
    for plan in plans:
        scenarios[plan.scenario].append(Row(plan, [store.latest(plan, seed) for seed in range(plan.seeds)]))
    for rows in scenarios.values():
        rows.sort(key=lambda row: (not row.ok, row.ok and -row.per_seed["payoff"].mean(), row.plan.controller))
        for track in ("transitions", "nominal"):
            _rank([row for row in rows if row.ok and row.plan.access == track])
    return Board(plans[0].split, [row for rows in scenarios.values() for row in rows])


def read_board(store: Store, split: str | None = None) -> Board:
    """A whole folder's board: by default the test split's, or the tune split's if there is no other."""
    rows = store.rows()
    split = split or min(row.split for row in rows)
    if not (chosen := [row for row in rows if row.split == split.strip().casefold()]):
        raise InputError(f"{str(store.folder)!r} holds no results on the split {split!r}")
    return draw_up(store, chosen)


def _rank(rows: list[Row]) -> None:
    """Rank the rows, which come best first. Those that can't be paired with most of the others get none."""
    groups: list[list[Row]] = []
    for row in rows:
        group = next((group for group in groups if not mismatch(group[0], row)), None)
        groups.append([row]) if group is None else group.append(row)
    ranked = max(groups, key=len, default=[])
    # The order was chosen by the data, so the correction is for all pairs and not only for those tested.
    comparisons, rank = max(1, math.comb(len(ranked), 2)), 0
    leader = None
    for row in ranked:
        if leader is None or advantage(leader, row, comparisons).excludes_zero:
            leader, rank = row, rank + 1
        row.rank = rank
