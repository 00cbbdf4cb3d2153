"""The commands that run a board's rows again."""

import shlex
from collections import defaultdict

from optgap.boards.board import Board
from optgap.boards.contest import own_rows
from optgap.boards.row import Row
from optgap.boards.sweeps import sweeps_in
from optgap.storage.records import RowPlan

ON_THE_TUNE_SPLIT = "These are tune paths, for choosing settings. To score the winner on the test split:"


def to_run_again(rows: list[Row]) -> list[str]:
    """The commands that ran these rows. Where none was recorded, one is put together from the rows' specs."""
    recorded = dict.fromkeys(row.plan.command for row in rows if row.plan.command)
    return [*recorded, *_from_specs([row for row in rows if not row.plan.command], None)]


def to_test_the_winners(board: Board) -> list[str]:
    """On the tune split: for each game, the best row of each sweep, or else its best contestant."""
    if board.split != "tune":
        return []
    own = own_rows(board)
    winners = []
    for table in board.tables:
        others = [row for row in table.current if not (row.plan.reference_rule or row.plan.is_rival)]
        best = sorted(others, key=lambda row: (row not in own, not row.is_learner))[:1]
        winners += [sweep.rows[0] for sweep in sweeps_in(table)] or best
    return _from_specs(winners, "test")


def _from_specs(rows: list[Row], split: str | None) -> list[str]:
    groups = defaultdict(list)
    for row in rows:
        if not row.plan.was_evaluated:
            groups[_protocol(row.plan, split or row.plan.split)].append(row.plan)
    commands = []
    for protocol, plans in groups.items():
        controllers = [word for plan in plans for word in ("-c", plan.controller_spec)]
        seeds = max(plan.seeds for plan in plans)
        commands.append(" ".join([protocol, shlex.join(["--seeds", str(seeds), *controllers])]))
    return commands


def _protocol(plan: RowPlan, split: str) -> str:
    words = ["-s", plan.scenario_spec, "--budget", str(plan.budget), "--paths", str(plan.paths), "--split", split]
    words += ["--train-on", plan.train_on_spec] if plan.train_on_spec else []
    plugins = ["~/" * file.startswith("~/") + shlex.quote(file.removeprefix("~/")) for file in plan.plugins]
    return " ".join(["optgap run", *(f"--plugin {file}" for file in plugins), shlex.join(words)])
