"""One scenario and one controller: its results, and the figures that they give."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from optgap.contracts.game import Array
from optgap.notation import short_count
from optgap.statistics import intervals, risk
from optgap.statistics.intervals import PathValues
from optgap.storage.records import GameFacts, Result, RowPlan
from optgap.storage.store import StoredResult

WORST_SHARE = 0.05
_CORE_FIGURES = ("loss", "realised", "clipped", "action_error")
_UNKNOWN_GAME = GameFacts(None, None, None, None, None, [], 1.0, "")
_MOST_NAMED_SEEDS = 10


@dataclass(eq=False)
class Row:
    """`stored` has each seed's result, or None. `later_failure` is why a rerun failed, if its good result stands."""

    plan: RowPlan
    stored: list[StoredResult | None]
    later_failure: str | None = None
    results: list[Result] = field(init=False)

    def __post_init__(self) -> None:
        self.results = [stored.result for stored in self.stored if stored]

    @property
    def identity(self) -> tuple[object, ...]:
        """What makes two rows one, so that the later displaces the earlier."""
        plan = self.plan
        return plan.split, plan.scenario, plan.controller, plan.train_on, plan.paths, self.budget

    @property
    def budget(self) -> int | None:
        """None if it doesn't train."""
        return self.plan.budget if self.plan.trains or any(result.has_learned for result in self.results) else None

    @property
    def is_learner(self) -> bool:
        return self.budget is not None or self.plan.pretrained

    def name(self, with_budget: bool, with_train_on: bool) -> str:
        """Its controller, with what tells its protocol from other rows'."""
        name = self.plan.controller
        if with_budget and self.budget is not None:
            name += f"@{short_count(self.budget)}"
        if with_train_on and self.plan.train_on:
            name += f" (trained on {self.plan.train_on})"
        return name

    def unless_rounding(self, regret: float) -> float:
        """A regret as it is shown: 0 if it is rounding alone."""
        return 0.0 if abs(regret) < self.rounding else regret

    @cached_property
    def _status_and_reason(self) -> tuple[str, str | None]:
        for seed, stored in enumerate(self.stored):
            if stored and stored.failed:
                prefix = f"seed {seed}: " if len(self.stored) > 1 else ""
                return "failed", f"{prefix}{stored.result.reason}"
        for result in self.results:
            if result.status == "n/a":
                return "n/a", result.reason
        if absent := [str(seed) for seed, stored in enumerate(self.stored) if stored is None]:
            more = " and more" if len(absent) > _MOST_NAMED_SEEDS else ""
            return "missing", f"no result for seed {', '.join(absent[:_MOST_NAMED_SEEDS])}{more}"
        first = self.results[0]
        for result in self.results[1:]:
            if result.noise_digest != first.noise_digest or len(result.figure("loss")) != len(first.figure("loss")):
                return "failed", "its seeds were scored on different noise; run it again with --force"
            if file := result.dependencies.conflict_with(first.dependencies):
                return "failed", f"{file} changed between its seeds; run it again"
        return "ok", None

    @property
    def status(self) -> str:
        """A row is "ok", and has figures, only if every seed has."""
        return self._status_and_reason[0]

    @property
    def reason(self) -> str | None:
        return self._status_and_reason[1]

    @property
    def rerun_remark(self) -> str | None:
        return self.later_failure and f"a later rerun of the same code failed: {self.later_failure}"

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @cached_property
    def game(self) -> GameFacts:
        return next((result.game for result in self.results if result.game), _UNKNOWN_GAME)

    @property
    def knows_game(self) -> bool:
        return self.game is not _UNKNOWN_GAME

    @cached_property
    def figure_names(self) -> list[str]:
        """Those that every seed has."""
        return [name for name in self.results[0].figure_names if all(name in r.figure_names for r in self.results)]

    def figures(self, name: str) -> PathValues:
        paths = self.plan.paths
        weights = self.results[0].arrays.get("weights", np.full(paths, 1 / paths))
        values = np.stack([result.figure(name) for result in self.results])
        return PathValues(values, weights, paths)

    @cached_property
    def loss(self) -> PathValues:
        """A path's payoff is the optimum, if one is known, less this."""
        loss = replace(self.figures("loss"), is_regret=self.game.optimum is not None, is_bound=self.game.runs_away)
        return risk.bounded_if_rare(loss, self.game.risk_aversion)

    @property
    def payoff(self) -> float:
        return (self.game.optimum or 0.0) - self.loss.mean

    @cached_property
    def rounding(self) -> float:
        return self.results[0].rounding

    @cached_property
    def rare_loss(self) -> float | None:
        """The size to allow for in a plain sample. None where it hides no rare loss, or is not plain."""
        size = self.game.rare_loss
        if self.loss.is_stressed or size is None:
            return None
        return size if size or self.figures("clipped").values.any() else None

    @property
    def untrained_seeds(self) -> int:
        """How many seeds trained, and then chose the checkpoint that they had started from."""
        return sum(result.checkpoint == 0 and result.transitions > 0 for result in self.results)

    @cached_property
    def learned(self) -> Array | None:
        """Each seed's gain in payoff from its start to the checkpoint that was scored, on the validation paths.

        It is None unless every seed validated both.
        """
        name, sign = ("validation", 1) if self.game.optimum is None else ("regret", -1)
        gains = []
        for result in self.results:
            curve = dict(result.curves.get(name, np.empty((0, 2))).tolist())
            if result.checkpoint not in curve or 0 not in curve or not result.transitions:
                return None
            gains.append(sign * (curve[result.checkpoint] - curve[0]))
        return np.array(gains) if np.isfinite(gains).all() else None

    def overlaps(self, other: Row) -> bool:
        """Whether the two rows' own intervals do, as a table shows them."""
        name = "payoff" if self.game.optimum is None else "regret"
        lows, highs = ([row.intervals[f"{name}_{end}"] for row in (self, other)] for end in ("low", "high"))
        return bool(max(lows) <= min(highs))

    @cached_property
    def per_seed(self) -> dict[str, Array]:
        """Each seed's figures, which are means over the paths but for the risks."""
        game = self.game
        loss = self.loss.by_seed
        realised = self.figures("realised")
        means = {"payoff": (game.optimum or 0.0) - loss, "realised_payoff": realised.by_seed}
        if game.optimum is not None:
            means["regret"] = loss
        if game.optimum is not None and (game.idle_loss or 0) > self.rounding:
            means["relative_regret"] = loss / game.idle_loss
        if game.optimum is not None and self.learned is not None:
            means["start_regret"] = loss + self.learned
        if game.nominal_regret:
            means["gap_closed"] = 1 - loss / game.nominal_regret
        if "action_error" in self.figure_names:
            means["action_rmse"] = np.sqrt(self.figures("action_error").by_seed)
        if not game.choices:
            means["clipped_share"] = self.figures("clipped").by_seed
        means["realised_sd"] = risk.deviation(realised)
        means["realised_cvar"] = risk.mean_of_worst(realised, WORST_SHARE)
        for name in ("transitions", "validation_transitions", "train_seconds"):
            means[name] = np.array([getattr(result, name) for result in self.results])
        return means

    @cached_property
    def own_per_seed(self) -> dict[str, Array]:
        """Those that the game or the controller added."""
        own = {name: self.figures(name).by_seed for name in self.figure_names if name not in _CORE_FIGURES}
        for name in dict.fromkeys(name for result in self.results for name in result.reported):
            own[name] = np.array([result.reported.get(name, np.nan) for result in self.results])
        return own

    @cached_property
    def intervals(self) -> dict[str, Any]:
        """The board's fields that are no mean over the seeds."""
        optimum = self.game.optimum
        anchor = optimum or 0.0
        median = float(np.median(self.loss.without_stress().values))
        loss = intervals.mean_interval(self.loss, self.rare_loss, typical=median if optimum is None else 0.0)
        loss = replace(loss, resolution=self.game.resolution or 0.0)
        realised = self.figures("realised")
        plain = intervals.mean_interval(realised)
        least = loss.low if optimum is None else max(loss.low, min(loss.mean, 0.0))  # no policy beats the optimum
        regret = {"regret_low": least, "regret_high": loss.high, "regret_median": median}
        payoff = PathValues(anchor - self.figures("loss").values, realised.weights, realised.plain)
        return ({} if optimum is None else regret) | {
            "payoff_low": anchor - loss.high + loss.resolution,  # a payoff owes nothing to the solver's optimum
            "payoff_high": anchor - (loss.low + loss.resolution if loss.resolution else least),
            "realised_low": plain.low - (0.0 if self.game.risk_aversion else loss.rare.above),
            "realised_high": plain.high,
            "this_seed_only": self.this_seed_only,
            "regret_is_bound": self.loss.is_bound,
            "beats_optimum": optimum is not None
            and intervals.is_surely_negative(self.loss, self.rounding + loss.resolution),
            "realised_disagrees": risk.earns_otherwise(realised, payoff, anchor, self.game.risk_aversion),
        }

    @property
    def this_seed_only(self) -> bool:
        return self.plan.seeded and len(self.stored) == 1
