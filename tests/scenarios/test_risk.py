"""The games with a risk aversion against dense recursions of their own, and what follows their objective."""

import inspect
from decimal import Decimal

import numpy as np
import pytest
from scipy import optimize

import optgap
from support import as_scenario, cli, exact, plugin, scenario
from support.small_games import Bet, FromZero

SHORT_HEDGE = "option-hedging:steps=5"
SHORT_MERTON = "merton:steps=12"
SHORT_QUOTING = "avellaneda-stoikov:steps=30,intensity=20"
SOLVED_BET = """
import numpy as np

class Own(optgap.Scenario):
    name = "own"
    def build(self):
        game = Bet(1.0)
        game.action_high = 6.0
        return optgap.solve(game, -1, 1, 3)
"""


@pytest.fixture
def less_work(monkeypatch):
    monkeypatch.setattr("optgap.grid.method._USUAL_ROWS", 10**7)
    monkeypatch.setattr("optgap.grid.method._ROWS_FOR_PATHS", 10**6)


def row_of(policy, game, paths=2000):
    return optgap.evaluate(policy, game, paths).rows.iloc[0]


def stake(size):
    return lambda obs: np.full(len(obs), size)


@pytest.mark.parametrize(
    ("name", "optimum", "regrets"),
    [
        ("option-hedging", -0.3051, {"analytic": 0.0290, "heuristic": 0.1291, "idle": 7.115}),
        ("merton", 0.142818, {"analytic": 0.000106, "heuristic": 0.01159, "idle": 0.142818}),
        ("avellaneda-stoikov", 65.248, {"analytic": 2.461, "heuristic": 13.09, "idle": 84.65}),
    ],
)
def test_the_reference_figures(name, optimum, regrets):
    game = scenario(name).game
    assert game.optimum == pytest.approx(optimum, rel=5e-4 if name == "option-hedging" else 1e-5)
    assert (game.resolution or 0) < regrets["analytic"] / 20
    assert not game.model.gives("value")
    for rule, regret in regrets.items():
        row = row_of(rule, name)
        if row.regret_is_bound:
            assert 0.7 * regret < row.regret < regret
        else:
            assert abs(row.regret - regret) < 2 * (row.regret - row.regret_low), rule
        assert row.regret_is_bound == (name == "avellaneda-stoikov" and rule != "analytic")
        assert not (row.realised_disagrees or row.beats_optimum)


@pytest.mark.parametrize(("rule", "mean", "deviation"), [("analytic", 65.0, 6.6), ("heuristic", 68.4, 12.7)])
def test_avellaneda_and_stoikovs_table_of_profits(rule, mean, deviation):
    row = row_of(rule, "avellaneda-stoikov")
    error = 3 * deviation / 1000**0.5  # they drew 1,000 paths
    assert (row.realised_payoff, row.realised_sd) == pytest.approx((mean, deviation), abs=error)


@pytest.mark.parametrize(
    "spec",
    [
        *(f"{SHORT_HEDGE},{option}" for option in ("cost=0", "cost=0.05", "strike=120", "strike=80,risk_aversion=2")),
        *(f"{SHORT_MERTON},{option}" for option in ("cost=0", "cost=0.2", "drift=0.2", "relative_risk_aversion=20")),
        *(f"{SHORT_QUOTING},{option}" for option in ("max_inventory=2", "risk_aversion=0.5", "volatility=0")),
    ],
)
@pytest.mark.usefixtures("less_work")
def test_options_away_from_the_defaults(spec):
    options, (recursion, wobble) = scenario(spec), exact.RECURSIONS[spec.partition(":")[0]]
    game = options.game
    if game.resolution is None:
        assert game.optimum == pytest.approx(recursion(options, game.optimal), rel=1e-9)
    else:  # the recursion has a grid of actions, and an error of its own
        assert game.optimum == pytest.approx(
            recursion(options), abs=game.resolution + (1e-4 if recursion is exact.hedging else 1e-6)
        )
    row = row_of(exact.wobbling(game.analytic, wobble), spec)
    assert abs(row.payoff - recursion(options, game.analytic, wobble)) < 2 * (row.payoff_high - row.payoff) + 1e-5


@pytest.mark.usefixtures("less_work")
def test_with_no_aversion():
    assert scenario(f"{SHORT_HEDGE},risk_aversion=0").game.optimum == pytest.approx(0, abs=2e-3)
    assert row_of("analytic", f"{SHORT_HEDGE},risk_aversion=0").realised_payoff == pytest.approx(0, abs=0.1)
    kelly = scenario("merton:steps=1,relative_risk_aversion=1,cost=0,drift=0.02").game
    assert kelly.optimum == pytest.approx(0.02**2 / (2 * 0.2**2) / 12, rel=0.01)
    assert scenario(f"{SHORT_QUOTING},risk_aversion=0").game.optimum == pytest.approx(2 * 20 / 1.5 / np.e, rel=1e-6)


@pytest.mark.parametrize("spec", [SHORT_QUOTING, "avellaneda-stoikov:steps=30,risk_aversion=3,volatility=10"])
def test_no_pair_of_quotes_beats_the_recursion(spec):
    game = scenario(spec).game
    for step, inventory in [(0, 0), (10, 3), (29, -2), (5, 25)]:
        state = np.array([[float(inventory)]])

        def shortfall(depths, step=step, state=state):
            return game.loss(step, state.repeat(depths.size // 2, axis=0), depths.T.reshape(-1, 2))

        settings = {"seed": 0, "vectorized": True, "updating": "deferred", "atol": 1e-9, "tol": 0, "polish": False}
        assert optimize.differential_evolution(shortfall, [(-6, 6)] * 2, **settings).fun == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("aversion", [1e-14, 1e-3, 1, 1e4])
def test_the_certainty_equivalent_keeps_its_digits(aversion):
    payoffs, weights = np.array([-900.0, 3, 7]), np.array([1e-25, 0.25, 0.75])
    terms = [Decimal(w) * (Decimal(-aversion) * Decimal(x + 900)).exp() for x, w in zip(payoffs, weights, strict=True)]
    expected = -900 - float(sum(terms).ln() / Decimal(aversion))
    assert optgap.certainty_equivalent(payoffs, weights, aversion) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("aversion", "unit"), [(1e-13, 1), (1, 1), (1e3, 1e-3), (1e-6, 1e6)])
def test_a_solved_bet_has_its_closed_form_in_any_unit(aversion, unit):
    def worth(size):
        return 4 * unit * (size - aversion * unit * size**2 / 2)

    game = optgap.solve(Bet(aversion, unit), -1, 1, nodes=3)
    assert game.optimum == pytest.approx(worth(min(2, 1 / (aversion * unit))), rel=1e-4)
    row = row_of(stake(0.3), as_scenario(game), 200)
    assert row.payoff == pytest.approx(worth(0.3), rel=1e-4)
    assert row.risk_aversion == aversion


def test_a_huge_loss_does_not_overflow():
    row = row_of("idle", f"{SHORT_QUOTING},risk_aversion=20", 200)
    assert 1e3 < row.regret < np.inf
    assert row.regret_is_bound


def test_a_game_with_no_solution_is_ranked_and_validated_by_its_certainty_equivalent():
    game = as_scenario(Bet(0.5))
    board = optgap.merge([optgap.evaluate(stake(size), game, 20_000, name=str(size)) for size in (0.5, 1.0)])
    assert list(board.rows.payoff) == pytest.approx([3, 1.75], abs=0.06)
    assert list(board.rows.realised_payoff) == pytest.approx([4, 2], abs=0.06)
    assert "certainty equivalents at a risk aversion of 0.5" in " ".join(str(board).split())
    assert optgap.make_task(game).validate(stake(1.0)) == pytest.approx(3, abs=0.06)
    assert "at most" in str(optgap.evaluate(stake(2.0), as_scenario(Bet(3))))


def test_a_bound_may_be_shown_to_be_worse_but_never_better():
    rules = ("analytic", "heuristic", "idle")
    board = optgap.merge([optgap.evaluate(rule, "avellaneda-stoikov", 500) for rule in rules])
    assert optgap.compare(board, ["heuristic", "analytic"]).verdict.item() == "analytic is better"
    assert optgap.compare(board, ["heuristic", "idle"]).verdict.item() == "undecided"
    assert "at least" in str(board)


def test_a_bound_holds_in_a_sample_with_one_very_bad_path():
    assert optgap.evaluate("heuristic", "avellaneda-stoikov", 500, "tune").rows.regret.item() < 13.09
    cells = optgap.explain("heuristic", "avellaneda-stoikov", 500)
    assert cells.regret_is_bound.all()
    assert cells.regret.sum() < 13.09


@pytest.mark.usefixtures("less_work")
def test_a_payoff_of_minus_infinity_is_refused():
    """E exp(γε²) is infinite from γ = 1/2."""
    game = Bet(0.7)
    game.step = lambda step, state, action, noise: (state, -((noise + action) ** 2)[:, 0])
    with pytest.raises(optgap.InputError, match="lower the risk aversion"):
        optgap.solve(game, -1, 1, 3)


def test_learners_heed_the_aversion():
    """The best stake is 1/γ, and with no aversion it would be the largest."""
    learners = ["pathwise", "ppo-ffnn", "ppo-guided"]
    source = "".join(map(inspect.getsource, (FromZero, Bet))) + SOLVED_BET
    cli("run", "-s", "own", *(f"-c{name}" for name in learners), "--seeds", 1, "--budget", 2e5, *plugin(source))
    found = optgap.load().rows.set_index("controller")
    assert found.status["ppo-guided"] == "n/a"
    assert found.regret[learners[:2]].max() < 0.5  # a stake of 0 or 2 loses 2


def test_an_environments_reward_is_the_steps_utility_unless_it_is_realised():
    task = optgap.make_task(as_scenario(Bet(0.5)))
    rewards = []
    for name in (None, "realised"):
        env = task.vector_env(50, reward=name)
        env.reset(seed=0)
        rewards.append(env.step(np.ones((50, 1)))[1])
    assert rewards[0] == pytest.approx(2 * (1 - np.exp(-rewards[1] / 2)))
    assert task.risk_aversion == 0.5


def test_explain_shares_out_the_regret_of_the_certainty_equivalent():
    options = scenario(SHORT_MERTON)
    cells = optgap.explain("heuristic", SHORT_MERTON)
    assert cells.regret.sum() == pytest.approx(
        options.game.optimum - exact.merton(options, options.game.heuristic), rel=0.02
    )


def test_a_game_that_cannot_honour_an_aversion_is_refused():
    quadratic = optgap.LinearQuadraticGame(states=["x"], steps=3, dynamics=[[1, 1]], noise=[[1]], reward=-np.eye(2))
    quadratic.risk_aversion = 0.1
    for game, message in ((quadratic, "can't honour"), (Bet(-1), "finite number from 0")):
        with pytest.raises(TypeError, match=message):
            optgap.evaluate("idle", as_scenario(game))


def test_comparing_by_a_risk():
    for size in (0.5, 1.5):
        optgap.evaluate(stake(size), as_scenario(Bet(0)), name=f"stake{size}", out="bets")
    board = optgap.load("bets").rows.set_index("controller")
    # A stake of 1 earns 4 + 2ε in all, and the worst 5% of ε average −2.063.
    for by, truth, better in (("sd", 2, "stake0.5"), ("cvar", 4 - 2 * 2.063, None)):
        found = optgap.compare("bets", ["stake1.5", "stake0.5"], by=by).iloc[0]
        assert found.difference == pytest.approx(board[f"realised_{by}"].diff().iloc[1] * -1)
        assert found.low < truth < found.high < found.low + 0.7
        assert better is None or found.verdict == f"{better} is better"
    assert "realised_sd of stake1.5 minus stake0.5" in cli("compare", "bets", "--by", "sd").stdout
    few = optgap.merge([optgap.evaluate(stake(size), as_scenario(Bet(0)), 10, name=str(size)) for size in (1, 2)])
    with pytest.raises(optgap.InputError, match="needs 200 paths"):
        optgap.compare(few, by="cvar")
    with pytest.raises(optgap.InputError, match="by"):
        optgap.compare("bets", by="variance")
