"""The last screen of `optgap run quick`, for someone who has read nothing."""

import shlex

from tabulate import tabulate

from optgap.boards.board import Board
from optgap.boards.row import Row
from optgap.boards.standings import tally
from optgap.boards.table import HEURISTIC, Table
from optgap.notation import number
from optgap.rendering.terminal import wrapped
from optgap.wording import printable

_ROLES = {HEURISTIC: "a rule of thumb", "analytic": "the published solution"}
_SHOWN_GAMES = 3


def story(board: Board, folder: str) -> str:
    """The learners between the rule of thumb and the published solution. It is empty unless all have run."""
    tables = [table for table in board.tables if all(map(table.reference, _ROLES)) and table.game.optimum is not None]
    casts = [_cast(table) for table in tables[:_SHOWN_GAMES]]
    names = [name for name in casts[0] if all(name in cast for cast in casts)] if casts else []
    learners = [name for name in names if casts[0][name].budget is not None]
    if not learners:
        return ""
    headers = ["", "", *(table.rows[0].plan.scenario_spec.partition(":")[0] for table in tables[:_SHOWN_GAMES])]
    lines = [[printable(name), _role(casts[0][name]), *(_regret(cast[name]) for cast in casts)] for name in names]
    tallies = {name: tally((t, cast[name]) for t, cast in zip(tables, casts, strict=False)) for name in learners}
    verdicts = [
        f"{name} beats the rule of thumb on {each.of('formula', 'rule')} of these." for name, each in tallies.items()
    ]
    folder = shlex.quote(folder)
    pair = " ".join(f"-c {shlex.quote(name)}" for name in [*reversed(learners), names[0]][:2])
    return "\n".join(
        [
            "In short",
            wrapped("These games have known solutions. Regret is the payoff that a policy loses against the best one:"),
            "",
            tabulate(
                lines, headers, "simple", disable_numparse=True, colalign=["left", "left", *["right"] * len(casts)]
            ),
            "",
            wrapped(" ".join(verdicts)),
            "",
            "What to type next",
            f"  optgap report {folder}    # an interactive page of these results",
            printable(f"  optgap compare {folder} {pair}    # is one really better?"),
            "  optgap run --plugin mine.py --against full    # your controller among the published rows",
        ]
    )


def _cast(table: Table) -> dict[str, Row]:
    """The rule of thumb, the learners from the worst to the best, and the published solution."""
    learners = [row for row in reversed(table.current) if row.budget is not None]
    rows = [table.reference(HEURISTIC), *learners, table.reference("analytic")]
    return {table.name(row): row for row in rows if row}


def _role(row: Row) -> str:
    return _ROLES.get(row.plan.reference_rule) or f"a learner ({row.plan.access})"


def _regret(row: Row) -> str:
    return ("at least " if row.loss.is_bound else "") + number(row.unless_rounding(row.loss.mean), 2)
