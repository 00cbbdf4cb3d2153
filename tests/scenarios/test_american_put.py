"""The put against a published table, closed forms and a plain loop."""

import numpy as np
import pytest
from scipy.stats import norm

import optgap
from optgap.simulation.noise import path_noise
from support import plain_figures, scenario

# Longstaff and Schwartz (2001), table 1: finite-difference prices by spot, with 50 exercise dates a year.
CASES = [(0.2, 1), (0.2, 2), (0.4, 1), (0.4, 2)]  # volatility and years
PRICES = {
    36: [4.478, 4.840, 7.101, 8.508],
    38: [3.250, 3.745, 6.148, 7.670],
    40: [2.314, 2.885, 5.312, 6.920],
    42: [1.617, 2.212, 4.582, 6.248],
    44: [1.110, 1.690, 3.948, 5.647],
}


def european(spot, volatility, years, rate=0.06, strike=40):
    deviation = volatility * np.sqrt(years)
    above = (np.log(spot / strike) + rate * years) / deviation + deviation / 2
    return strike * np.exp(-rate * years) * norm.cdf(deviation - above) - spot * norm.cdf(-above)


@pytest.mark.parametrize("spot", [pytest.param(spot, marks=[pytest.mark.slow] * (spot != 36)) for spot in PRICES])
def test_the_optimum_is_the_published_price(spot):
    """The table's own error reaches 0.007, at the higher volatility."""
    for (volatility, years), price in zip(CASES, PRICES[spot], strict=True):
        game = scenario(f"american-put:spot={spot},volatility={volatility},horizon={years},steps={50 * years}").game
        assert game.optimum == pytest.approx(price, abs=0.002 if volatility == 0.2 and years == 1 else 0.008)
        assert game.resolution < 0.002


def test_the_reference_figures():
    game = scenario("american-put").game
    assert game.optimum == pytest.approx(4.4778, abs=game.resolution)
    regrets = {"optimal": 0, "analytic": 0.0025, "heuristic": 0.31, "idle": 4.4778 - european(36, 0.2, 1)}
    for rule, regret in regrets.items():
        row = optgap.evaluate(rule, "american-put", paths=2000).rows.iloc[0]
        assert row.regret == pytest.approx(regret, abs=row.regret_high - row.regret_low), rule
        assert not (row.realised_disagrees or row.beats_optimum)


@pytest.mark.parametrize("rate", [0, -0.02])
def test_without_interest_it_is_worth_a_european_put(rate):
    game = scenario(f"american-put:rate={rate},steps=10").game
    assert game.optimum == pytest.approx(european(36, 0.2, 1, rate), abs=game.resolution)


def test_its_rewards_equal_those_of_a_plain_loop():
    draws = np.array(list(path_noise("tune", 0, 300, 1, 11)))[:10, :, 0]
    prices = 36 * np.exp(np.cumsum((0.06 - 0.02) / 10 + 0.2 * np.sqrt(0.1) * draws, axis=0))
    dates = np.where((prices < 33).any(axis=0), (prices < 33).argmax(axis=0), 9)
    paid = np.maximum(40 - prices[dates, np.arange(300)], 0) * np.exp(-0.06 * (dates + 1) / 10)
    scored = plain_figures(scenario("american-put:steps=10").game, lambda obs: obs["price"] < 33, "tune", 300)
    assert scored["realised"] == pytest.approx(paid)
