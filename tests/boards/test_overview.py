import pytest

import optgap
from optgap.boards.board import draw_up
from optgap.boards.overview import overview
from support.boards import made_row

GAMES = ["broker-a", "broker-b", "broker-c", "portfolio"]


def rows_of(controller, regrets):
    return [made_row(controller, [0.99 * each, 1.01 * each], game) for game, each in zip(GAMES, regrets, strict=False)]


def test_families_count_alike_and_skipping_a_game_moves_a_row_to_another_list():
    rows = rows_of("heuristic", [2, 2, 2, 2]) + rows_of("all", [0.02, 0.02, 0.02, 8]) + rows_of("skips", [0.02] * 3)
    whole, partial = overview(draw_up(rows)).groups
    assert [line.controller for line in whole.lines] == ["all", "heuristic"]
    assert [line.controller for line in partial.lines] == ["skips"]
    line = whole.lines[0]
    assert line.low < line.share == pytest.approx((0.01 * 4) ** 0.5)
    assert line.high > line.share


def test_the_papers_overview_opens_with_its_learners():
    assert "sysid-lqr" in [line.controller for line in overview(optgap.load("paper").board).groups[0].lines]
