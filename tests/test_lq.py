"""The linear-quadratic core, which knows no market."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import optgap
from random_games import random_game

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


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reward": [[0, 0], [0, 1]]}, "unbounded"),
        ({"noise": [[1], [1]]}, "noise has shape"),
        ({"dynamics": [[1]]}, "a column for each"),
        ({"dynamics": [[1, np.nan]]}, "not finite"),
        ({"observed": ["y"]}, "unknown state 'y'"),
    ],
)
def test_bad_matrices_are_named(change, message):
    good = {"states": ["x"], "steps": 3, "dynamics": [[1, 1]], "noise": [[1]], "reward": -np.eye(2)}
    with pytest.raises(ValueError, match=message):
        optgap.LinearQuadraticGame(**good | change)
