"""What the first screen says: what was compared, who leads, and how to run it again."""

import shlex
from collections import Counter

from optgap.boards.board import Board
from optgap.boards.overview import line_names
from optgap.boards.row import Row
from optgap.boards.table import HEURISTIC, Table
from optgap.contracts.tracks import RANKED_TRACKS
from optgap.wording import counted, some

_MOST_NAMED = 3


def subject(board: Board) -> str:
    controllers = counted(len({row.plan.controller for row in board.rows}), "controller")
    return f"{controllers} on {counted(len({table.scenario for table in board.tables}), 'game')}"


def suites(board: Board) -> list[str]:
    return sorted({row.plan.suite for row in board.rows} - {""})


def track_leaders(board: Board) -> dict[str, str]:
    """For each track, who is in its first rank most often."""
    names = line_names(board)
    leaders = {}
    for track in RANKED_TRACKS:
        rankings = [ranking for table in board.tables if (ranking := table.rankings.get(track)) and ranking.rows]
        firsts = Counter(names[row] for ranking in rankings for row in ranking.rows if ranking.rank[row] == 1)
        if firsts:
            leaders[track] = _most_often(firsts, len(rankings))
    return leaders


def against_references(board: Board) -> dict[str, str]:
    """Whether any learner beats the rule of thumb, and the analytic policy."""
    return {
        "Does a learner beat the rule of thumb?": _beaten(board, HEURISTIC),
        "Does a learner beat the analytic policy?": _beaten(board, "analytic"),
    }


def _beaten(board: Board, rule: str) -> str:
    tables = [table for table in board.tables if table.reference(rule) and _learners(table)]
    if not tables:
        return f"Not tested: no game here has both a learner and the row {rule}."
    winners = [
        [row for row in _learners(table) if (gain := table.advantage_over(rule, row)) and gain.low > 0]
        for table in tables
    ]
    names = line_names(board)
    wins = Counter(names[row] for rows in winners for row in rows)
    if not wins:
        return "No." if len(tables) == 1 else f"No, on none of {len(tables)} games."
    where = "" if len(tables) == 1 else f", on {sum(map(bool, winners))} of {len(tables)} games"
    return f"Yes{where}: {_most_often(wins, len(tables))}."


def _learners(table: Table) -> list[Row]:
    return [row for row in table.rows if row.ok and (row.budget is not None or row.plan.pretrained)]


def _most_often(counts: Counter[str], games: int) -> str:
    named = [name if games == 1 else f"{name} ({count} of {games})" for name, count in counts.most_common()]
    return some(named, _MOST_NAMED)


def commands(rows: list[Row]) -> list[str]:
    """The commands that ran these rows. Where none was recorded, one is put together from the rows' specs."""
    unrecorded: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        if not row.plan.command and not row.plan.was_evaluated:
            plan = row.plan
            protocol = ("-s", plan.scenario_spec, "--budget", str(plan.budget), "--paths", str(plan.paths))
            protocol += ("--split", plan.split, *(("--train-on", plan.train_on_spec) if plan.train_on_spec else ()))  # type: ignore[assignment]
            unrecorded.setdefault(protocol, []).append(row)
    found = list(dict.fromkeys(row.plan.command for row in rows if row.plan.command))
    for words, group in unrecorded.items():
        controllers = [word for row in group for word in ("-c", row.plan.controller_spec)]
        found.append(
            shlex.join(["optgap", "run", *words, "--seeds", str(max(row.plan.seeds for row in group)), *controllers])
        )
    return found
