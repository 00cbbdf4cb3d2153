"""What every format says of a table: its protocol, its leaders, its cells and its notes."""

from collections import defaultdict
from collections.abc import Iterable

from optgap.boards.board import Board
from optgap.boards.numbers import interval, number
from optgap.boards.overview import Group, Overview
from optgap.boards.row import Row
from optgap.boards.table import HEURISTIC, Table
from optgap.wording import counted

RANKS = "Ranks are within an access track; rows that a paired test can't separate share one."
RIGHT_ALIGNED = ("rank", "seeds", "regret", "payoff", "RMSE", "gap closed", "games", "relative regret")
VERSUS = "vs rule"
_OFTEN_CLIPPED = 0.05
_MOST_LEADERS = 3


def protocol(tables: list[Table], split: str) -> str:
    """Such as "5 seeds, a budget of 1,000,000 transitions, 250 test paths and 512 stressed ones"."""
    rows = [row for table in tables for row in table.rows]
    parts = []
    if seeds := sorted({row.plan.seeds for row in rows if row.plan.seeded}):
        parts.append(counted(seeds[0], "seed") if len(seeds) == 1 else f"{seeds[0]} to {seeds[-1]} seeds")
    if budgets := sorted({budget for table in tables for budget in table.budgets}):
        parts.append(f"{'a budget' if len(budgets) == 1 else 'different budgets'} of {_either(budgets)} transitions")
    parts.append(f"{_either(sorted({table.paths for table in tables}))} {split} paths")
    if stressed := sorted({len(row.loss.weights) - row.plan.paths for row in rows if row.ok} - {0}):
        parts[-1] += f" and {_either(stressed)} stressed ones" + (" where a limit binds" if len(tables) > 1 else "")
    if len(train_on := {row.plan.train_on for row in rows}) == 1 and None not in train_on:
        parts.append(f"all trained on {rows[0].plan.train_on}")
    return ", ".join(parts)


def _either(counts: list[int]) -> str:
    return " or ".join(f"{count:,}" for count in counts)


def facts(table: Table) -> str:
    """The optimum, the best payoff known where that is not it, and the floor."""
    game = table.game
    best = table.best_known
    parts = []
    if game.optimum is not None:
        parts.append(f"optimum {'at most ' if best else ''}{number(game.optimum, 6)}")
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
        names = [table.name(row) for row in ranking.rows if ranking.rank[row] == 1]
        if len(names) > _MOST_LEADERS:
            names[_MOST_LEADERS - 1 :] = [f"{len(names) - _MOST_LEADERS + 1} more"]
        if names:
            parts.append(f"{' = '.join(names)} ({track})")
    return f"Leading: {'; '.join(parts)}" if parts else ""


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
    return {
        "rank": str(record["rank"] or "") if row.ok else row.status,
        "controller": table.name(row),
        "access": row.plan.access,
        "seeds": str(row.plan.seeds),
        measure: number(shown(measure), digits),
        "95% interval": interval(shown(f"{measure}_low"), shown(f"{measure}_high"), digits),
        VERSUS: _versus(table, row),
        "payoff": number(record["payoff"], 5),
        "RMSE": number(record["action_rmse"]),
        "gap closed": "" if gap_closed is None else number(round(gap_closed, 3)),
    }


def _versus(table: Table, row: Row) -> str:
    gain = table.advantage_over(HEURISTIC, row)
    if gain is None:
        return ""
    if gain.excludes_zero:
        return "better" if gain.mean > 0 else "worse"
    return "same" if gain.is_exactly_zero else "?"


def notes(board: Board, table: Table, row: Row) -> list[str]:
    """What a reader must know before trusting the row."""
    found = ["an older version: it has been run since with other code or data"] if row in board.older_versions else []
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
    if record["realised_disagrees"]:
        found.append("its realised payoff disagrees with its payoff: the scenario's solver is wrong")
    if row.plan.controller_spec == "optimal" and row.limit_binds and record["clipped_share"] >= _OFTEN_CLIPPED:
        found.append(
            f"clipped on {record['clipped_share']:.0%} of paths: it ignores the action limit, so it can be beaten"
        )
    if not record["rank"] and row.plan.access != "oracle" and row not in table.outdated:
        found.append("unranked: its paths or game differ from the other rows'")
    if not row.loss.is_stressed and any(other.ok and other.loss.is_stressed for other in table.rows):
        found.append("it has no stressed paths (format 1), so it is compared with others on the plain paths they share")
    if len({(*result.inputs.variables, result.inputs.variables_digest) for result in row.results}) > 1:
        names = sorted({name for result in row.results for name in result.inputs.variables})
        found.append(f"its seeds read different environment variables, among {', '.join(names[:5])}")
    if row.later_failure:
        found.append(f"a later rerun of the same code failed: {row.later_failure}")
    return found + list(dict.fromkeys(remark for result in row.results for remark in result.remarks))


def names_by_note(board: Board, table: Table, rows: Iterable[Row]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for row in rows:
        for note in notes(board, table, row):
            names[note].append(table.name(row))
    return names


def overview_scale(across: Overview) -> str:
    reference = "the rule of thumb's" if across.reference == HEURISTIC else "the idle policy's"
    return f"Relative regret is regret as a share of {reference}: 1 is no better, and 0 is optimal."


def group_heading(across: Overview, group: Group) -> str:
    if len(group.tables) == across.games:
        return f"On all {across.games} solved games"
    return f"On {len(group.tables)} of the {across.games} solved games, and not comparable with the rest"


def group_cells(across: Overview, group: Group) -> list[dict[str, str]]:
    rows = []
    for line in group.lines:
        row = {"controller": line.controller, "access": line.access, "relative regret": number(line.share, 2)}
        row["95% interval"] = interval(line.low, line.high, 2)
        if across.reference == HEURISTIC:
            row["beats the rule on"] = f"{line.beats_heuristic} of {len(group.tables)}"
        rows.append(row)
    return rows
