import numpy as np
import pytest
from scipy import stats

from optgap.simulation import noise
from support import plain_figures, scenario


def drawn(stream, first, paths, draws=40):
    return np.array(list(noise.path_noise(stream, first, paths, 3, draws)))


@pytest.mark.parametrize(("stream", "number", "first"), [("test", 3, 0), ("validation", 1, 999_990)])
def test_each_path_has_numpys_sfc64_stream(stream, number, first):
    words = noise._seed_words(stream, first, 3)
    for path in range(3):
        reference = np.random.SFC64(np.random.SeedSequence(noise.ROOT, spawn_key=(number, first + path)))
        assert list(words[:, path]) == list(reference.state["state"]["state"])


def test_the_draws_are_independent_standard_normals_out_into_the_tails():
    draws = drawn("tune", 0, 500, 4000)
    edges = np.array([-np.inf, *np.arange(-4.25, 4.3, 0.125), np.inf])
    assert stats.chisquare(np.histogram(draws, edges)[0], draws.size * np.diff(stats.norm.cdf(edges))).pvalue > 0.001
    for axis in range(3):
        assert abs((draws * np.roll(draws, 1, axis)).mean()) < 4 / np.sqrt(draws.size)


def test_a_path_is_the_same_in_any_batch_and_differs_between_splits():
    assert np.array_equal(drawn("test", 0, 3000)[:, 2990:], drawn("test", 2990, 10))
    firsts = [drawn(stream, 0, 50)[0].ravel() for stream in noise.STREAMS]
    assert len(np.unique(firsts)) == np.size(firsts)


def test_overflow_is_no_score():
    with pytest.raises(ValueError, match="overflowed"):
        plain_figures(
            scenario("broker-full-xi100:steps=50,max_speed=inf").game, lambda obs: np.full(len(obs), 1e200), "test", 3
        )
