import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from interval_coverage import CASES, population, simulate
from optgap import statistics


@st.composite
def figures(draw):
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    paths = draw(st.integers(2, 30))
    return [random.standard_normal((draw(st.integers(1, 4)), paths)) ** 2 for _ in range(2)]


@pytest.mark.parametrize("spec", CASES)
def test_intervals_cover_with_few_seeds_and_rare_losses_and_are_not_wide(spec):
    found = population(spec, 250, 60_000)
    for seeds, paths in [(1, 250), (1, 1000), (1, 2000), (2, 250), (2, 2000), (5, 250)]:
        covered, gap_covered, width = simulate(*found, seeds, paths, trials=1000)
        assert min(covered, gap_covered) >= 0.93, (seeds, paths)
        assert width <= 1.3


@given(figures())
def test_for_one_seed_each_a_difference_is_scipys_paired_test(pair):
    first, second = (figure[:1] for figure in pair)
    gap, reference = statistics.difference(first, second, None, 5), stats.ttest_rel(first[0], second[0])
    assert (gap.low, gap.high) == pytest.approx(tuple(reference.confidence_interval(0.99)))


@given(figures(), st.none() | st.floats(0, 5))
def test_a_difference_is_antisymmetric_and_zero_against_itself(pair, rare):
    forward, backward = statistics.difference(*pair, rare), statistics.difference(*pair[::-1], rare)
    assert (forward.low, forward.high) == pytest.approx((-backward.high, -backward.low))
    same = statistics.difference(pair[0], pair[0].copy(), rare)
    assert same.low == same.high == 0


def test_the_interval_by_hand():
    loss = np.array([[1.0, 2.0, 6.0], [3.0, 4.0, 8.0]])  # seed means 3 and 5; path means 2, 3 and 7
    found, spread = statistics.mean_loss(loss, 10.0), np.hypot(12.7062 * 1, 4.30265 * np.sqrt(7 / 3))
    assert (found.low, found.high) == pytest.approx((4 - spread, 4 + spread + 3.68888 * 10 / 3), rel=1e-5)
