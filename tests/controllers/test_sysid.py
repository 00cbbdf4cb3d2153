import numpy as np
import pytest

import optgap
from optgap_controllers.sysid.controller import SysidLQR
from support import regret, scenario, task_and_ledger
from support.random_games import random_game


def learned_regret(game, budget):
    return regret(game, SysidLQR().fit(task_and_ledger(game, budget=budget)[0]), paths=50)


@pytest.mark.parametrize(("seed", "states", "actions"), [(0, 3, 1), (1, 4, 2), (2, 5, 3), (3, 6, 2)])
def test_it_learns_random_dense_games_with_several_actions(seed, states, actions):
    game = random_game(seed, states, actions, 30)
    assert learned_regret(game, 100_000) < 0.02 * abs(game.optimum)


@pytest.mark.parametrize(
    ("growth", "discount", "steps"), [(1.13, 1, 1000), (1.2, 1, 100), (0.9, 0.95, 100), (1.05, 0.5, 100)]
)
def test_it_learns_unstable_and_discounted_games(growth, discount, steps):
    game = optgap.LinearQuadraticGame(
        states=["x"], steps=steps, dynamics=[[growth, 1]], noise=[[1]], reward=-np.eye(2), discount=discount
    )
    assert learned_regret(game, 200_000) < 0.02 * abs(game.optimum)


def test_it_learns_twenty_assets():
    game = scenario("portfolio:assets=20").game
    assert learned_regret(game, 200_000) < 0.02 * game.optimum


def test_the_row_says_so_where_it_cannot_fit(capsys):
    results = optgap.run(
        scenarios=["market-making:steps=300"], controllers=["sysid-lqr"], seeds=1, budget=30_000, paths=20
    )
    assert "sysid-lqr: it could not fit" in str(results)
