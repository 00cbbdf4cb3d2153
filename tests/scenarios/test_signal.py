"""The signal games against figures from dense recursions, and what solving them costs a run."""

import uuid
from pathlib import Path

import pytest

import optgap
from support import ON_SMALL, cli, plugin, rows, scenario


@pytest.mark.parametrize(
    ("name", "optimum", "analytic", "heuristic"),
    [("signal-band", 206.31, 15.4, 48.3), ("signal-limit", 243.65, 6.2, 86.3)],
)
def test_the_reference_figures(name, optimum, analytic, heuristic):
    game = scenario(name).game
    assert abs(game.optimum - optimum) < min(0.03, game.resolution)
    assert game.resolution < analytic / 20
    for rule, regret in {"optimal": 0, "analytic": analytic, "heuristic": heuristic, "idle": optimum}.items():
        row = optgap.evaluate(rule, name, paths=500 if rule == "optimal" else 4000).rows.iloc[0]
        assert row.regret == pytest.approx(regret, abs=0.05 + row.payoff_high - row.payoff_low), rule
        assert not (row.realised_disagrees or row.beats_optimum)


def test_with_no_cost_the_ideal_position_is_optimal():
    """It earns E p² / (4 risk) in each step."""
    game = scenario("signal-band:cost=0,steps=10,persistence=0.5").game
    variances = [(1 - 0.25**step) / 0.75 for step in range(10)]
    assert game.optimum == pytest.approx(sum(variances) / 1.2, abs=game.resolution)
    assert game.resolution < 0.01


def test_a_built_in_solution_is_kept_for_the_next_run(monkeypatch):
    options = {"steps": 2, "cost": 1 + uuid.uuid4().int % 10**9 / 10**9}
    kind = type(scenario("signal-band"))
    first = kind(**options).game
    monkeypatch.setattr("optgap.grid.game.induct", None)
    assert kind(**options).game.optimum == first.optimum
    with pytest.raises(TypeError):
        kind(**options | {"risk": 0.2}).build()


def test_a_users_game_is_solved_once_for_a_run_which_says_so_if_it_is_slow():
    source = """
import time
from optgap_scenarios.signal.game import SignalGame

class Slow(SignalGame):
    def step(self, *arguments):
        time.sleep(0.01 * hasattr(self, "is_solving"))
        return super().step(*arguments)

class Own(optgap.Scenario):
    name = "own"
    def build(self):
        open("builds", "a").write(".")
        game = Slow(10, 0.9, 1, 0.3, 20)
        game.is_solving = True
        solved = optgap.solve(game, -game.box(), game.box(), 9)
        del game.is_solving
        return solved
"""
    done = cli(
        "run", "-s", "own", "-c", "optimal", "-c", "analytic", "-c", "ppo-guided", *ON_SMALL[2:], *plugin(source)
    )
    assert "Solving own" in done.stderr
    assert Path("builds").read_text() == "."
    assert [row["status"] for row in rows().values()] == ["ok", "ok", "n/a"]
