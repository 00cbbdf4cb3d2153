"""Who is credited with which win, and that no verdict seems to contradict the figures beside it."""

import numpy as np
import pytest

import optgap
from optgap.boards.board import draw_up
from optgap.boards.contest import contestants
from optgap.boards.standings import formula, standing
from optgap.comparing.verdicts import verdict
from optgap.notation import number
from optgap.rendering import cells
from support.boards import made_row

NOISE = 0.01 * np.random.default_rng(0).normal(size=(3, 40))


def learner(name, regret, start, game="game"):
    """Its validation paths are 5 easier than the test's."""
    row = made_row(name, regret + NOISE, game, transitions=1000, checkpoint=1000, curve_names=["regret"])
    for result in row.results:
        result.arrays["curve.0"] = np.array([[0, start - 5], [1000, regret - 5]])
    return row


def references(game="game", analytic=2.0):
    return [made_row("heuristic", np.full(40, 10.0), game), made_row("analytic", np.full(40, analytic), game, "oracle")]


@pytest.mark.parametrize(
    ("regret", "start", "expected"),
    [
        (1, 50, "formula"),
        (1, 2, "formula"),
        (5, 50, "rule"),
        (2, 2, "start"),
        (3, 8, "improved"),
        (10, 50, "undecided"),
        (20, 50, "worse"),
    ],
)
def test_only_what_was_learned_is_credited(regret, start, expected):
    row = learner("learner", regret, start)
    board = draw_up([row, *references()])
    assert standing(board.tables[0], row) == expected
    assert board.records[row]["start_regret"] == pytest.approx(start, abs=0.01)


def test_a_residual_starts_with_the_regret_of_its_base():
    found = optgap.run(
        scenarios=["broker-cost-half:steps=50,max_speed=inf"],
        controllers=["frozen", "ppo-residual-guided", "heuristic"],
        seeds=1,
        budget=2e5,
        quiet=True,
    )
    rows = found.rows.set_index("controller")
    assert rows.start_regret["ppo-residual-guided"] == pytest.approx(rows.regret["frozen"], rel=0.05)
    assert rows.regret["ppo-residual-guided"] < 0.7 * rows.regret["frozen"]


def test_wins_are_counted_over_the_games_that_a_row_ran():
    rows = [row for game in "abcd" for row in references(game)]
    rows += [
        learner("x", 1, 50, "a"),
        made_row("x", NOISE, "b", status="failed"),
        made_row("x", NOISE, "c", status="n/a"),
    ]
    (only,) = contestants(draw_up(rows))
    assert only.tally.of("formula") == "1 of 2"


def test_a_formula_that_loses_little_counts_as_exact():
    assert [formula(draw_up(references(analytic=each)).tables[0]) for each in (0.0, 0.05, 0.5)] == [
        "exact",
        "exact",
        "approximate",
    ]


def test_rows_that_differ_though_their_intervals_overlap_say_why():
    shared = np.random.default_rng(0).gamma(1, 10, 40)
    first, rule = made_row("first", shared), made_row("heuristic", shared + 0.1 + NOISE[0])
    board = draw_up([first, rule])
    assert any("intervals overlap" in remark for remark in verdict(board.tables[0], first, rule).remarks)
    assert all("overlaps" in cells.notes(board, board.tables[0], row)[0] for row in (first, rule))


def test_rows_that_share_a_rank_though_their_intervals_are_apart_say_why():
    seeds = np.array([[-1.0], [0.0], [1.0]]) + NOISE
    board = draw_up([made_row(f"row-{n}", 100 + 0.01 * n + 6 * (n == 11) + seeds) for n in range(12)])
    (table,) = board.tables
    last = table.rows[-1]
    assert (table.rank(last), last.overlaps(table.rows[0])) == (1, False)
    assert "among all pairs" in cells.notes(board, table, last)[0]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (183, "180"),
        (99.9, "100"),
        (-12345, "-12000"),
        (1.23e6, "1.2e6"),
        (1.23e-5, "1.2e-5"),
        (1e-10, "1e-10"),
        (1e100, "1e100"),
        (0.5, "0.5"),
    ],
)
def test_a_number_has_an_exponent_only_if_it_is_large_or_small(value, text):
    assert number(value, 2) == text
