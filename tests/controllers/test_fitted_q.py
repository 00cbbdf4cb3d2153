import numpy as np
import pytest

import optgap
from optgap_controllers.fitted_q.controller import FittedQ
from optgap_controllers.fitted_q.iteration import Experience, greedy_gains, windows_of
from support import regret, task_and_ledger
from support.random_games import random_game


@pytest.mark.parametrize("steps", [1, 2, 30])
def test_without_noise_it_is_the_riccati_recursion(steps):
    game = random_game(0, 3, 2, steps)
    random = np.random.default_rng(0)
    experience = Experience(windows_of(steps, 0.7), 3, 2)
    for step in range(steps):
        state, action = random.standard_normal((60, 3)), random.standard_normal((60, 2))
        after, reward, _ = game.step(step, state, action, np.zeros((60, game.noises)))
        constant = game.step(step, 0 * state, 0 * action, np.zeros((60, game.noises)))[1]
        experience.add(step, state, action, reward - constant, after)
    assert greedy_gains(experience, np.zeros((steps, 2, 3))) == pytest.approx(game.solution.gain, abs=0.02)


@pytest.mark.parametrize(
    "game",
    [
        random_game(1, 4, 2, 30),
        optgap.LinearQuadraticGame(states=["x"], steps=300, dynamics=[[1.13, 1]], noise=[[1]], reward=-np.eye(2)),
    ],
)
def test_it_learns_a_dense_game_and_an_unstable_one(game):
    assert regret(game, FittedQ().fit(task_and_ledger(game, budget=300_000)[0])) < 0.02 * abs(game.optimum)
