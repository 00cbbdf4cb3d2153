"""What `optgap run quick` says last."""

import numpy as np

from optgap.boards.board import draw_up
from optgap.rendering.story import story
from support.boards import made_row


def test_each_game_gets_a_verdict_on_each_learner_and_says_how_good_its_formula_is():
    regrets = {
        "smooth": {"heuristic": 10, "analytic": 0.001, "network": 20, "fit": 1},
        "kinked": {"heuristic": 10, "analytic": 5, "network": 2, "fit": 10},
    }
    paths = np.linspace(0.9, 1.1, 30)
    rows = [
        made_row(name, regret * paths, game, transitions=0 if name in ("heuristic", "analytic") else 1000)
        for game, row in regrets.items()
        for name, regret in row.items()
    ]
    told = " ".join(story(draw_up(rows), "out").split())
    assert "smooth kinked exact formula approximate formula" in told
    assert "On smooth, network loses to the rule of thumb; fit beats the rule of thumb." in told
    assert "On kinked, network beats the formula; fit equals the rule of thumb." in told
