"""What holds for every game, and the reference values of those other than the broker."""

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

import optgap
from optgap.simulation.noise import path_noise
from optgap.simulation.policies import on_state
from optgap.statistics.intervals import PathValues, disagree
from support import PRESETS, coarse, exact, plain, plain_figures, scenario

# test_risk.py and test_american_put.py have the others.
RISK_NEUTRAL = [name for name in PRESETS if name not in (*exact.RECURSIONS, "american-put")]


@pytest.mark.parametrize(
    "spec",
    [
        *map(coarse, RISK_NEUTRAL),
        "broker-full-xi100:steps=60,resilience=2,running_penalty=0.01,max_speed=20,horizon=0.5",
        "execution-transient:steps=60,cost_shift=2",
        "portfolio:steps=20,assets=20,max_trade=0.005",
        "market-making:steps=300,max_inventory=2,max_depth=0.62,terminal_penalty=0.1",
    ],
)
def test_scores_equal_those_of_a_plain_loop_with_explicit_cash(spec):
    o, (loop, rule, policy) = scenario(spec), plain.case(spec)
    expected = loop(o, o.game, rule, path_noise("tune", 0, 300, o.game.noises, o.steps + 1))
    scored = plain_figures(o.game, policy, "tune", 300)
    for name, figures in expected.items():
        assert scored[name] == pytest.approx(figures, rel=1e-8, abs=1e-8), name


@pytest.mark.parametrize(
    "spec", [*map(coarse, RISK_NEUTRAL), "broker-impact-uncertain:steps=50,resilience=5,impact=0.01"]
)
def test_the_low_variance_payoff_agrees_with_the_realised_one(spec):
    game = scenario(spec).game
    for policy in (on_state(game.analytic), plain.case(spec)[2]):
        figures = plain_figures(game, policy, "tune", 20_000, oracle=True)
        payoff = (game.optimum or 0) - figures["loss"]
        realised, *payoffs = (
            PathValues(each[None], np.full(20_000, 1 / 20_000), 20_000)
            for each in (figures["realised"], payoff, payoff + 0.2 * (figures["realised"] - payoff).std())
        )
        assert [disagree(realised, each) for each in payoffs] == [False, True]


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
    assert game.solution.continuous_values[0, 20] == pytest.approx(68.25132946, abs=1e-8)
    depths = game.analytic(0, np.array([[100.0, 0], [100, 3]]))
    assert depths.ravel() == pytest.approx([0.67219321, 0.67219321, 0.70537876, 0.63902490], abs=1e-8)
    assert plain_figures(game, on_state(game.optimal), "tune", 20, oracle=True)["loss"].max() < 1e-10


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


def test_the_regulator_is_scipys_stationary_one_far_from_its_end():
    drift = 1.01 * np.eye(3) + 0.01 * (np.eye(3, k=1) + np.eye(3, k=-1))
    cost = solve_discrete_are(drift, np.eye(3), 0.001 * np.eye(3), np.eye(3))
    gain = scenario("regulator:steps=3000").game.solution.gain[0]
    assert gain == pytest.approx(-np.linalg.solve(np.eye(3) + cost, cost @ drift), abs=1e-9)


@pytest.mark.parametrize("name", PRESETS)
def test_the_rule_of_thumb_lies_between_idling_and_the_published_policy(name):
    spec = f"{name}:steps=250" if name.startswith("broker") else name
    rows = [optgap.evaluate(rule, spec, paths=200).rows for rule in ("idle", "heuristic", "analytic")]
    idle, heuristic, analytic = (each.payoff[0] for each in rows)
    assert idle < heuristic < analytic


def test_only_games_whose_limit_binds_are_stressed():
    def is_stressed(spec):
        return scenario(spec).game.stress() is not None

    assert all(
        map(is_stressed, ["broker-full-xi100", "broker-cost-nonlinear:steps=50", "broker-impact-uncertain:steps=50"])
    )
    assert not any(map(is_stressed, ["broker-full-xi100:max_speed=inf,steps=50", "portfolio", "market-making"]))


FIVE_DAYS = (
    "execution-almgren-chriss:horizon=5,steps=5,initial_inventory=1e6,execution_cost=2.5e-6,impact=2.5e-7,"
    "running_penalty=9e-7,max_speed=inf"
)


def test_on_a_coarse_grid_the_closed_form_sells_no_more_than_it_holds_and_an_absent_signal_is_no_obstacle():
    days = optgap.trajectories("analytic", FIVE_DAYS, paths=1)
    assert -days.action.sum() == pytest.approx(1e6)
    assert scenario(FIVE_DAYS).game.optimum == scenario(FIVE_DAYS + ",signal_decay=0").game.optimum


@pytest.mark.parametrize("spec", ["execution-almgren-chriss:steps=500", "broker-full-xi0:steps=50", FIVE_DAYS])
def test_a_hard_terminal_penalty_gives_the_limit_or_is_refused_for_its_rounding(spec):
    limit = scenario(f"{spec},terminal_penalty=1e4").game.optimum
    with pytest.raises(optgap.InputError, match="rounding"):
        for power in range(5, 20):
            assert scenario(f"{spec},terminal_penalty=1e{power}").game.optimum == pytest.approx(limit, rel=1e-4)


def test_a_published_quote_that_is_cut_counts_as_clipped():
    shares = [
        optgap.evaluate("analytic", f"market-making:steps=300,max_depth={depth}", paths=9).rows.clipped_share.item()
        for depth in (0.5, 5)
    ]
    assert shares == pytest.approx([1, 0])


def test_a_quote_that_cannot_be_filled_is_no_error():
    def error(dead):
        def policy(obs):
            return np.column_stack([np.where(side * obs["inventory"] >= 2, dead, 0.7) for side in (1, -1)])

        return optgap.evaluate(policy, "market-making:steps=300,max_inventory=2", paths=20).rows.action_rmse.item()

    assert error(0.7) == error(5.0) > 0
