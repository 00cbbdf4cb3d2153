"""What holds for every game, and the reference values of those other than the broker."""

import math

import numpy as np
import pytest

import optgap
import plain
from optgap.job import rule_of
from optgap.noise import path_noise
from optgap.registry import Registry
from optgap.rollout import score
from optgap.statistics import disagree
from support import scenario

PRESETS = [name for name, e in Registry().entries["scenario"].items() if e.origin.startswith("optgap_scenarios")]


def coarse(name):
    return f"{name}:steps={300 if name == 'market-making' else 50}"


@pytest.mark.parametrize(
    "spec",
    [
        *map(coarse, PRESETS),
        "broker-full-xi100:steps=60,resilience=2,running_penalty=0.01,max_speed=20,horizon=0.5",
        "execution-transient:steps=60,cost_shift=2",
        "portfolio:steps=20,assets=20,max_trade=0.005",
        "market-making:steps=300,max_inventory=2,max_depth=0.62,terminal_penalty=0.1",
    ],
)
def test_scores_equal_those_of_a_plain_loop_with_explicit_cash(spec):
    o, (loop, rule, policy) = scenario(spec), plain.case(spec)
    expected = loop(o, o.game, rule, path_noise("tune", 0, 300, o.game.noises, o.steps + 1))
    scored = score(o.game, policy, "tune", 300).per_path
    for name, figures in expected.items():
        assert scored[name] == pytest.approx(figures, rel=1e-8, abs=1e-8), name


@pytest.mark.parametrize("spec", [*map(coarse, PRESETS), "broker-impact-uncertain:steps=50,resilience=5,impact=0.01"])
def test_the_low_variance_payoff_agrees_with_the_realised_one(spec):
    game = scenario(spec).game
    for policy in (rule_of(game), plain.case(spec)[2]):
        figures = score(game, policy, "tune", 20_000, oracle=True).per_path
        payoff = (game.optimum or 0) - figures["loss"]
        assert not disagree(figures["realised"][None], payoff[None])
        assert disagree(figures["realised"][None], payoff[None] + 0.2 * figures["realised"].std())


@pytest.mark.parametrize(
    ("spec", "optimum", "gain"),
    [
        ("execution-almgren-chriss", -2.53983109, [-2.28097158, 0, 6.79220791]),
        ("execution-signal", -2.43643294, [-2.28097158, 0, 6.79220791]),
        ("execution-transient", -3.19149147, [-2.39455245, -35.28380261, 5.75262539]),
        ("execution-hidden-signal", -2.43643294, [-2.28097158, 0, 6.79220791]),
    ],
)
def test_execution(spec, optimum, gain):
    game = scenario(spec).game
    assert game.optimum == pytest.approx(optimum, abs=1e-8)
    assert game.solution.gain[0, 0, :3] == pytest.approx(gain, abs=1e-8)
    assert game.hidden == (game.floor > 0) == ("hidden" in spec)


def test_execution_tends_to_the_closed_form():
    game = scenario("execution-almgren-chriss:steps=50000").game
    assert game.analytic_gain[0, 0, 0] == pytest.approx(-2.28545198, abs=1e-8)
    assert game.optimum == pytest.approx(-2.53549572, abs=1e-8)


def test_portfolio():
    game = scenario("portfolio").game
    assert game.optimum == pytest.approx(1.75246045, abs=1e-8)
    assert scenario("portfolio:assets=20").game.optimum == pytest.approx(13.73531957, abs=1e-8)
    assert game.analytic_gain[0] == pytest.approx(game.solution.gain[0], abs=1e-9)


def test_market_making():
    game = scenario("market-making").game
    assert game.optimum == pytest.approx(68.25143797, abs=1e-8)
    assert game.continuous_values[0, 20] == pytest.approx(68.25132946, abs=1e-8)
    depths = game.analytic(0, np.array([[100.0, 0], [100, 3]]))
    assert depths.ravel() == pytest.approx([0.67219321, 0.67219321, 0.70537876, 0.63902490], abs=1e-8)
    assert score(game, rule_of(game, "optimal"), "tune", 20, oracle=True).per_path["loss"].max() < 1e-10


def test_unsolved_brokers_claim_no_optimum_and_draw_their_impact():
    game = scenario("broker-impact-uncertain:steps=50").game
    assert game.optimum is None is scenario("broker-cost-nonlinear:steps=50").game.optimum
    impact = 0.005 + game.start(next(path_noise("tune", 0, 20_000, 3, 1)))[:, -1]
    assert (impact.mean(), np.log(impact).std()) == pytest.approx((0.005, 0.75), rel=0.03)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("execution-transient:steps=5", "at least 10 steps"),
        ("execution-almgren-chriss:terminal_penalty=0,impact=1", "unbounded"),
        ("portfolio:correlation=-0.6", "above -0.5"),
        ("portfolio:assets=50,steps=5000", "lower the steps"),
        ("market-making:steps=100", "at least 280 steps"),
    ],
)
def test_ill_posed_games_are_refused(spec, message):
    with pytest.raises(ValueError, match=message):
        optgap.make_task(spec)


def test_the_rare_loss_follows_the_limit():
    def rare(spec):
        return scenario(spec + ",steps=250").game.rare_loss

    assert rare("broker-full-xi100:max_speed=inf") == rare("broker-full-xi0:max_speed=100") == 0
    assert 0 < rare("broker-cost-up:max_speed=100") < rare("broker-cost-half:max_speed=100") < math.inf
    assert rare("broker-full-xi0:max_speed=40") > 0
