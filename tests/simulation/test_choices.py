"""A discrete action, through each part of the product."""

from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Discrete

import optgap
from support import as_scenario, cli, command, plugin, program, rows

PUT = "american-put:steps=10"


class Doors(optgap.Game):
    """Staying earns nothing, and the two doors earn x and −x. So the best choice earns |x|."""

    steps, fields, noises, choices = 4, ("x",), 1, ("stay", "left", "right")

    def start(self, noise):
        return noise

    def observe(self, step, state):
        return state

    def step(self, step, state, action, noise):
        return noise, np.array([0, -1, 1])[action[:, 0]] * state[:, 0]


def test_the_solver_tries_every_choice():
    game = optgap.solve(Doors(), -6, 6)
    assert game.optimum == pytest.approx(4 * np.sqrt(2 / np.pi), abs=game.resolution)
    assert game.resolution < 0.02
    assert game.optimal(0, np.array([[-1.0], [2.0]])).tolist() == [[1], [2]]


@pytest.mark.parametrize("scaled", [False, True])
def test_environments_take_indices(scaled):
    task = optgap.make_task(as_scenario(Doors()))
    env = task.vector_env(3, scaled=scaled)
    assert task.choices == Doors.choices
    assert env.single_action_space == task.env(scaled=scaled).action_space == task.action_space == Discrete(3)
    observations, _ = env.reset(seed=0)
    assert env.step(np.array([0, 1, 2]))[1] == pytest.approx([0, -1, 1] * observations[:, 1], abs=1e-6)
    with pytest.raises(ValueError, match="index of a choice"):
        env.step(np.array([0, 1, 3]))


@pytest.mark.parametrize("action", [0.5, 1 + 1e-12, 2, -1, np.nan, np.inf])
def test_an_action_that_is_no_index_is_never_rounded_or_clipped(action):
    with pytest.raises(ValueError, match=r"index of a choice \(0 for hold.*1 for exercise"):
        optgap.evaluate(lambda obs: np.full(len(obs), action), PUT, paths=10)


def test_any_type_of_whole_number_is_an_index():
    policies = [lambda obs, kind=kind: (obs["price"] < 33).astype(kind) for kind in (bool, np.uint8, int, np.float32)]
    assert len({optgap.evaluate(policy, PUT, paths=50).rows.regret[0] for policy in policies}) == 1


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"choices": ("only",)}, "choices"),
        ({"choices": ("same", "same")}, "choices"),
        ({"choices": "ab"}, "choices"),
        ({"action_low": 0.0, "action_high": 1.0}, "action_low"),
    ],
)
def test_ill_formed_choices_are_refused(members, message):
    with pytest.raises(TypeError, match=message):
        optgap.make_task(as_scenario(type("Odd", (Doors,), members)()))


def test_trajectories_name_the_choices():
    table = optgap.trajectories("analytic", PUT, paths=20)
    assert set(table.action) == {0, 1}
    assert (table.choice == np.where(table.action, "exercise", "hold")).all()
    assert (table.reward[(table.choice == "hold") & (table.step < 9)] == 0).all()


def test_explain_shows_where_a_policy_exercises(tmp_path):
    cells = optgap.explain(lambda obs: obs["price"] < 37, PUT, paths=500, plot=tmp_path / "put.png")
    assert cells["choice=exercise"] @ cells.visit_share > cells["optimal_choice=exercise"] @ cells.visit_share
    assert (tmp_path / "put.png").read_bytes().startswith(b"\x89PNG")


def test_a_run_has_null_distances_and_says_why_a_learner_cannot_play():
    source = """
class Half(optgap.Controller):
    name = "half"
    seeded = False
    def fit(self, task):
        return lambda obs: np.full(len(obs), 0.5)
"""
    names = ["idle", "frozen", "half", "sac", "fitted-q", "sysid-lqr", "pathwise", "ppo-residual", "supervised-ffnn"]
    cli("run", "-s", PUT, "--paths", 50, *plugin(source), *(f"-c{name}" for name in names), status=1)
    board = rows()
    assert [board[name]["status"] for name in names] == ["ok", "ok", "failed", *["n/a"] * 6]
    assert board["frozen"]["action_rmse"] is board["frozen"]["clipped_share"] is None
    assert "index of a choice" in str(board["half"])
    assert all("choice" in str(board[name]) for name in names[3:])
    cli("report", "optgap-results")
    (figure,) = Path("optgap-results/figures").glob("*-action.pdf")
    assert "0 hold, 1 exercise" in command(program("pdftotext"), figure, "-").stdout
