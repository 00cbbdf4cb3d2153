"""A board: the tables of one split, and their rows as the JSON, the CSV and the DataFrame have them."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from optgap.boards.currency import of_earlier_games, older_versions
from optgap.boards.row import Row
from optgap.boards.table import Table
from optgap.contracts.specs import plain_value
from optgap.errors import InputError
from optgap.storage.records import usual_split

type Record = dict[str, Any]
COLUMNS = (
    *("scenario", "controller", "access", "status", "reason", "rank", "seeds", "paths", "transitions"),
    *("optimum", "floor", "regret", "regret_low", "regret_high", "regret_median"),
    *("payoff", "payoff_low", "payoff_high", "realised_payoff", "realised_low", "realised_high"),
    *("action_rmse", "relative_regret", "gap_closed", "clipped_share", "train_seconds"),
    *("pretrained", "this_seed_only", "realised_disagrees", "scenario_spec", "controller_spec", "budget"),
    *("split", "train_on", "stressed_paths", "validation_transitions", "realised_sd", "realised_cvar"),
    *("beats_heuristic", "optimum_is_bound", "best_known", "best_known_by", "untrained_seeds", "older_version"),
    *("regret_is_bound", "beats_optimum", "resolution", "risk_aversion", "start_regret"),
)
TAKEN_NAMES = (*COLUMNS, "seed", "path")


@dataclass(frozen=True)
class Board:
    """older_versions: the rows whose controller has since been edited.
    left_out: those of a scenario's earlier game, each with how that differs.
    """

    split: str
    tables: list[Table]
    older_versions: set[Row]
    left_out: dict[Row, str]

    @cached_property
    def rows(self) -> list[Row]:
        return [row for table in self.tables for row in table.rows]

    @property
    def failed(self) -> bool:
        return any(row.status == "failed" for row in self.rows)

    @cached_property
    def records(self) -> dict[Row, Record]:
        varied = self._varied_options()
        return {row: self._record(table, row) | varied[row] for table in self.tables for row in table.rows}

    def _record(self, table: Table, row: Row) -> Record:
        best = table.best_known
        record = {name: getattr(row.plan, name, None) for name in COLUMNS}
        record.update(status=row.status, reason=row.reason or row.rerun_remark, rank=table.rank(row))
        record.update(optimum=row.game.optimum, floor=row.game.floor, older_version=row in self.older_versions)
        record.update(resolution=row.game.resolution, risk_aversion=row.game.risk_aversion)
        if row.ok:
            own = {name: means for name, means in row.own_per_seed.items() if name not in TAKEN_NAMES}
            record |= {name: float(means.mean()) for name, means in (row.per_seed | own).items()}
            record |= row.intervals
            record.update(stressed_paths=len(row.loss.weights) - row.plan.paths, untrained_seeds=row.untrained_seeds)
            record.update(beats_heuristic=table.beats_heuristic[row], optimum_is_bound=row.game.limit_binds)
        if row.ok and best:
            record.update(best_known=best.payoff, best_known_by=best.controller)
        return {name: _finite(value) for name, value in record.items()}

    def _varied_options(self) -> dict[Row, Record]:
        """Columns `scenario.OPTION` and `controller.OPTION`, for the options that vary between rows."""
        columns: dict[Row, Record] = {row: {} for row in self.rows}
        for kind in ("scenario", "controller"):
            options = {row: getattr(row.plan, f"{kind}_options") for row in self.rows}
            values = defaultdict(set)
            for name, text in (item for each in options.values() for item in each.items()):
                values[name].add(text)
            for name in sorted(name for name, texts in values.items() if len(texts) > 1):
                for row in self.rows:
                    columns[row][f"{kind}.{name}"] = _option_value(options[row].get(name))
        return columns

    def provenance(self) -> dict[str, Any]:
        results = [result for row in self.rows for result in row.results]
        machines = dict.fromkeys(tuple(result.provenance.items()) for result in results if result.provenance)
        seconds = round(sum(result.job_seconds for result in results), 1)
        return {"job_seconds": seconds, "environments": [dict(machine) for machine in machines]}


def draw_up(rows: list[Row], older: set[Row] | None = None) -> Board:
    """The board of these rows of one split. `older` says which are older versions, if more rows than these show it."""
    left_out = of_earlier_games(rows)
    rows = [row for row in rows if row not in left_out]
    older = older_versions(rows) if older is None else older
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.plan.scenario, row.plan.paths].append(row)
    return Board(
        rows[0].plan.split, [Table(*where, members, older) for where, members in grouped.items()], older, left_out
    )


def board_of(rows: list[Row], split: str | None, where: str) -> Board:
    split = str(split).strip().casefold() if split else usual_split([row.plan for row in rows])
    if chosen := [row for row in rows if row.plan.split == split]:
        return draw_up(chosen)
    raise InputError(f"{where} holds no results on the split {split!r}")


def _option_value(text: str | None) -> Any:
    """A number or a switch as such, so that it can be plotted. JSON has no infinity, which stays text."""
    try:
        value = None if text is None else plain_value(text)
    except InputError:
        return text
    return text if isinstance(value, list | dict) or _finite(value) is not value else value


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
