from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from optgap.statistics import intervals, risk
from optgap.statistics.intervals import PathValues


def plain(values, is_regret=False):
    values = np.atleast_2d(values)
    return PathValues(values, np.full(values.shape[1], 1 / values.shape[1]), values.shape[1], is_regret)


@st.composite
def pairs(draw):
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    paths = draw(st.integers(2, 30))
    return [random.standard_normal((draw(st.integers(1, 4)), paths)) ** 2 for _ in range(2)]


@given(pairs())
def test_for_one_seed_each_a_difference_is_scipys_paired_test(pair):
    first, second = (values[0] for values in pair)
    gap = intervals.difference(plain(first), plain(second), None, 0.01)
    assert (gap.low, gap.high) == pytest.approx(tuple(stats.ttest_rel(first, second).confidence_interval(0.99)))


@given(pairs(), st.none() | st.floats(0, 5), st.sampled_from([1e-20, 1e20]))
def test_a_difference_is_antisymmetric_and_has_no_units(pair, rare, unit):
    first, second = (plain(values, True) for values in pair)
    forward, backward = intervals.difference(first, second, rare), intervals.difference(second, first, rare)
    assert (forward.low, forward.high) == pytest.approx((-backward.high, -backward.low))
    scaled = intervals.difference(*(plain(unit * values, True) for values in pair), rare and unit * rare)
    assert (scaled.low / unit, scaled.high / unit) == pytest.approx((forward.low, forward.high))


def test_the_interval_by_hand():
    loss = plain([[1.0, 2.0, 6.0], [3.0, 4.0, 8.0]])  # seed means 3 and 5; path means 2, 3 and 7
    found, spread = intervals.mean_interval(loss, 10.0), np.hypot(12.7062 * 1, 4.30265 * np.sqrt(7 / 3))
    assert (found.low, found.high) == pytest.approx((4 - spread, 4 + spread + 3.68888 * 10 / 3), rel=1e-5)


@pytest.mark.parametrize("spread", [0.2, 0.5, 1.0])
def test_five_skewed_seeds_cover_their_mean(spread):
    seeds = np.random.default_rng(0).lognormal(-(spread**2) / 2, spread, (2000, 5, 1))
    found = [intervals.mean_interval(plain(np.tile(each, 2), True)) for each in seeds]
    assert np.mean([each.low <= 1 <= each.high for each in found]) >= 0.92
    assert min(each.low for each in found) > 0


@pytest.mark.parametrize("side", [1, -1])
def test_skewed_paths_are_missed_less_often_on_their_long_side_than_students_interval_misses_them(side):
    samples = side * np.random.default_rng(0).lognormal(-0.5, 1, (1000, 60))  # with a mean of ±1
    found = [intervals.mean_interval(replace(plain(each), is_skewed=True)) for each in samples]
    students = stats.ttest_1samp(samples, 0, axis=1).confidence_interval()
    our_ends = np.array([each.high if side > 0 else each.low for each in found])
    student_ends = students.high if side > 0 else students.low
    assert np.mean(abs(our_ends) < 1) < 0.7 * np.mean(abs(student_ends) < 1)


def test_weighted_risks_are_those_of_the_sample_that_the_weights_stand_for():
    weighted = PathValues(np.array([[-9.0, -1, 3]]), np.array([0.02, 0.18, 0.8]), 2)
    assert risk.mean_of_worst(weighted, 0.05) == pytest.approx((2 * -9 + 3 * -1) / 5)
