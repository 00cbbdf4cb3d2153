"""The studies at a tiny protocol, against figures that are reached another way."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import optgap
from support import ROOT, SMALL, command

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("studies")]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return tmp_path_factory.mktemp("studies")


def tables(script, shared):
    """Each table that the study wrote, as a list of its lines by column."""
    command(sys.executable, ROOT / f"studies/{script}.py", "--fast", "--results", shared, "--out", "out")
    found = []
    for part in Path("out", script.replace("_", "-") + ".md").read_text().split("## ")[1:]:
        header, _, *lines = (
            [cell.strip() for cell in line.split("|")[1:-1]] for line in part.splitlines() if "|" in line
        )
        found.append([dict(zip(header, line, strict=True)) for line in lines])
    return found


def figure(table, column, **where):
    (line,) = [line for line in table if where.items() <= line.items()]
    return float(line[column].split()[0])


def plain_paths(shared, controller, scenario=SMALL):
    return optgap.load(shared).per_path.query("controller == @controller and scenario == @scenario")


def test_the_simulator(shared):
    grids, simulated = tables("a_simulator", shared)
    sampled = optgap.evaluate("optimal", "broker-full-xi0:steps=50", paths=4000).rows.action_rmse[0]
    assert figure(grids, "action RMSE", steps="50") == pytest.approx(sampled, rel=0.05)
    assert figure(simulated, "identity_error", scenario=SMALL) < 1e-10


@pytest.mark.parametrize(
    ("script", "scenario"), [("b_full_information", SMALL), ("d_partial_information", "broker-partial-xi0:steps=50")]
)
def test_ppo_gets_the_papers_plain_mean_and_interval(script, scenario, shared):
    (table,) = tables(script, shared)
    by_seed = plain_paths(shared, "ppo-lstm", scenario).groupby("seed").regret.mean()
    (line,) = [line for line in table if (line["scenario"], line["controller"]) == (scenario, "ppo-lstm")]
    mean, half_width = map(float, line["regret"].split(" ± "))
    assert mean == pytest.approx(by_seed.mean(), rel=0.01)
    assert mean + half_width == pytest.approx(stats.ttest_1samp(by_seed, 0).confidence_interval().high, rel=0.05)
    assert Path("out", script.replace("_", "-") + ".pdf").read_bytes().startswith(b"%PDF")


def test_the_diagnosis(shared):
    _, _, changes, *_, critic = tables("c_diagnosis", shared)
    gain = plain_paths(shared, "ppo-shaped").payoff.mean() - plain_paths(shared, "ppo-ffnn").payoff.mean()
    assert figure(changes, "payoff", controller="ppo-shaped") == pytest.approx(gain, rel=0.01)
    assert abs(figure(critic, "across_states")) <= 1


def test_cost_shifts(shared):
    replay, residual, _ = tables("e_cost_shifts", shared)
    half = "broker-cost-half:steps=50"
    frozen, analytic = (
        optgap.evaluate(rule, half, paths=100).per_path.regret.mean() for rule in ("frozen", "analytic")
    )
    assert figure(residual, "gap to analytic", scenario=half, controller="ppo-residual") == pytest.approx(
        frozen - analytic, rel=1e-3
    )
    assert figure(replay, "speed RMSE") < 1e-10


def test_beyond_the_paper(shared):
    full, *_, gains = tables("f_beyond", shared)
    assert figure(full, "heuristic") == pytest.approx(
        optgap.evaluate("heuristic", SMALL, paths=250).rows.regret[0], rel=0.01
    )
    assert [float(line["low"]) <= float(line["difference"]) <= float(line["high"]) for line in gains] == [True] * 4


def test_the_explanation(shared):
    shares, gains = tables("g_explanation", shared)
    assert sum(float(line["sac"]) for line in shares) == pytest.approx(1, abs=1e-3)
    assert figure(gains, "heuristic", state="uninformed_flow") == pytest.approx(1, abs=0.05)


def test_the_intervals(shared):
    seeds, paths = tables("intervals", shared)
    assert np.mean([float(line["coverage"]) for line in seeds if "log-normal" in line["a seed's factor"]]) > 0.9
    good = {"game": "broker-cost-half:steps=50", "policy": "good"}
    assert figure(paths, "coverage", **good) > figure(paths, "plain paths alone", **good)


def test_tuning_returns_a_setting_that_it_tried():
    *trials, last = map(
        json.loads, command(sys.executable, ROOT / "studies/tuning.py", "sac", "--fast").stdout.splitlines()
    )
    totals = {}
    for trial in trials:
        key = json.dumps(trial["options"])
        totals[key] = totals.get(key, 0) + trial["loss"]
    assert last["best"] == json.loads(min(totals, key=totals.get))
    assert min(trial["seed"] for trial in trials) == 1000


def test_risk():
    printed = command(sys.executable, ROOT / "studies/risk.py", "--fast").stdout
    lines = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in printed.splitlines()]
    regrets = {(game, rule): float(regret) for game, rule, regret, *others in lines if others}
    assert len(regrets) == 12
    assert regrets["avellaneda-stoikov", "heuristic"] == pytest.approx(13.09, abs=0.01)
    assert regrets["option-hedging", "idle"] == pytest.approx(7.115, abs=0.002)


def test_the_contest_holds_each_learners_best_checkpoint_to_its_last(shared):
    exact, _, drift, *_ = tables("h_fair_contest", shared)
    rule = optgap.evaluate("heuristic", "execution-signal:steps=50", paths=250).rows.regret[0]
    assert figure(exact, "heuristic") == pytest.approx(rule, rel=0.01)
    assert [float(line["best"]) <= float(line["last"]) for line in drift] == [True] * 4
