"""Stressed paths give the mean of a very large plain sample."""

import numpy as np
import pytest
from scipy import stats

import optgap
from support import as_scenario, plain_figures, scenario


def two_actions_and_a_hidden_drift():
    x, y, drift, u, v = np.eye(5)
    return optgap.LinearQuadraticGame(
        states=["x", "y", "drift"],
        observed=["x", "y"],
        steps=20,
        dynamics=[x + drift + u, y + 0.5 * x + v, 0.9 * drift],
        noise=np.diag([0.3, 0.3, 0.15]),
        reward=-np.diag([1, 1, 0, 0.5, 0.5]),
        max_action=[1.3, 1.2],
    )


@pytest.mark.parametrize("spec", ["broker-cost-half:steps=50", "broker-cost-nonlinear:steps=50", None])
def test_the_weighted_mean_is_that_of_a_very_large_plain_sample(spec):
    game = scenario(spec).game if spec else two_actions_and_a_hidden_drift()

    def policy(obs):
        return game.analytic(obs.step, obs.state)

    found = optgap.evaluate(policy, as_scenario(game), paths=250, access="oracle")
    row = found.rows.iloc[0]
    losses = plain_figures(game, policy, "probe", 300_000, oracle=True)["loss"]
    error = 3 * losses.std() / 300_000**0.5
    assert row.stressed_paths == 512
    assert row.payoff_low - error < (game.optimum or 0) - losses.mean() < row.payoff_high + error
    assert list(found.per_path.path) == list(range(250))
    assert list(found.per_path.realised_payoff) == pytest.approx(
        list(plain_figures(game, policy, "test", 250, oracle=True)["realised"])
    )


@pytest.mark.parametrize(("name", "half_width"), [("broker-full-xi100", 1.5e-4), ("broker-cost-half", 0.015)])
def test_the_published_policy_gets_a_tight_interval_from_250_paths(name, half_width):
    row = optgap.evaluate("analytic", name, paths=250).rows.iloc[0]
    assert 0 < row.regret_high - row.regret_low < 2 * half_width


def test_a_steady_game_is_stressed_at_every_step_where_its_limit_may_bind():
    """Each step loses (|u| − limit)² times the curvature, and clipping is too rare to change the next step."""
    x, u = np.eye(2)
    steps, limit = 200, 2.9
    game = optgap.LinearQuadraticGame(
        states=["x"], steps=steps, dynamics=[x + u], noise=[[1.0]], reward=-np.eye(2), max_action=limit
    )
    value = (1 + 5**0.5) / 2  # of the steady Riccati equation
    gain = value / (1 + value)
    deviation = gain / (1 - (1 - gain) ** 2) ** 0.5
    excess = 2 * stats.norm(0, deviation).expect(lambda action: (action - limit) ** 2, lb=limit)
    row = optgap.evaluate("analytic", as_scenario(game), paths=250).rows.iloc[0]
    assert row.regret == pytest.approx(steps * (1 + value) * excess, rel=0.25)
    assert row.regret_high < 1.4 * row.regret
