"""The last screen of `optgap run quick`, for someone who has read nothing."""

import shlex

from tabulate import tabulate

from optgap.boards.board import Board
from optgap.boards.row import Row
from optgap.boards.standings import Standing, formula, standing
from optgap.boards.table import HEURISTIC, Table
from optgap.notation import number
from optgap.rendering.terminal import wrapped
from optgap.wording import printable

_ROLES = {HEURISTIC: "a rule of thumb", "analytic": "the textbook formula"}
_VERDICTS: dict[Standing, str] = {
    "formula": "beats the formula",
    "rule": "beats the rule of thumb",
    "improved": "improves on a start that was already ahead",
    "start": "is ahead only by the policy that it started from",
    "undecided": "can't be told from the rule of thumb",
    "same": "equals the rule of thumb",
    "worse": "loses to the rule of thumb",
    "unjudged": "can't be compared with the rule of thumb",
}
_SHOWN_GAMES = 3


def story(board: Board, folder: str) -> str:
    """The learners between the rule of thumb and the formula. It is empty unless all have run."""
    tables = [table for table in board.tables if all(map(table.reference, _ROLES)) and table.game.optimum is not None]
    tables = tables[:_SHOWN_GAMES]
    casts = [_cast(table) for table in tables]
    names = [name for name in casts[0] if all(name in cast for cast in casts)] if casts else []
    learners = [name for name in names if casts[0][name].budget is not None]
    if not learners:
        return ""
    headers = ["", "", *(f"{_game(table)}\n{formula(table)} formula" for table in tables)]
    lines = [[printable(name), _role(casts[0][name]), *(_regret(cast[name]) for cast in casts)] for name in names]
    verdicts = [_verdicts(table, [cast[name] for name in learners]) for table, cast in zip(tables, casts, strict=True)]
    folder = shlex.quote(folder)
    pair = " ".join(f"-c {shlex.quote(name)}" for name in [*reversed(learners), names[0]][:2])
    return "\n".join(
        [
            "In short",
            wrapped("Regret is the payoff that a policy loses against the best one, so 0 is optimal:"),
            "",
            tabulate(
                lines, headers, "simple", disable_numparse=True, colalign=["left", "left", *["right"] * len(casts)]
            ),
            "",
            *map(wrapped, verdicts),
            "",
            "What to type next",
            f"  optgap report {folder}    # an interactive page of these results",
            printable(f"  optgap compare {folder} {pair}    # is one really better?"),
            "  optgap run --plugin mine.py --against full    # your controller among the published rows",
        ]
    )


def _cast(table: Table) -> dict[str, Row]:
    """The rule of thumb, the learners from the worst to the best, and the formula."""
    learners = [row for row in reversed(table.current) if row.budget is not None]
    rows = [table.reference(HEURISTIC), *learners, table.reference("analytic")]
    return {table.name(row): row for row in rows if row}


def _game(table: Table) -> str:
    return table.rows[0].plan.scenario_spec.partition(":")[0]


def _verdicts(table: Table, learners: list[Row]) -> str:
    verdicts = "; ".join(f"{table.name(row)} {_VERDICTS[standing(table, row)]}" for row in learners)
    return printable(f"On {_game(table)}, {verdicts}.")


def _role(row: Row) -> str:
    return _ROLES.get(row.plan.reference_rule) or f"a learner ({row.plan.access})"


def _regret(row: Row) -> str:
    return ("at least " if row.loss.is_bound else "") + number(row.unless_rounding(row.loss.mean), 2)
