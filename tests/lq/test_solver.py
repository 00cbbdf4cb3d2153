"""The linear-quadratic core, which knows no market."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_discrete_are

import optgap
from support.random_games import random_game

games = st.builds(random_game, st.integers(0, 10**6), st.integers(1, 4), st.integers(1, 3), st.integers(1, 8))


def test_one_step_by_hand():
    """Maximise −u² − 3(x + u + 2ε)²: u = −¾x, which is worth −¾x² − 12."""
    game = optgap.LinearQuadraticGame(
        states=["x"], steps=1, start=2, dynamics=[[1, 1]], noise=[[2]], reward=[[0, 0], [0, -1]], terminal_reward=[[-3]]
    )
    assert (game.solution.gain.item(), game.solution.curvature.item()) == pytest.approx((-0.75, 4))
    assert game.optimum == pytest.approx(-3 - 12)


@given(games)
def test_the_gain_solves_the_whole_noiseless_problem_at_once(game):
    """Without noise the best actions maximise one quadratic in all of them."""
    states, actions = len(game.states), len(game.bounds[0])
    chosen = np.eye(1 + game.steps * actions)
    state, total = np.outer(game.first_state, chosen[0]), 0
    for k in range(game.steps):
        both = np.vstack([state, chosen[1 + k * actions : 1 + (k + 1) * actions]])
        state, total = game.dynamics[k] @ both, total + both.T @ game.reward[k] @ both
    best = np.linalg.solve(-total[1:, 1:], total[1:, 0])
    assert game.optimal(0, game.first_state.reshape(1, states))[0] == pytest.approx(best[:actions], abs=1e-7)


@given(games, st.integers(0, 100))
def test_regret_is_what_an_action_loses_against_the_value(game, seed):
    random = np.random.default_rng(seed)
    steps = random.integers(game.steps, size=6)
    state, action = random.standard_normal((6, len(game.states))), random.standard_normal((6, len(game.bounds[0])))
    # A quadratic's expectation is exact on the points ±√n along each of the n axes of the noise.
    points = np.sqrt(game.noises) * np.vstack([np.eye(game.noises), -np.eye(game.noises)])
    outcomes = [game.step(steps, state, action, np.tile(point, (6, 1))) for point in points]
    earned = np.mean([reward + game.value(steps + 1, after) for after, reward, _ in outcomes], axis=0)
    assert game.loss(steps, state, action) == pytest.approx(game.value(steps, state) - earned, abs=1e-8)
    assert np.add(*game.lookahead(steps, state, action)) == pytest.approx(earned, abs=1e-8)


@given(st.integers(0, 10**6), st.sampled_from([1.0, 0.9]))
def test_far_from_the_end_the_gain_is_scipys_however_the_cross_term_is_written(seed, discount):
    random = np.random.default_rng(seed)
    drift, control, root = (random.standard_normal(shape) for shape in [(3, 3), (3, 2), (5, 5)])
    cost = root @ root.T + 0.1 * np.eye(5)
    a, b = np.sqrt(discount) * drift, np.sqrt(discount) * control
    value = solve_discrete_are(a, b, cost[:3, :3], cost[3:, 3:], s=cost[:3, 3:])
    stationary = -np.linalg.solve(cost[3:, 3:] + b.T @ value @ b, b.T @ value @ a + cost[3:, :3])
    above_diagonal = np.triu(cost) + np.triu(cost, 1)
    solution = optgap.solve_lq(np.hstack([drift, control]), -above_diagonal, steps=400, discount=discount)
    assert solution.gain[0] == pytest.approx(stationary, rel=1e-6, abs=1e-6)


def scalar(**options):
    return optgap.LinearQuadraticGame(
        **{"states": ["x"], "start": 1, "dynamics": [[0.9, 1]], "reward": -np.eye(2)} | options
    )


def test_a_free_action_is_bounded():
    """Pay x² = 1 once, and move to 0 for nothing."""
    assert scalar(steps=10, reward=np.diag([-1.0, 0])).optimum == pytest.approx(-1)


def test_a_discount_over_thousands_of_steps_gives_the_stationary_value():
    value = solve_discrete_are([[0.9**1.5]], [[0.9**0.5]], [[1]], [[1]]).item()
    assert scalar(steps=20_000, discount=0.9).optimum == pytest.approx(-value)
    assert scalar(reward=-np.eye(2) * 0.9 ** np.arange(7200)[:, None, None]).optimum == pytest.approx(-value)


@pytest.mark.parametrize("ratio", [0.1, 0.7, 1.0, 2.3])
def test_two_actuators_that_do_the_same_are_worth_one(ratio):
    both = np.array([0, 1, ratio])
    twice = scalar(steps=5, dynamics=[[0.9, 1, ratio]], reward=-np.outer(both, both) - np.diag([1, 0, 0]))
    assert twice.optimum == pytest.approx(scalar(steps=5).optimum)


def test_an_unstable_game_has_the_optimum_of_the_scalar_recursion():
    value = cost = 0.0
    for _ in range(1000):
        cost, value = cost + value, 1 + 1.13**2 * value / (1 + value)
    assert scalar(steps=1000, start=0, dynamics=[[1.13, 1]], noise=[[1]]).optimum == pytest.approx(-cost)


def test_a_huge_terminal_penalty_gives_the_limit_or_is_refused_for_its_rounding():
    """With a final state of 0, each of 20 equal steps costs (1/20)²."""
    with pytest.raises(optgap.InputError, match="rounding"):
        for power in range(6, 20):
            game = scalar(steps=20, dynamics=[[1, 1]], reward=np.diag([0, -1]), terminal_reward=[[-(10.0**power)]])
            assert game.optimum == pytest.approx(-1 / 20, rel=1e-3)
