"""Games that users derive from the linear-quadratic one, and unstable ones."""

import numpy as np
import pytest

import optgap
from support import as_scenario, plain_figures

PLANT = {"states": ["x"], "steps": 6, "dynamics": [[0.9, 1]], "noise": [[1]], "reward": -np.eye(2)}


def fee(action):
    return 0.5 * abs(action[:, 0])


class WithFee(optgap.LinearQuadraticGame):
    def step(self, step, state, action, noise):
        after, reward, realised = super().step(step, state, action, noise)
        return after, reward - fee(action), realised - fee(action)


class WithFeeInLookahead(WithFee):
    def lookahead(self, step, state, action):
        reward, value = super().lookahead(step, state, action)
        return reward - fee(action), value


@pytest.mark.parametrize("kind", [WithFee, WithFeeInLookahead])
def test_no_shortcut_passes_by_an_overridden_step(kind):
    def policy(obs):
        return -0.5 * obs["x"]

    # Under this policy x' = 0.4 x + ε, and E|x| = √(2/π) σ.
    variances = np.cumsum([0, *0.16 ** np.arange(5)])
    truth = -(1.25 * variances + 0.25 * np.sqrt(2 / np.pi * variances)).sum()
    row = optgap.evaluate(policy, as_scenario(kind(**PLANT)), paths=20_000).rows.iloc[0]
    assert row.payoff == pytest.approx(truth, rel=0.015)
    assert row.optimum is None


def test_a_discount_weighs_each_reward():
    plain, discounted = (optgap.LinearQuadraticGame(**PLANT, discount=each) for each in (1, 0.5))
    arguments = (3, np.ones((1, 1)), np.ones((1, 1)), np.zeros((1, 1)))
    assert discounted.step(*arguments)[1] == pytest.approx(plain.step(*arguments)[1] / 8)
    figures = plain_figures(discounted, lambda obs: -0.2 * obs["x"], "tune", 20_000)
    assert figures["realised"].mean() == pytest.approx(discounted.optimum - figures["loss"].mean(), rel=0.02)


def test_on_an_unstable_game_only_a_policy_that_diverges_fails():
    unstable = as_scenario(optgap.LinearQuadraticGame(**PLANT | {"steps": 1000, "dynamics": [[1.13, 1]]}))
    rows = optgap.run(scenarios=[unstable], controllers=["optimal", "idle"], paths=20, jobs=1).rows.set_index(
        "controller"
    )
    assert (rows.status["optimal"], rows.regret["optimal"]) == ("ok", pytest.approx(0, abs=1e-12))
    assert rows.relative_regret.isna().all()
    assert "diverges" in rows.reason["idle"]


def test_a_poor_policy_is_not_called_optimal_because_idling_is_vast():
    unstable = as_scenario(optgap.LinearQuadraticGame(**PLANT | {"steps": 100, "dynamics": [[1.2, 1]]}))
    row = optgap.evaluate(lambda obs: -0.25 * obs["x"], unstable, paths=100).rows.iloc[0]
    assert row.regret > abs(row.optimum)
    assert row.relative_regret is None or row.relative_regret > 0.01
