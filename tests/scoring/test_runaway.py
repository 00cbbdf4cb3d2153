"""On an unstable game with a limit, an interval covers or its row says "at least"."""

from pathlib import Path

import numpy as np
import pytest

import optgap
from support import as_scenario


def plant(growth, limit, steps=40):
    return optgap.LinearQuadraticGame(
        states=["x"], steps=steps, dynamics=[[growth, 1]], noise=[[1]], reward=-np.eye(2), max_action=limit
    )


def true_regret(game, growth, limit):
    """Of the best linear policy within the limit, by quadrature."""
    x, shocks = np.sinh(np.linspace(-11, 11, 8001)), np.linspace(-8, 8, 161)
    chances = np.exp(-(shocks**2) / 2) / np.exp(-(shocks**2) / 2).sum()
    cost = np.zeros_like(x)
    for gain in game.solution.gain[::-1, 0, 0]:
        u = np.clip(gain * x, -limit, limit)
        cost = x**2 + u**2 + np.interp((growth * x + u)[:, None] + shocks, x, cost) @ chances
    return game.optimum + np.interp(0, x, cost)


@pytest.mark.parametrize(
    ("growth", "limit"), [(1.0, 1.0), (1.04, 0.5), (1.05, 0.8), (1.07, 0.8), (1.1, 1.0), (1.2, 1.5), (1.5, 3.0)]
)
def test_the_interval_covers(growth, limit):
    game = plant(growth, limit)
    row = optgap.evaluate("optimal", as_scenario(game), paths=250).rows.iloc[0]
    assert row.regret_low <= true_regret(game, growth, limit) <= (np.inf if row.regret_is_bound else row.regret_high)
    assert not (growth == 1 and row.regret_is_bound)


def test_a_game_that_is_not_linear_quadratic_is_recognised_too_and_one_without_a_limit_is_not():
    class Wild(optgap.Game):
        steps, fields, noises, action_low, action_high = 40, ("x",), 1, -1.5, 1.5
        start = staticmethod(lambda noise: 0 * noise)
        observe = staticmethod(lambda step, state: state)
        step = staticmethod(lambda step, state, action, noise: (1.2 * state + action + noise, -abs(state[:, 0])))

    games = (Wild(), plant(1.2, np.inf), plant(1.2, 100))
    found = [optgap.evaluate(lambda obs: -obs["x"], as_scenario(game), paths=9).rows.iloc[0] for game in games]
    assert [row.regret_is_bound for row in found] == [True, False, False]


def test_every_view_says_at_least_and_no_such_row_is_called_the_better():
    for name in ("optimal", "idle"):
        optgap.evaluate(name, as_scenario(plant(1.2, 1.5)), paths=250, out="out")
    page = optgap.report("out")
    loaded = optgap.load("out")
    files = [page, page.with_suffix(".tex"), Path("out/leaderboard.md")]
    for text in (str(loaded), loaded._repr_html_(), *(file.read_text() for file in files)):
        assert f"at least {loaded.rows.regret[0]:.3g}" in text.replace("}", "")
    assert loaded.rows.regret_high.isna().all()
    assert optgap.compare(loaded, ["optimal", "idle"]).verdict.item() == "undecided"
