"""The columns of a game's table on the page: their cells, what each sorts by, and what each means."""

from dataclasses import dataclass

from optgap.boards.board import Board
from optgap.boards.row import Row
from optgap.boards.table import ANALYTIC, Table
from optgap.contracts.tracks import TRACKS
from optgap.notation import number
from optgap.rendering import cells

TRACK_MEANINGS = {
    "transitions": "learns from observations and rewards alone",
    "nominal": "also has the nominal model, which may be wrong",
    "simulator": "also has gradients through the true game",
    "oracle": "has the true model and the hidden state, so it is a reference and gets no rank",
}
_VERSUS_FORMULA = "vs formula"
MEANINGS = {
    "rank": "is within a track. Rows share one unless a paired test, corrected for all pairs, separates them.",
    "regret": "is the payoff lost against the best policy. 0 is optimal, and less is better.",
    "95% interval": "allows for chance in both the seeds and the paths.",
    cells.VERSUS: "compares the row with heuristic, the game's rule of thumb; ? is undecided.",
    _VERSUS_FORMULA: "does the same with analytic, the published formula.",
    "at start": "is the regret of the policy that a learner started from.",
    "payoff": "is the expected sum of the rewards. More is better.",
    "RMSE": "is the root-mean-square distance of the row's actions from the analytic policy's.",
    cells.STEPS: "are a seed's steps in training, and in validation. Only the first count toward the budget.",
    "gap closed": "is the share of the regret from trusting the wrong, nominal model that the row wins back.",
    "seconds": "is the time that a seed took to train.",
}
_VERDICTS = ["better", "same", "?", "worse"]
_FIELDS = {"at start": "start_regret", "RMSE": "action_rmse", "gap closed": "gap_closed", cells.STEPS: "transitions"}


@dataclass(frozen=True)
class Cell:
    """One with no `key` is sorted last."""

    text: str
    key: float | None


def table_cells(board: Board, table: Table) -> dict[Row, dict[str, Cell]]:
    """All but the row's name, track by track."""
    rows = {row: _cells(board, table, row, shown) for row, shown in cells.cells(board, table).items()}
    used = [name for name in rows[table.rows[0]] if name == "rank" or any(each[name].text for each in rows.values())]
    return {row: {name: each[name] for name in used} for row, each in rows.items()}


def _cells(board: Board, table: Table, row: Row, shown: dict[str, str]) -> dict[str, Cell]:
    record = board.records[row]
    keys = record | {name: record[field] for name, field in _FIELDS.items()}
    keys["95% interval"] = record["payoff_low" if record["regret"] is None else "regret_low"]
    figures = [name for name in shown if name not in ("controller", "access", "seeds")]
    figures.insert(figures.index(cells.VERSUS) + 1 if cells.VERSUS in figures else len(figures), _VERSUS_FORMULA)
    shown = shown | {_VERSUS_FORMULA: cells.versus(table.advantage_over(ANALYTIC, row))}
    keys |= {name: _VERDICTS.index(shown[name]) for name in (cells.VERSUS, _VERSUS_FORMULA) if shown.get(name)}
    seconds = record["train_seconds"] if row.budget else None
    return {name: Cell(shown[name], keys[name] if shown[name] else None) for name in figures} | {
        "seconds": Cell(number(seconds, 2), seconds),
        "seeds": Cell(shown["seeds"], row.plan.seeds),
        "track": Cell(row.plan.access, list(TRACKS).index(row.plan.access)),
    }
