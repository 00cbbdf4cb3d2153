from pathlib import Path

import numpy as np
import pytest

import optgap
from support import SMALL, UNWIND, cli, plugin, refusal, rows

FREE = SMALL + ",max_speed=inf"


def run(out, *controllers, status=0, scenario=FREE, paths=200, seeds=3):
    entries = ", ".join(f'{{ name = "{spec}", label = "{label}" }}' for label, spec in map(str.split, controllers))
    Path("suite.toml").write_text(f'scenarios = "{scenario}"\ncontrollers = [{entries}]')
    cli("run", "suite.toml", *plugin(UNWIND), "--paths", paths, "--seeds", seeds, "--out", out, status=status)


def test_two_controllers_get_a_verdict_and_advice():
    run("out", "fast unwind", "slow unwind:rate=5", "twin unwind:rate=20", "a jitter", "b jitter:rate=10.02")

    def compared(first, second):
        return cli("compare", "out", "-c", first, "-c", second).stdout

    gain = rows("out")["slow"]["payoff"] - rows("out")["fast"]["payoff"]
    assert f"slow minus fast: {gain:.3g} [" in compared("slow", "fast")
    assert "fast is better" in compared("unwind:rate=5.0", "FAST")
    assert "0 [0, 0]\n    identical" in compared("fast", "twin")
    assert "undecided; more seeds would help" in compared("a", "b")
    assert cli("compare", "out", "-s", FREE).stdout.count(" minus ") == 4
    assert "unknown scenario" in refusal("compare", "out", "-s", "portfolio")
    assert "nearest is 'slow'" in refusal("compare", "out", "-c", "fast", "-c", "slwo")
    run("few", "fast unwind", "slow unwind:rate=19", "a jitter", paths=2, seeds=1)
    assert "more paths would help" in cli("compare", "few", "-c", "fast", "-c", "slow").stdout
    assert "this seed only" in cli("compare", "few", "-c", "fast", "-c", "a").stdout


def test_the_gate():
    def gate(folder, margin, status):
        return cli("compare", folder, "--baseline", "base", "--margin", margin, status=status).stdout

    run("base", "mine unwind", "noisy jitter")
    gate("base", 0, 0)
    run("worse", "mine unwind:rate=10", "noisy jitter")
    assert "worsened by at least" in gate("worse", 0.01, 1)
    gate("worse", 5, 0)
    run("better", "mine unwind:rate=30", "noisy jitter", "new idle")
    assert "this board is better" in gate("better", 0, 0)
    run("lacking", "mine unwind")
    assert "missing" in gate("lacking", 5, 1)
    run("failing", "mine unwind:rate=inf", "noisy jitter", status=1)
    assert "failed" in gate("failing", 5, 1)


@pytest.mark.parametrize(
    ("spec", "paths", "edit", "message"),
    [
        ("toy:cost=2", 50, "", "cost is 2 in one and 1 in the other"),
        ("toy", 60, "", "paths is 60 in one and 50 in the other"),
        ("toy", 50, "DRAG = 0.5", "other payoffs for the same actions"),
        ("toy", 50, "# a comment", None),
    ],
)
def test_boards_compare_only_where_game_and_paths_are_the_same(spec, paths, edit, message):
    source = """
DRAG = 0.9
class Toy(optgap.Scenario):
    name = "toy"
    cost: float = 1.0
    def build(self):
        reward = np.diag([-1, -self.cost])
        return optgap.LinearQuadraticGame(states=["x"], steps=9, dynamics=[[DRAG, 1]], noise=[[1]], reward=reward)
"""
    for out, name, count, tail in (("old", "toy", 50, ""), ("new", spec, paths, edit)):
        Path("suite.toml").write_text(f'scenarios = {{ name = "{name}", label = "game" }}\ncontrollers = "idle"')
        cli("run", "suite.toml", *plugin(source + tail), "--paths", count, "--out", out)
    if message:
        assert message in refusal("compare", "new", "--baseline", "old")
    else:
        assert "identical" in cli("compare", "new", "--baseline", "old", "--margin", 0).stdout


@pytest.mark.parametrize("spec", [SMALL, "broker-cost-half:steps=50", "execution-signal:steps=50"])
def test_the_gate_passes_rounding_and_fails_twice_its_margin(spec):
    def board(kind=np.float64, offset=0.0):
        rates = [8, 12, 16, 20, 24]
        policies = [lambda obs, rate=rate: (offset - rate * obs["inventory"]).astype(kind) for rate in rates]
        return optgap.evaluate(policies, spec, paths=250, name="mine")

    before, worse = board(), board(offset=-3)
    loss = worse.rows.regret[0] - before.rows.regret[0]
    assert optgap.compare(board(np.float32), baseline=before, margin=0.001).passed.item()
    assert not optgap.compare(worse, baseline=before, margin=abs(loss) / 2).passed.item()


def test_the_gate_says_how_many_seeds_would_decide():
    def board(rates):
        return optgap.evaluate([lambda obs, rate=rate: -rate * obs["inventory"] for rate in rates], FREE, name="mine")

    gate = optgap.compare(board([21, 19, 20]), baseline=board([19, 20, 21]), margin=0.05).iloc[0]
    assert not gate.passed
    assert "seeds would decide it" in gate.notes


def test_the_gate_pairs_a_single_seed_with_its_earlier_self():
    run("three", "mine jitter")
    run("one", "mine jitter", seeds=1)
    assert optgap.compare("one", baseline="three", margin=0).passed.item()
