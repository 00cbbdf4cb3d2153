"""The game and the bare solver check their inputs in one place."""

import numpy as np
import pytest

import optgap

GOOD = {"steps": 3, "dynamics": [[1, 1]], "noise": [[1]], "reward": -np.eye(2)}


@pytest.mark.parametrize(
    "build", [optgap.solve_lq, lambda **options: optgap.LinearQuadraticGame(states=["x"], **options)]
)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reward": [[0, 0], [0, 1]]}, "unbounded"),
        ({"reward": [[0, 1], [1, 0]]}, "unbounded"),
        ({"reward": -np.eye(3)}, "reward"),
        ({"reward": -np.ones((4, 2, 2))}, "reward"),
        ({"noise": [[1], [1]]}, "noise"),
        ({"noise": [1]}, "a column for each"),
        ({"dynamics": [[1]]}, "dynamics"),
        ({"dynamics": [[1, np.nan]]}, "dynamics"),
        ({"dynamics": [[1, 1j]]}, "dynamics"),
        ({"dynamics": [[1, "a"]]}, "dynamics"),
        ({"terminal_reward": [[np.inf]]}, "terminal_reward"),
        ({"discount": -0.5}, "discount"),
        ({"steps": None}, "steps"),
    ],
)
def test_bad_matrices_are_named(build, change, message):
    with pytest.raises(optgap.InputError, match=message):
        build(**GOOD | change)


@pytest.mark.parametrize(
    "change", [{"start": np.nan}, {"start": [1, 2]}, {"max_action": -1}, {"observed": ["y"]}, {"horizon": 0}]
)
def test_bad_arguments_of_a_game_are_named(change):
    with pytest.raises(optgap.InputError, match=next(iter(change))):
        optgap.LinearQuadraticGame(states=["x"], **GOOD | change)
