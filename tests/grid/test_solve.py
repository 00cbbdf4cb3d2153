"""The solver's optimum is within its resolution of one that was reached another way."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import optgap
from optgap.grid.table import Grid
from optgap.scoring.fitting import curves_in
from optgap.simulation.ledger import VALIDATE
from optgap.statistics.intervals import PathValues, disagree
from optgap_scenarios.signal.game import SignalGame
from support import as_scenario, plain_figures, scenario, task_and_ledger
from support.small_games import FromZero, LostSales, Shop

DRIFT = {"states": ["x", "drift"], "steps": 10, "dynamics": [[1, 1, 1], [0, 0.9, 0]], "noise": np.diag([0.3, 0.2])}
BAND, LIMIT = (100, 0.9, 4, 0.3, 20), (100, 0.9, 4, 0, 2)


class Signal(SignalGame):
    """A user's game, so that no solution of these tests is kept."""


@pytest.fixture(autouse=True)
def _less_work(monkeypatch):
    monkeypatch.setattr("optgap.grid.method._USUAL_ROWS", 10**7)
    monkeypatch.setattr("optgap.grid.method._ROWS_FOR_PATHS", 10**7)


@cache
def coarse_shop():
    return optgap.solve(Shop(fee=6), 0, 40, nodes=3)


def assert_covers(solved, truth, within=np.inf):
    assert abs(solved.optimum - truth) <= solved.resolution <= within


@given(st.integers(1, 3), st.integers(0, 10**6))
def test_a_table_is_exact_for_a_quadratic_and_goes_on_straight_beyond_its_box(states, seed):
    random = np.random.default_rng(seed)
    grid = Grid(-random.uniform(1, 2, states), random.uniform(1, 2, states), tuple(random.integers(3, 7, states)), ())
    form, slope = random.normal(size=(states, states)), random.normal(size=states)
    inside = random.uniform(grid.low, grid.high, (300, states))
    for curvature, points in ((1, inside), (0, 5 * inside)):
        values = [curvature * ((x @ form) * x).sum(axis=1) + x @ slope for x in (grid.points(), points)]
        assert grid.add_values(grid.table(values[0]), points, np.ones(300)) == pytest.approx(values[1] + 1)


@pytest.mark.parametrize("observed", [None, ["x"]])
def test_riccatis_solution_with_two_noises_whether_or_not_a_state_is_hidden(observed):
    game = optgap.LinearQuadraticGame(**DRIFT, reward=-np.diag([1, 0, 0.5]), observed=observed)
    solved = optgap.solve(game, [-4, -2.5], [4, 2.5])
    assert_covers(solved, game.optimum, within=1e-3)
    steps, states = np.array([7, 0, 7, 3]), np.random.default_rng(0).normal(0, 0.5, (4, 2))
    assert solved.optimal(steps, states) == pytest.approx(game.optimal(steps, states), abs=1e-3)
    assert solved.value(steps, states) == pytest.approx(game.value(steps, states), rel=1e-3)


def test_riccatis_solution_at_the_limits_with_a_ridge_between_the_actions():
    game = optgap.LinearQuadraticGame(
        states=["x", "y", "z"],
        steps=4,
        start=1,
        dynamics=[[1, 0, 1, 1, 0.8], [0.5, 1, 0, 0.7, 1], [0, 0, 0.9, 0, 0]],
        noise=np.diag([0.3, 0.3, 0.15]),
        reward=-np.diag([1, 1, 0, 0.05, 0.05]),
    )
    assert_covers(optgap.solve(game, -3, 3, nodes=5), game.optimum, within=1e-3)


def test_market_makings_exact_optimum_where_fills_jump_with_the_noise():
    game = scenario(
        "market-making:steps=8,arrival_rate=4,max_inventory=2,running_penalty=0.5,terminal_penalty=0.1"
    ).game
    assert_covers(optgap.solve(game, [90, -2], [110, 2], nodes=3, whole=[1]), game.optimum, within=0.05 * game.optimum)


@pytest.mark.parametrize("fee", [0, 6])
@pytest.mark.parametrize("nodes", [3, 4, 5, 9, 41])
def test_a_kink_and_a_fixed_fee_on_grids_from_far_too_coarse_to_fine(fee, nodes):
    assert_covers(optgap.solve(Shop(fee), 0, 40, nodes), Shop(fee).best_payoff(), within=0.05 if nodes > 9 else np.inf)


def test_zipkins_published_cost_a_period():
    short, long = (optgap.solve(LostSales(steps), 0, [24, 12], whole=[0, 1]) for steps in (15, 45))
    assert_covers(long, LostSales(45).best_payoff(), within=0.3)
    assert (short.optimum - long.optimum) / 30 == pytest.approx(4.40, abs=0.015)


@pytest.mark.slow
def test_zipkins_published_cost_with_three_states():
    short, long = (optgap.solve(LostSales(steps, 3), 0, [24, 12, 12], whole=[0, 1, 2]) for steps in (15, 45))
    assert (short.optimum - long.optimum) / 30 == pytest.approx(4.60, abs=0.015)


@pytest.mark.parametrize(("options", "optimum"), [(BAND, 206.31), (LIMIT, 243.65)])
@pytest.mark.parametrize("nodes", [3, 9, 17])
def test_a_coarse_grid_on_the_signal_games(options, optimum, nodes):
    game = Signal(*options)
    assert_covers(optgap.solve(game, -game.box(), game.box(), nodes), optimum)


def test_a_box_that_good_play_leaves_is_refused_or_counted():
    game = Signal(*BAND)
    with pytest.raises(optgap.InputError, match=r"leaves the box.*state 0"):
        optgap.solve(game, [-3, -10], [3, 10], 17)
    assert_covers(optgap.solve(game, [-9, -5.5], [9, 5.5], 25), 206.31)


def test_the_payoff_is_unbiased_however_poor_the_table():
    figures = plain_figures(coarse_shop(), lambda obs: (obs["stock"] < 5) * 20.0, "tune", 30_000)
    estimates = (coarse_shop().optimum - figures["loss"], figures["realised"])
    assert not disagree(*(PathValues(each[None], np.full(30_000, 1 / 30_000), 30_000) for each in estimates))
    assert estimates[0].std() < estimates[1].std()


def test_the_resolution_widens_regret_and_ties_rows_that_are_closer():
    def board(game):
        rules = {str(level): lambda obs, level=level: (obs["stock"] < 5) * (level - obs["stock"]) for level in (12, 26)}
        return optgap.merge([optgap.evaluate(rule, as_scenario(game), name=name) for name, rule in rules.items()])

    coarse, fine = board(coarse_shop()), board(optgap.solve(Shop(fee=6), 0, 40, nodes=41))
    assert (list(coarse.rows["rank"]), list(fine.rows["rank"])) == ([1, 1], [1, 2])
    assert "resolution" in optgap.compare(coarse).advice.item()
    row = coarse.rows.iloc[0]
    assert row.regret_high - row.regret > row.resolution == coarse_shop().resolution
    assert row.payoff_low < fine.rows.payoff[0] < row.payoff_high < row.payoff + row.resolution
    assert "resolution of" in str(coarse)


def test_a_policy_that_beats_the_optimum_by_more_than_the_resolution_is_flagged():
    best = optgap.solve(Shop(), 0, 40, nodes=41)
    flags = []
    for understated in (0.5, 3):
        game = optgap.solve(Shop(), 0, 40, nodes=41)
        game.optimum -= understated * game.resolution
        found = optgap.evaluate(lambda obs: best.optimal(obs.step, obs.state), as_scenario(game), 200, access="oracle")
        flags.append(found.rows.beats_optimum.item())
    assert flags == [False, True]


def test_controllers_get_the_game_without_its_solution():
    task = optgap.make_task(as_scenario(coarse_shop()), access="oracle", budget=100)
    assert (task.model.optimum, task.model.gives("value"), task.model.gives("optimal")) == (None, False, False)
    assert task.true_model.optimum == coarse_shop().optimum


class Wide(FromZero):
    steps, fields, action_low, action_high = 3, ("x",), 0, np.inf

    def __init__(self, **members):
        vars(self).update(members)

    def step(self, step, state, action, noise):
        return 0 * state + 0.5, action.sum(axis=1) + np.log(state[:, 0] + 1)


@pytest.mark.parametrize(
    ("game", "arguments", "message"),
    [
        (Wide(fields="abcd"), (0, 1), "at most 3 states, and this game has 4"),
        (Wide(action_low=[0, 0, 0]), (0, 1), "at most 2 actions"),
        (Wide(noises=4), (0, 1), "at most 3 noises"),
        (Wide(fields="abc"), (0, 1, 1000), "1000 × 1000 × 1000 .* lower nodes"),
        (Wide(steps=100_000), (0, 1, 400), "numbers in its tables"),
        (Wide(), (0, 1e9, None, [0]), "narrow the box"),
        (Wide(), (1, 0), "low is above high"),
        (Wide(), (0, np.inf), "high holds a number that is not finite"),
        (Wide(), ([0, 0], 1), "low has shape"),
        (Wide(), (0, 1, 1), "nodes can't be"),
        (Wide(), (0, 1, [3, 3]), "one for each of the 1 states"),
        (Wide(), (0, 1, None, [1]), "by their index"),
        (Wide(), (0, 1, None, [0]), "takes other values too"),
        (Wide(), (-2, 1), "no finite value at step 2"),
        (Wide(), (0, 1), "beyond 10 action scales"),
        (Wide, (0, 1), "solve takes an optgap.Game, not the class"),
    ],
)
def test_bad_input_is_refused_with_what_to_change(game, arguments, message):
    with pytest.raises(optgap.InputError, match=message):
        optgap.solve(game, *arguments)


def test_validation_takes_a_grids_regret_from_its_first_paths_and_its_payoff_from_all():
    game = scenario("signal-band:steps=50").game
    task, ledger = task_and_ledger(game)

    def policy(obs):
        return game.heuristic(obs.step, np.asarray(obs)[:, 1:])

    payoff = task.validate(policy)
    figures = plain_figures(game, policy, "validation", ledger.total(VALIDATE) // 50)
    assert payoff == pytest.approx(figures["realised"].mean())
    assert curves_in(ledger)["regret"][0, 1] == pytest.approx(figures["loss"][:400].mean())
