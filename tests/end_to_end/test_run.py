"""A run from end to end, through each way in."""

import csv
import json
from pathlib import Path

import pytest

import optgap
from support import PYTEST, SMALL, UNWIND, cli, command, plugin, rows


def test_the_board_has_its_figures_order_and_ranks():
    scenario = "broker-cost-half:max_speed=inf,steps=50"
    controllers = ["idle", "unwind", "unwind:rate=20.001", "jitter", "frozen", "certainty-equivalent", "optimal"]
    flags = [word for controller in controllers for word in ("-c", controller)]
    printed = cli(
        "run", "-s", "Broker-Cost-Half: steps=50, max_speed=inf", *flags, *plugin(UNWIND), "--seeds", 3
    ).stdout
    board = rows()
    assert {row["scenario"] for row in board.values()} == {scenario}
    assert [row["payoff"] for row in board.values()] == sorted((row["payoff"] for row in board.values()), reverse=True)
    assert board["optimal"]["regret"] == pytest.approx(0, abs=1e-20)
    assert (board["optimal"]["rank"], board["frozen"]["rank"], board["certainty-equivalent"]["rank"]) == (None, 1, 1)
    assert (board["optimal"]["gap_closed"], board["frozen"]["gap_closed"]) == pytest.approx((1, 0), abs=1e-9)
    assert board["idle"]["rank"] > board["jitter"]["rank"] > board["unwind"]["rank"]
    assert board["idle"]["relative_regret"] == pytest.approx(1)
    assert (board["jitter"]["seeds"], board["unwind"]["seeds"], board["idle"]["paths"]) == (3, 1, 2000)
    for row in board.values():
        assert row["payoff"] == pytest.approx(row["optimum"] - row["regret"])
        assert row["regret_low"] <= row["regret"] <= row["regret_high"]
        assert not row["realised_disagrees"]
    with Path("optgap-results/leaderboard.csv").open() as stream:
        assert {r["controller"]: float(r["regret"]) for r in csv.DictReader(stream)} == {
            name: row["regret"] for name, row in board.items()
        }
    for text in (printed, Path("optgap-results/leaderboard.md").read_text()):
        assert f"{board['unwind']['regret']:.3g}" in text
    loaded = optgap.load()
    by_seed = loaded.per_path.query("controller == 'jitter'").groupby("seed").action_error.mean() ** 0.5
    assert by_seed.mean() == pytest.approx(board["jitter"]["action_rmse"])
    assert list(by_seed) == pytest.approx(list(loaded.per_seed.query("controller == 'jitter'").action_rmse))


def test_all_ways_in_give_one_board_whatever_else_runs():
    late_torch = """
class Late(Unwind):
    name = "late"
    seeded = True
    calls = []

    def fit(self, task):
        import torch
        self.calls.append(task)
        rate = 10 * len(self.calls) + torch.rand(1).item()
        return lambda obs: -rate * torch.as_tensor(obs["inventory"]) + torch.rand(len(obs))
"""
    flags = plugin(UNWIND + late_torch)
    Path("suite.toml").write_text(f'scenarios = ["{SMALL}"]\ncontrollers = ["jitter", "late"]\nseeds = 2\npaths = 4200')
    Path("test_other.py").write_text("raise SystemExit('ordinary tests must not be collected')")
    cli("run", "suite.toml", *flags, "-j", 1, "--out", "one")
    printed = command(*PYTEST, "--optgap", "suite.toml", "--optgap-plugin", "mine.py", "-n", 2).stdout
    optgap.run("suite.toml", controllers=["idle", "jitter"], plugins=["mine.py"], out="python", jobs=2)
    assert "4 passed" in printed
    assert "optgap leaderboard" in printed
    assert rows("one") == rows()
    assert (rows("python")["jitter"] | {"rank": 0}).items() <= (rows()["jitter"] | {"rank": 0}).items()


def test_one_path_gives_strict_json_without_intervals():
    cli("run", "-s", SMALL, "-s", "broker-cost-nonlinear:steps=50", "--paths", 1)
    row = rows()[SMALL, "idle"]
    assert row["regret"] > 0
    assert row["regret_high"] is row["realised_low"] is None
    assert rows()["broker-cost-nonlinear:steps=50", "idle"]["regret"] is None
    assert json.loads(Path("optgap-results/leaderboard.json").read_text())["format"] == 3
    cli("report", "optgap-results")
