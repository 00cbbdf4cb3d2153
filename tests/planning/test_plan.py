from pathlib import Path

import numpy as np
import pytest

import optgap
from optgap.planning.plan import Plan, Request
from support import SMALL, UNWIND, cli, plugin, rows, run


def test_a_grid_goes_to_the_tune_split_unless_another_is_named():
    plugin(UNWIND, "étude 1/mine.py")
    suite = f"""
Plugins = "mine.py"
paths = "2e1"
budget = 4e6
scenarios = [{{ name = "{SMALL}", label = "marché" }}]
[[controllers]]
name = "UNWIND"
grid = {{ rate = [5, 20.0] }}
[[blocks]]
paths = 1_0
scenarios = ["execution-signal:steps=20"]
controllers = [{{ name = "unwind", label = "lent", options = {{ rate = 1 }} }}]
"""
    Path("étude 1/suite.toml").write_bytes(suite.replace("\n", " \r\n").encode("utf-8-sig"))
    assert "tune" in cli("run", "étude 1/suite.toml", "--out", "résultats 2").stderr
    assert not Path("résultats 2/leaderboard.json").exists()
    cli("run", "étude 1/suite.toml", "--out", "résultats 2", "--split", "Test")
    test, tune = rows("résultats 2"), rows("résultats 2", "leaderboard-tune.json")
    assert {name: row["paths"] for name, row in test.items()} == {
        ("marché", "unwind"): 20,
        ("marché", "unwind:rate=5"): 20,
        ("execution-signal:steps=20", "lent"): 10,
    }
    assert all(tune[name]["regret"] != row["regret"] for name, row in test.items())
    assert list(optgap.load("résultats 2", split="tune").rows.regret) == [row["regret"] for row in tune.values()]


SELLING = "execution-signal:steps=20"


class Counter(optgap.Controller):
    """It sells at the speed of its first observation's inventory, and notes each fit."""

    name = "counter"

    def fit(self, task):
        env = task.env()
        speed = env.reset()[0][2]
        env.step([0.0])
        with Path("fits").open("a") as fits:
            fits.write(f"{task.seed} ")
        task.report(given=task.budget)
        return lambda obs: np.full(len(obs), -speed)


def test_each_budget_gets_a_row_where_the_controller_trains():
    found = optgap.run(scenarios=SELLING, controllers=[Counter, "idle"], budget=[100, 1e6], seeds=1, paths=9)
    assert sorted(found.rows.query("controller == 'counter'").given) == [100, 1e6]
    assert list(found.rows.controller).count("idle") == 1
    assert "counter@1e6" in str(found)
    assert "budgets differ" in optgap.compare(found, ["counter@100", "counter@1e6"]).notes[0]
    assert "latest run's" in optgap.compare(found, ["counter", "idle"]).notes[0]


def test_a_later_block_with_another_budget_is_run():
    Path("s.toml").write_text(
        f'scenarios = "{SELLING}"\ncontrollers = "sysid-lqr"\nseeds = 1\nbudget = 2000\n[[blocks]]\nbudget = 4000'
    )
    assert sorted(optgap.run("s.toml", paths=9).rows.budget) == [2000, 4000]


def test_train_on_fits_once_a_seed_and_varied_options_become_columns():
    scenarios = [f"{SELLING},initial_inventory={held}" for held in (5, 10, 20)]
    table = optgap.run(scenarios=scenarios, controllers=Counter, train_on=SELLING, seeds=2, paths=9).rows
    assert sorted(Path("fits").read_text().split()) == ["0", "1"]
    assert set(table.train_on) == {SELLING}
    assert list(table["scenario.initial_inventory"]) == [5, 10, 20]
    for held, regret in zip((5, 10, 20), table.regret, strict=True):
        expected = optgap.evaluate(lambda obs: np.full(len(obs), -10), f"{SELLING},initial_inventory={held}", paths=9)
        assert regret == pytest.approx(expected.rows.regret[0])


def test_a_row_that_was_trained_elsewhere_answers_to_its_printed_name():
    other = "execution-signal:initial_inventory=5,steps=20"
    for train_on in (None, other):
        optgap.run(scenarios=SELLING, controllers="frozen", train_on=train_on, paths=9)
    names = ["frozen", f"frozen (trained on {other})"]
    assert optgap.compare("optgap-results", names)[["first", "second"]].to_numpy().tolist() == [names]
    with pytest.raises(optgap.InputError, match="unknown scenario of training"):
        optgap.compare("optgap-results", ["frozen", "frozen (trained on regulator)"])


def test_train_on_a_game_with_other_fields_is_refused_before_any_work():
    with pytest.raises(optgap.InputError, match="their fields differ"):
        run([SELLING, "portfolio"], [Counter], train_on=SELLING)
    assert not Path("fits").exists()


def test_against_takes_a_boards_protocol_and_retrains_nothing():
    optgap.run(scenarios=[SELLING, SMALL], controllers=[Counter, "idle"], seeds=2, budget=700, paths=30, out="theirs")
    Path("fits").unlink()
    cli("run", "--against", "theirs", "-s", SELLING, "-c", "jitter", *plugin(UNWIND))
    board = rows()
    assert not Path("fits").exists()
    assert [board["jitter"][name] for name in ("seeds", "budget", "paths")] == [2, 700, 30]
    assert [board[name]["rank"] for name in ("counter", "jitter", "idle")] == [1, 2, 3]


def test_against_displaces_no_row_of_the_folders_own():
    for out, spec in (("theirs", "frozen"), ("mine", "idle")):
        run([SELLING], [{"name": spec, "label": "row"}], out=out)
    optgap.run(against="theirs", controllers="heuristic", out="mine")
    assert sorted(optgap.load("mine").rows.controller_spec) == ["heuristic", "idle"]


def test_a_filter_fitted_on_a_coarser_grid_keeps_its_own_pace():
    coarse, fine = (f"broker-partial-xi100:max_speed=inf,steps={steps}" for steps in (100, 500))
    found = optgap.run(scenarios=[coarse, fine], controllers="certainty-equivalent", train_on=coarse, paths=200)
    on_coarse, on_fine = found.rows.regret
    assert on_fine < 3 * on_coarse
    assert "holds each action" in str(found)


@pytest.mark.parametrize("suite", ["quick", "paper", "full"])
def test_a_built_in_suite_runs_a_plugins_controller_on_each_of_its_games(suite):
    plugin(UNWIND)
    planned = [each.row for each in Plan(Request(suite, plugins=["mine.py"])).rows]
    own = [row for row in planned if row.controller == "unwind"]
    assert {row.scenario for row in own} == {row.scenario for row in planned}
    assert not any(row.train_on for row in own)
