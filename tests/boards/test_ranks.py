import numpy as np
from scipy import stats

from optgap.boards.board import draw_up
from optgap.comparing.verdicts import verdict
from optgap.rendering.terminal import terminal
from support.boards import made_row, ranks


def seeded(random, name, size, spread=0.5):
    """Five seeds that vary by factors, on 30 paths."""
    return made_row(name, size * random.lognormal(0, spread, (5, 1)) * random.gamma(4, 0.25, (5, 30)))


def test_ranks_allow_for_the_number_of_comparisons():
    random = np.random.default_rng(0)
    noise = stats.zscore(random.standard_normal(50), ddof=1)
    gap = stats.t.ppf(0.99, 49) / np.sqrt(50)  # so that the pair's own test has p = 0.02
    pair = [made_row("a", np.full(50, 9.0)), made_row("b", 9 + gap + noise)]
    assert ranks(pair) == [1, 2]
    crowd = [*pair, *(made_row(f"c{n}", 9 + gap / 2 + stats.zscore(random.standard_normal(50))) for n in range(3))]
    assert ranks(crowd) == [1] * 5
    found = verdict(draw_up(crowd).tables[0], *pair)
    assert found.words == "a is better"
    assert "all 10 pairs" in found.remarks[0]


def test_equal_rows_are_seldom_separated_and_rows_ten_times_apart_seldom_tied():
    random = np.random.default_rng(0)
    separated = [max(ranks([seeded(random, str(n), 1) for n in range(6)])) > 1 for _ in range(200)]
    tied = [len(set(ranks([seeded(random, str(n), 10.0**n) for n in range(5)]))) < 5 for _ in range(50)]
    assert np.mean(separated) <= 0.05
    assert np.mean(tied) <= 0.2  # of boards, each with four such neighbours


def test_a_row_on_other_noise_gets_no_rank_and_says_why():
    rows = [made_row("a", [1, 1.1]), made_row("b", [9, 9.1]), made_row("stranger", [0, 0.1], noise_digest="other")]
    assert ranks(rows) == [1, 2, None]
    assert "stranger: unranked" in terminal(draw_up(rows))


def test_the_terminal_lists_tracks_apart_in_100_columns_and_marks_an_untrained_row():
    long = "ppo:" + ",".join(f"option_{n}=0.001" for n in range(9))
    rows = [
        made_row(name, [size, 1.01 * size], access=track)
        for name, size, track in [(long, 1, "transitions"), ("n1", 2, "nominal"), ("n2", 4, "nominal")]
    ]
    text = terminal(draw_up([*rows, made_row("stuck", [3, 3.03], checkpoint=0, transitions=1000)]))
    assert max(map(len, text.splitlines())) <= 100
    assert text.index("stuck") < text.index("n1") < text.index("n2")
    assert "n1 (nominal)" in " ".join(text.split())
    assert "stuck: untrained" in text
