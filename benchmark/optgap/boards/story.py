"""The last screen of `optgap run quick`, for someone who has read nothing."""

import shlex

from tabulate import tabulate

from optgap.boards.board import Board
from optgap.boards.numbers import number
from optgap.boards.terminal import wrapped
from optgap.wording import counted

_CAST = {
    "heuristic": "a rule of thumb",
    "ppo-ffnn": "PPO, from rewards alone",
    "sysid-lqr": "fits and solves a model",
    "analytic": "the published solution",
}
_SHOWN_GAMES = 3


def story(board: Board, folder: str) -> str:
    """Empty unless the whole cast has run."""
    tables = [table for table in board.tables if all(map(table.yardstick, _CAST)) and table.game.optimum is not None]
    if not tables:
        return ""
    tables = tables[:_SHOWN_GAMES]
    lines = []
    for controller, role in _CAST.items():
        rows = [table.yardstick(controller) for table in tables]
        regrets = [row.unless_rounding(row.loss.mean) for row in rows if row]
        lines.append([controller, role, *(number(regret, 2) for regret in regrets)])
    headers = ["", "", *(table.rows[0].plan.scenario_spec.partition(":")[0] for table in tables)]
    wins = {name: sum(bool(table.beats_heuristic[table.yardstick(name)]) for table in tables) for name in _CAST}  # type: ignore[index]
    folder = shlex.quote(folder)
    return "\n".join(
        [
            "In short",
            wrapped("These games have known solutions. Regret is the payoff that a policy loses against the best one:"),
            "",
            tabulate(
                lines, headers, "simple", disable_numparse=True, colalign=["left", "left", *["right"] * len(tables)]
            ),
            "",
            wrapped(
                f"PPO beats the rule of thumb on {wins['ppo-ffnn']} of {counted(len(tables), 'game')}. From the same "
                f"budget of transitions, sysid-lqr beats it on {wins['sysid-lqr']}."
            ),
            "",
            "What to type next",
            f"  optgap report {folder}    # an interactive page of these results",
            f"  optgap compare {folder} -c sysid-lqr -c ppo-ffnn    # is one really better?",
            "  optgap run --plugin mine.py --against full    # your controller among the published rows",
        ]
    )
