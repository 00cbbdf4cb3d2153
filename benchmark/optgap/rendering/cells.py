"""What every format says of a table: its protocol, its leaders, its cells and its notes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from optgap.boards.board import Board
from optgap.boards.contest import contestants
from optgap.boards.overview import Group, Overview
from optgap.boards.pairing import mismatch, paired
from optgap.boards.row import Row
from optgap.boards.standings import standing
from optgap.boards.sweeps import Sweep, sweeps_in
from optgap.boards.table import ANALYTIC, HEURISTIC, Table
from optgap.comparing.verdicts import SHARPER_DIFFERENCE
from optgap.notation import interval, number
from optgap.statistics.intervals import Interval
from optgap.wording import counted, some

RANKS = (
    "Ranks are within an access track. Rows share one unless a paired test, corrected for all pairs of the track, "
    "separates them."
)
RIGHT_ALIGNED = (
    "rank",
    "seeds",
    "regret",
    "payoff",
    "RMSE",
    "gap closed",
    "games",
    "relative regret",
    "regret over rule",
    "at start",
    "train + validate",
)
WINS = "Counts are of the games that a controller ran. A win that its start already had is not counted."
VERSUS = "vs rule"
STEPS = "train + validate"
_RUNS_AWAY = "its regret is at least this: rare paths run away beyond the action limit, and none may be drawn"
_RARE_PATHS = "its regret is at least this: its certainty equivalent rests on rare paths, and too few were drawn"
_OFTEN_CLIPPED = 0.05
_MOSTLY_VALIDATION = 10  # times the training steps
_MOST_LEADERS = 3
_MOST_LEFT_OUT = 10


def protocol(tables: list[Table], split: str) -> str:
    """Such as "5 seeds, a budget of 1,000,000 transitions, 250 test paths and 512 stressed ones"."""
    rows = [row for table in tables for row in table.rows]
    parts = []
    if seeds := sorted({row.plan.seeds for row in rows if row.plan.seeded}):
        parts.append(counted(seeds[0], "seed") if len(seeds) == 1 else f"{seeds[0]} to {seeds[-1]} seeds")
    if budgets := sorted({budget for table in tables for budget in table.budgets}):
        parts.append(f"{'a budget' if len(budgets) == 1 else 'different budgets'} of {_either(budgets)} transitions")
    if validated := max((result.validation_transitions for row in rows for result in row.results), default=0):
        parts.append(f"up to {validated:,} more steps in validation")
    parts.append(f"{_either(sorted({table.paths for table in tables}))} {split} paths")
    if stressed := sorted({len(row.loss.weights) - row.plan.paths for row in rows if row.ok} - {0}):
        parts[-1] += f" and {_either(stressed)} stressed ones" + (" where a limit binds" if len(tables) > 1 else "")
    if len(train_on := {row.plan.train_on for row in rows}) == 1 and None not in train_on:
        parts.append(f"all trained on {rows[0].plan.train_on}")
    return ", ".join(parts)


def _either(counts: list[int]) -> str:
    return " or ".join(f"{count:,}" for count in counts)


def facts(table: Table) -> str:
    """The objective if it is no mean, the optimum, the best payoff known where that is not it, and the floor."""
    game = table.game
    best = table.best_known
    parts = []
    if game.risk_aversion:
        parts.append(f"payoffs are certainty equivalents at a risk aversion of {game.risk_aversion:g}")
    if game.optimum is not None:
        parts.append(f"optimum {'at most ' if best else ''}{number(game.optimum, 6)}")
        if game.resolution is not None:
            parts.append(f"solved to a resolution of {number(game.resolution, 2)}")
    elif best:
        parts.append("no optimum is known")
    if best:
        source = f"{best.controller} on the {best.board} board" if best.board else best.controller
        at_least = f", at least {number(best.low, 5)}" if number(best.low) else ""
        parts.append(f"best known payoff {number(best.payoff, 5)} ({source}{at_least})")
    if game.floor:
        parts.append(f"floor {number(game.floor)}")
    return ", ".join(parts)


def leaders(table: Table) -> str:
    """Who leads each track, in a line."""
    parts = []
    for track, ranking in table.rankings.items():
        first = [row for row in ranking.rows if ranking.rank[row] == 1]
        names = ["untrained " * (row.untrained_seeds == row.plan.seeds) + table.name(row) for row in first]
        if len(names) > _MOST_LEADERS:
            names[_MOST_LEADERS - 1 :] = [f"{len(names) - _MOST_LEADERS + 1} more"]
        if names:
            parts.append(f"{', '.join(names)} ({'sharing a rank in ' * (len(names) > 1)}{track})")
    return f"First in each track: {'; '.join(parts)}" if parts else ""


def cells(board: Board, table: Table) -> dict[Row, dict[str, str]]:
    """The rows track by track, as people read them. Columns that would be empty are left out."""
    rows = {row: _cells(board, table, row) for rows in table.by_track.values() for row in rows}
    columns = [name for name in rows[table.rows[0]] if name == "rank" or any(each[name] for each in rows.values())]
    return {row: {name: each[name] for name in columns} for row, each in rows.items()}


def _cells(board: Board, table: Table, row: Row) -> dict[str, str]:
    record = board.records[row]

    def shown(name: str) -> float | None:
        is_regret = name.startswith("regret") and record[name] is not None
        return row.unless_rounding(record[name]) if is_regret else record[name]

    measure, digits = ("payoff", 5) if table.game.optimum is None else ("regret", 3)
    gap_closed = record["gap_closed"]
    start = record["start_regret"]
    return {
        "rank": str(record["rank"] or "") if row.ok else row.status,
        "controller": table.name(row),
        "access": row.plan.access,
        "seeds": str(row.plan.seeds),
        measure: _figure(row, measure, shown(measure), digits),
        "95% interval": interval(shown(f"{measure}_low"), shown(f"{measure}_high"), digits, _is_bound(row)),
        VERSUS: versus(table.advantage_over(HEURISTIC, row)),
        "at start": "" if start is None else number(row.unless_rounding(max(start, 0))),
        "payoff": _figure(row, "payoff", record["payoff"], 5),
        "RMSE": number(record["action_rmse"]),
        "gap closed": "" if gap_closed is None else number(round(gap_closed, 3)),
        STEPS: _steps(record["transitions"], record["validation_transitions"]),
    }


def _is_bound(row: Row) -> bool:
    return row.ok and row.loss.is_bound


def _figure(row: Row, measure: str, value: float | None, digits: int) -> str:
    prefix = {"regret": "at least ", "payoff": "at most "}[measure] if _is_bound(row) else ""
    return prefix + number(value, digits)


def _steps(trained: float | None, validated: float | None) -> str:
    if not (trained or validated):
        return ""
    return " + ".join(f"{count:.2g}".replace("e+0", "e") for count in (trained, validated))


def versus(gain: Interval | None) -> str:
    if gain is None:
        return ""
    if gain.excludes_zero:
        return "better" if gain.mean > 0 else "worse"
    return "same" if gain.is_exactly_zero else "?"


def notes(board: Board, table: Table, row: Row) -> list[str]:
    """What a reader must know before trusting the row."""
    found = ["an older version: its controller has been edited and run since"] if row in board.older_versions else []
    if not row.ok:
        return [f"{row.status}: {row.reason}", *found]
    record = board.records[row]
    if row.plan.pretrained:
        found.append("pretrained, outside the budget")
    if row.this_seed_only:
        found.append("the interval is for this seed only")
    if row.untrained_seeds:
        found.append(
            f"untrained: validation kept its start in {row.untrained_seeds} of {counted(row.plan.seeds, 'seed')}"
        )
    if record["validation_transitions"] > _MOSTLY_VALIDATION * record["transitions"]:
        found.append("it learned mostly from validation, whose steps are outside the budget")
    if record["regret_is_bound"]:
        found.append(_RUNS_AWAY if row.game.runs_away else _RARE_PATHS)
    if record["beats_optimum"]:
        and_resolution = "" if row.game.resolution is None else " and the resolution"
        found.append(f"its regret is negative beyond its noise{and_resolution}, so the scenario's optimum is wrong")
    if standing(table, row) in ("start", "improved"):
        found.append("the policy that it started from already had its win, so that is not counted")
    found += _seeming_contradictions(table, row)
    if record["realised_disagrees"]:
        found.append("its realised payoff disagrees with its payoff: the scenario's solver is wrong")
    if row.plan.reference_rule == "optimal" and row.game.limit_binds and record["clipped_share"] >= _OFTEN_CLIPPED:
        found.append(
            f"clipped on {record['clipped_share']:.0%} of paths: it ignores the action limit, so it can be beaten"
        )
    if not record["rank"] and row.plan.access in table.rankings and row not in table.older:
        found.append("unranked: its paths or game differ from the other rows'")
    if not row.loss.is_stressed and any(other.ok and other.loss.is_stressed for other in table.rows):
        found.append("it has no stressed paths, so it is compared with others on the plain paths they share")
    if row.rerun_remark:
        found.append(row.rerun_remark)
    return found + list(dict.fromkeys(remark for result in row.results for remark in result.remarks))


def _seeming_contradictions(table: Table, row: Row) -> Iterator[str]:
    """Where a verdict or a rank says otherwise than the intervals beside it seem to."""
    rule = table.reference(HEURISTIC)
    gain = table.advantage_over(HEURISTIC, row)
    if rule and gain and gain.excludes_zero and row.overlaps(rule):
        yield f"its interval overlaps the rule's, but {SHARPER_DIFFERENCE}"
    formula = table.reference(ANALYTIC)
    if formula and standing(table, row) == "formula" and row.overlaps(formula):
        yield f"its interval overlaps the formula's, but {SHARPER_DIFFERENCE}"
    if rule and gain and versus(gain) == "?" and not row.overlaps(rule):
        yield "its interval and the rule's don't overlap, but that of their difference holds 0"
    ranking = table.rankings.get(row.plan.access)
    if ranking is None or row not in ranking.rank:
        return
    above = ranking.rows[: ranking.rows.index(row)]
    tied = [other for other in above if ranking.rank[other] == ranking.rank[row]]
    differs_from_rule = rule in ranking.rank and table.rank(rule) == table.rank(row) and gain and gain.excludes_zero
    if differs_from_rule or not all(map(row.overlaps, tied)):
        yield "it shares a rank with a row that it seems to differ from, since ranks allow for chance among all pairs"
    if any(row.overlaps(other) for other in above if ranking.rank[other] < ranking.rank[row]):
        yield "its interval overlaps one of a better rank, but ranks rest on differences, whose intervals are sharper"


def left_out(board: Board) -> list[str]:
    """A line for each scenario that has rows of an earlier game."""
    names = defaultdict(list)
    for row, difference in board.left_out.items():
        names[row.plan.scenario, difference].append(row.plan.controller)
    return [
        f"Left out of {scenario}, since they played an earlier game ({difference}): {some(controllers, _MOST_LEFT_OUT)}"
        for (scenario, difference), controllers in names.items()
    ]


def rows_by_note(board: Board, table: Table, rows: Iterable[Row]) -> dict[str, list[Row]]:
    noted = defaultdict(list)
    for row in rows:
        for note in notes(board, table, row):
            noted[note].append(row)
    return noted


def best_settings(board: Board) -> list[str]:
    return [
        f"{table.scenario}: {sweep.name(sweep.rows[0])} is {place_in_sweep(table, sweep)}"
        for table in board.tables
        for sweep in sweeps_in(table)
    ]


def place_in_sweep(table: Table, sweep: Sweep) -> str:
    best, *others = sweep.rows
    rivals = [row for row in others if row.ok and not mismatch(best, row)]
    close = sum(paired(best, row).advantage().low <= 0 for row in rivals)
    at_budget = f" at a budget of {best.budget:,}" if best.budget and len(table.budgets) > 1 else ""
    return f"the best of {len(sweep.rows)} settings{at_budget}" + (
        f", but not shown to beat {close} of them" if close else ""
    )


def win_cells(board: Board) -> list[dict[str, str]]:
    """Empty unless there are several games, and something to beat."""
    if len(board.tables) < 2:
        return []
    everyone = [each for each in contestants(board) if set(each.tally.standings) - {"unjudged"}]
    return [
        {"controller": each.name, "access": each.access}
        | {"beats the formula": each.tally.of("formula"), "beats only the rule": each.tally.of("rule")}
        for each in everyone
    ]


def overview_scale(across: Overview) -> str:
    reference = "the rule of thumb's" if across.reference == HEURISTIC else "the idle policy's"
    return f"{across.measure.capitalize()} is regret as a share of {reference}: 1 is no better, and 0 is optimal."


def group_heading(across: Overview, group: Group) -> str:
    if len(group.tables) == across.games:
        return f"On all {across.games} solved games"
    return f"On {len(group.tables)} of the {across.games} solved games, and not comparable with the rest"


def group_cells(across: Overview, group: Group) -> list[dict[str, str]]:
    rows = []
    for line in group.lines:
        share = ("at least " if line.is_bound else "") + number(line.share, 2)
        row = {"controller": line.controller, "access": line.access, across.measure: share}
        row["95% interval"] = interval(line.low, line.high, 2, line.is_bound)
        rows.append(row)
    return rows
