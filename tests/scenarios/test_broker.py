"""The broker game against reference values from a separate computation, and against simulation."""

import numpy as np
import pytest
from scipy.special import ndtr

import optgap
from optgap.simulation.noise import path_noise
from optgap.simulation.policies import on_state
from optgap_controllers.baselines import CertaintyEquivalent
from optgap_scenarios.broker.presets import Broker
from support import plain, plain_figures, scenario

RESILIENT = "broker-full-xi100:resilience=2,impact=0.002,running_penalty=0.01,trader_running_penalty=0.005"


def expected_payoff(game, gain):
    """Exactly, by carrying the state's second moment forward, which the solver's backward pass never does."""
    second, total = np.outer(game.first_state, game.first_state), 0.0
    for k in range(game.steps):
        expand = np.vstack([np.eye(len(second)), gain[k]])
        joint = expand @ second @ expand.T
        total += (game.reward[k] * joint).sum()
        second = game.dynamics[k] @ joint @ game.dynamics[k].T + game.noise[k] @ game.noise[k].T
    return total


@pytest.mark.parametrize(
    ("spec", "k", "broker", "trader"),
    [
        ("broker-full-xi100", 0, [-1.01636569, -1.22370837, 0, 69.27231381, 0.09366450], [-0.25001117, -1.26608683, 0, 82.60127623, 0.01706800]),
        ("broker-full-xi100", 2500, [-2.00439141, -2.20878936, 0, 54.28541326, 0.15762983], [-0.24996073, -2.25416840, 0, 64.78445132, 0.01699478]),
        ("broker-full-xi100", 4999, [-713.98382042, -119.06178977, 0, 0.08329517, 0.14266005], [-0.06544852, -833.34424424, 0, 0.09162617, 0.00001307]),
        (RESILIENT, 0, [-2.96879214, -1.68807018, -231.69729322, 66.11763332, 0.20770295], [-0.31915576, -2.55299333, -234.83935126, 70.25066544, 0.02139788]),
    ],
)  # fmt: skip
def test_nash_gains(spec, k, broker, trader):
    game = scenario(spec).game
    assert game.analytic_gain[k, 0, :5] == pytest.approx(broker, abs=2e-8)
    assert game.trader_gain[k] == pytest.approx(trader, abs=2e-8)


@pytest.mark.parametrize(
    ("spec", "payoffs"),
    [
        ("broker-full-xi0", {"optimum": -0.04972959, "analytic": -0.04972961, "idle": -0.30360728, "hedge": -0.05977729}),
        ("broker-full-xi100", {"optimum": 0.12168500, "analytic": 0.12168494, "idle": -40.09490770, "hedge": -0.13414484}),
        ("broker-cost-half", {"optimum": 0.44133373, "analytic": 0.44133368, "frozen": 0.31551281}),
        ("broker-cost-up", {"optimum": -0.02994930, "analytic": -0.02994938, "frozen": -0.07214293}),
        (RESILIENT, {"optimum": 0.09930446, "analytic": 0.09922253}),
        ("broker-full-xi0:steps=250", {"optimum": -0.05056408}),
        ("broker-full-xi100:steps=250", {"optimum": 0.12842703}),
        ("broker-full-xi0:steps=50", {"optimum": -0.05418892}),
        ("broker-full-xi100:steps=50", {"optimum": 0.16241858}),
    ],
)  # fmt: skip
def test_expected_payoffs(spec, payoffs):
    game = scenario(spec).game
    hedge = np.pad(game.trader_gain + np.eye(5)[4], [(0, 0), (0, 1)])[:, None]
    gains = {"optimum": game.solution.gain, "analytic": game.analytic_gain, "frozen": game.model.analytic_gain}
    gains |= {"idle": 0 * hedge, "hedge": hedge}
    assert game.optimum == pytest.approx(payoffs["optimum"], abs=1e-8)
    assert {name: expected_payoff(game, gains[name]) for name in payoffs} == pytest.approx(payoffs, abs=1e-8)


def test_the_three_figures_that_confirm_the_derivation():
    game, second, squares, tails = scenario("broker-full-xi0").game, np.zeros((6, 6)), 0.0, 0.0
    for k in range(game.steps):
        analytic, miss = game.analytic_gain[k, 0], (game.analytic_gain - game.solution.gain)[k, 0]
        squares += miss @ second @ miss
        tails += 2 * ndtr(-100 / np.sqrt(analytic @ second @ analytic + 1e-300))
        closed = game.dynamics[k] @ np.vstack([np.eye(6), analytic])
        second = closed @ second @ closed.T + game.noise[k] @ game.noise[k].T
    assert np.sqrt(squares / 5000) == pytest.approx(0.003351, abs=1e-6)
    assert 0.0012 * squares / 5000 == pytest.approx(1.347e-8, rel=1e-3)
    assert tails == pytest.approx(1.082e-5, rel=1e-3)


def test_the_one_step_identity_holds_to_rounding():
    o, random = scenario(RESILIENT + ",steps=100,cost_shift=0.7"), np.random.default_rng(0)
    state, cash = o.game.start(np.zeros((50, 3))), 0.0

    def wealth():
        return cash + state[:, 0] * state[:, 5] - o.terminal_penalty * state[:, 0] ** 2

    for k in range(o.steps):
        speed, noise, before = 30 * random.standard_normal(50), random.standard_normal((50, 3)), wealth()
        informed, flow, price = state[:, :5] @ o.game.trader_gain[k], state[:, 4], state[:, 5]
        sales = informed * (price + o.informed_fee * informed) + flow * (price + o.uninformed_fee * flow)
        cash += (sales - speed * (price + 0.7 * o.execution_cost * speed) - o.running_penalty * state[:, 0] ** 2) * o.dt
        state, reward, realised = o.game.step(k, state, speed[:, None], noise)
        assert wealth() - before == pytest.approx(reward + state[:, 0] * o.dt**0.5 * noise[:, 2], abs=1e-10)
        assert wealth() - before == pytest.approx(realised, abs=1e-10)


@pytest.mark.parametrize(
    ("spec", "floor"),
    [("broker-partial-xi0", 0.00064320), ("broker-partial-xi100", 0.00064320), ("broker-aggregate-xi100", 0.07216113)],
)
def test_floors_and_that_the_filter_reaches_them(spec, floor):
    task = optgap.make_task(spec + ":max_speed=inf", access="nominal")
    assert task.model.floor == pytest.approx(floor, abs=1e-8)
    regret = plain_figures(task.model, CertaintyEquivalent().fit(task), "tune", 1000)["loss"]
    assert regret.mean() == pytest.approx(floor, abs=4 * regret.std() / 1000**0.5 + 1e-7)


def test_a_price_without_noise_gives_the_signal_away():
    """Then even a broker who can't tell her clients apart lacks only the last step's news."""
    task = optgap.make_task("broker-aggregate-xi100:price_vol=0,max_speed=inf", access="nominal")
    regret = plain_figures(task.model, CertaintyEquivalent().fit(task), "tune", 300)["loss"]
    assert regret.mean() == pytest.approx(task.model.floor, rel=0.02)
    gain, curvature = task.model.solution.gain[1:, 0], task.model.solution.curvature[1:, 0, 0]
    assert task.model.floor == pytest.approx(curvature @ (gain[:, 3] ** 2 + (100 * gain[:, 4]) ** 2) / 5000)


def test_the_partial_filter_equals_direct_reconstruction():
    o = scenario("broker-partial-xi100:steps=100")
    game, draws = o.game, path_noise("tune", 0, 20, 3, 101)
    state = estimate = game.start(next(draws))
    action = np.full((20, 1), 3.0)
    for k, noise in enumerate(draws):
        before, state = state, game.step(k, state, action, noise)[0]
        if k < 99:
            estimate = game.infer(k + 1, estimate, action, game.observe(k + 1, state))
            assert estimate[:, 1] == pytest.approx(state[:, 1], abs=1e-9)
            assert estimate[:, 3] == pytest.approx(before[:, 3] * (1 - o.signal_decay * o.dt), abs=1e-8)


@pytest.mark.parametrize(
    ("info", "fields"),
    [
        ("full", "price inventory impact uninformed_flow trader_inventory signal"),
        ("partial", "price inventory impact uninformed_flow last_informed_flow"),
        ("aggregate", "price inventory impact last_client_flow"),
    ],
)
def test_information_changes_the_fields_and_not_the_paths(info, fields):
    game, full = Broker(steps=50, info=info).game, Broker(steps=50).game
    assert game.fields == fields.split()
    ours, theirs = (plain_figures(g, on_state(g.analytic), "test", 9, oracle=True)["realised"] for g in (game, full))
    assert ours == pytest.approx(theirs, abs=1e-12)


def test_the_first_order_reward_drops_the_terms_in_dt_squared():
    o, random = scenario(RESILIENT + ",steps=50"), np.random.default_rng(1)
    state, speed = random.standard_normal((9, 6)), 10 * random.standard_normal(9)
    held, _, impact, signal, flow, _ = state.T
    informed = state[:, :5] @ o.game.trader_gain[7]
    rate = -o.execution_cost * speed**2 + 0.001 * (informed**2 + flow**2) - o.running_penalty * held**2
    rate += held * (signal + o.impact * speed - o.resilience * impact) - 2 * held * (speed - informed - flow)
    assert o.game.rewards["first-order"](7, state, speed[:, None]) == pytest.approx(rate * o.dt)


def test_lq_loss_is_the_cost_of_the_distance_to_the_analytic_action():
    o = scenario("broker-cost-half:steps=50")
    expected = plain.broker(o, o.game, plain.case("broker")[1], path_noise("test", 0, 5, 3, 51))["action_error"]
    assert plain_figures(o.game, plain.case("broker")[2], "test", 5)["lq_loss"] == pytest.approx(0.0006 * expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 10}, "at least 15 steps"),
        ({"terminal_penalty": 0, "impact": 0.003}, "no equilibrium exists"),
        ({"impact": 2.01}, "unbounded|no equilibrium"),
        ({"execution_cost": 1e-6, "steps": 1000}, "payoff is unbounded"),
        ({"cost_shift": 1e-3, "steps": 1000}, "payoff is unbounded"),
        ({"cost_exponent": 1.5, "max_speed": "inf", "steps": 50}, "finite max_speed"),
    ],
)
def test_ill_posed_games_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Broker(**options).build()
