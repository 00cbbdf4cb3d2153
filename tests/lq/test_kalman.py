"""The filter and the floor, against a textbook filter and under changes of units and of basis."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import block_diag

import optgap
from support import as_scenario

STEPS = 12
seeds = st.integers(0, 10**6)


def sensed_system(seed):
    """x' = Ax + Bu + Gw and y' = Cx' + Dv, as one state (x, y): its dynamics, noise and reward, and the five matrices."""
    random = np.random.default_rng(seed)
    a, b, g, c, d, root = (random.standard_normal(shape) for shape in [(3, 3), (3, 2), (3, 3), (2, 3), (2, 2), (5, 5)])
    a *= 0.6
    lift = np.vstack([np.eye(3), c])
    costed = np.eye(7)[[0, 1, 2, 5, 6]]
    dynamics = lift @ np.hstack([a, np.zeros((3, 2)), b])
    noise = np.hstack([lift @ g, np.vstack([np.zeros((3, 2)), d])])
    return (dynamics, noise, -costed.T @ (root @ root.T + np.eye(5)) @ costed), (a, b, g, c, d)


def game_of(dynamics, noise, reward, **options):
    return optgap.LinearQuadraticGame(
        states=["x0", "x1", "x2", "y0", "y1"],
        observed=["y0", "y1"],
        steps=STEPS,
        dynamics=dynamics,
        noise=noise,
        reward=reward,
        **options,
    )


@given(seeds)
def test_the_filter_and_the_floor_are_the_textbook_ones(seed):
    matrices, (a, b, g, c, d) = sensed_system(seed)
    game = game_of(*matrices)
    random = np.random.default_rng(seed)
    state = estimate = np.zeros((4, 5))
    mean, covariance, floor = np.zeros((4, 3)), np.zeros((3, 3)), 0.0
    for step in range(1, STEPS):
        action = random.standard_normal((4, 2))
        state = game.step(step - 1, state, action, random.standard_normal((4, 5)))[0]
        estimate = game.infer(step, estimate, action, game.observe(step, state))
        prior = a @ covariance @ a.T + g @ g.T
        gain = prior @ c.T @ np.linalg.inv(c @ prior @ c.T + d @ d.T)
        mean = mean @ a.T + action @ b.T
        mean += (state[:, 3:] - mean @ c.T) @ gain.T
        covariance = prior - gain @ c @ prior
        assert estimate[:, :3] == pytest.approx(mean, rel=1e-6, abs=1e-6)
        feedback = game.solution.gain[step][:, :3]
        floor += np.trace(game.solution.curvature[step] @ feedback @ covariance @ feedback.T)
    assert game.floor == pytest.approx(floor, rel=1e-6)


def test_the_floor_holds_where_the_best_policy_lets_the_state_grow():
    miss = np.array([-0.6, 0, 1])
    game = optgap.LinearQuadraticGame(
        states=["x", "y"],
        observed=["y"],
        steps=70,
        dynamics=[[0.9, 0, 1]] * 2,
        noise=[[1, 0], [1, 1]],
        reward=-np.outer(miss, miss),
    )
    variances = [0.0]
    for _ in range(69):
        prior = 0.81 * variances[-1] + 1
        variances.append(prior / (prior + 1))
    assert game.floor == pytest.approx(0.36 * sum(variances))
    row = optgap.evaluate("certainty-equivalent", as_scenario(game)).rows.iloc[0]
    assert row.regret_low < game.floor < row.regret_high


@settings(max_examples=12)
@given(seeds, st.sampled_from([np.inf, 2.0]))
def test_a_change_of_units_and_basis_changes_no_regret_floor_or_rank(seed, limit):
    (dynamics, noise, reward), _ = sensed_system(seed)
    random = np.random.default_rng(seed + 1)
    hidden, sensors = (np.linalg.qr(random.standard_normal((n, n))).Q for n in (3, 2))
    basis = np.diag(10 ** random.uniform(-13, 9, 5)) @ block_diag(hidden, sensors)
    action_units = 10 ** random.uniform(-9, 9, 2)
    money = 10 ** random.uniform(-18, 12)
    back = block_diag(block_diag(hidden, sensors).T / np.linalg.norm(basis, axis=1), np.diag(1 / action_units))
    games = [
        game_of(dynamics, noise, reward, max_action=limit),
        game_of(
            basis @ dynamics @ back, basis @ noise, money * back.T @ reward @ back, max_action=limit * action_units
        ),
    ]
    boards = []
    for game in games:
        scenario = as_scenario(game)
        rows = [
            optgap.evaluate(rule, scenario, paths=100, access="nominal") for rule in ("certainty-equivalent", "idle")
        ]
        boards.append(optgap.merge(rows).rows.set_index("controller").sort_index())
    plain, changed = boards
    for column in ("regret", "regret_low", "regret_high", "floor"):
        assert list(changed[column].astype(float) / money) == pytest.approx(
            list(plain[column].astype(float)), rel=1e-5, nan_ok=True
        ), column
    assert list(changed["rank"]) == list(plain["rank"])
