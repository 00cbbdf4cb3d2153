from pathlib import Path

import numpy as np
import pytest

import optgap
from support import scenario

FREE = "broker-full-xi100:steps=100,max_speed=inf"


def ignoring(spec, name):
    game = scenario(spec).game
    kept = np.array([state != name for state in game.states])
    return lambda obs: np.column_stack([obs[state] for state in game.states]) * kept @ game.solution.gain[obs.step].T


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        (FREE, "signal"),
        (FREE, "uninformed_flow"),
        ("broker-full-xi100:steps=100", "signal"),
        ("execution-signal", "signal"),
        ("portfolio", "slow_signal_1"),
    ],
)
def test_the_regret_falls_on_the_state_that_is_ignored(spec, name):
    table = optgap.explain(ignoring(spec, name), spec, paths=500)
    assert list(table.index) == [*scenario(spec).game.states, "other"]
    assert table.regret_share.sum() == pytest.approx(1)
    assert table.regret_share[name] > 0.95
    assert table.regret.sum() == pytest.approx(
        optgap.evaluate(ignoring(spec, name), spec, 500, "tune").rows.regret[0], rel=0.05
    )


def test_the_gains_stand_beside_the_optimal_ones():
    table = optgap.explain(lambda obs: -7 * obs["inventory"], FREE, paths=200)
    assert table["gain@0.5"][["inventory", "signal"]].tolist() == pytest.approx([-7, 0], abs=1e-6)
    assert table["optimal_gain@0.5"].iloc[:6].tolist() == pytest.approx(
        scenario(FREE).game.solution.gain[50, 0], abs=1e-9
    )


def test_noise_is_put_on_no_state():
    game = scenario(FREE).game

    def jittery(obs):
        return ignoring(FREE, "")(obs) + np.random.standard_normal((len(obs), 1))

    table = optgap.explain(jittery, FREE)
    assert table.regret_share["other"] > 0.95
    assert table.regret.sum() == pytest.approx(game.solution.curvature.sum(), rel=0.05)


def test_a_game_that_is_not_linear_quadratic_and_has_many_fields_is_refused():
    with pytest.raises(optgap.InputError, match="linear-quadratic"):
        optgap.explain("analytic", "broker-cost-nonlinear:steps=50")


def test_a_gain_that_the_paths_do_not_show_is_unknown():
    def selling(obs):
        return -3 * obs["inventory"]

    table = optgap.explain(selling, "execution-signal", paths=100, times=[0, 0.5])
    assert np.isnan(table["gain@0"]["signal"])  # which starts at 0 on every path
    assert table["gain@0.5"]["signal"] == pytest.approx(0, abs=1e-3)
    assert optgap.explain(selling, "execution-signal", paths=3)["gain@0.5"].isna().all()
    hedged = optgap.explain("heuristic", "broker-full-xi100:steps=250,max_speed=inf", paths=100)
    assert np.isnan(hedged["gain@0.5"]["inventory"])  # which is 0 but for rounding


def test_states_that_move_together_have_no_gains_of_their_own():
    """Inventory and impact are then both the same on every path, so no regression can tell them apart."""
    table = optgap.explain(lambda obs: -3 * obs["inventory"], "execution-transient:steps=50", paths=200)
    assert table["gain@0.9"][["inventory", "impact"]].isna().all()


def test_an_offset_in_the_action_is_no_gain():
    table = optgap.explain(lambda obs: -3 * obs["inventory"] + obs["signal"] + 2, "execution-transient", paths=200)
    assert table["gain@0.5"][["inventory", "impact", "signal"]].tolist() == pytest.approx([-3, 0, 1], abs=0.01)


@pytest.mark.parametrize(("spec", "offset"), [(FREE, 2.0), ("portfolio:steps=30", 0.001)])
def test_an_offset_in_the_action_is_put_on_no_state(spec, offset):
    assert optgap.explain(lambda obs: ignoring(spec, "")(obs) + offset, spec, paths=500).regret_share["other"] > 0.95


def test_the_map_of_a_policy_shows_whether_it_has_a_no_trade_band():
    spec = "signal-band:steps=50"
    banded, smooth = (optgap.explain(rule, spec, paths=300, plot=f"{rule}.svg") for rule in ("optimal", "heuristic"))
    assert banded.action.equals(banded.optimal_action)
    assert smooth.index.names == ["position", "signal"]
    assert banded.no_trade_share @ banded.visit_share > 0.5 > 3 * (smooth.no_trade_share @ smooth.visit_share)
    position, signal = (smooth.index.get_level_values(name) for name in smooth.index.names)
    assert np.median(abs(smooth.action - 0.2 * (signal / 0.6 - position))) < 0.05
    assert smooth.regret.sum() == pytest.approx(optgap.evaluate("heuristic", spec, 300, "tune").rows.regret[0])
    assert "The optimal policy" in Path("heuristic.svg").read_text()


def test_the_map_puts_the_regret_where_the_policy_errs():
    game = scenario("market-making:steps=300").game

    def policy(obs):
        return game.optimal(obs.step, np.asarray(obs)[:, 1:]) + (obs["inventory"] == 2)[:, None]

    table = optgap.explain(policy, "market-making:steps=300", paths=100)
    assert table.regret_share.groupby("inventory").sum()[2] == pytest.approx(1)
    with pytest.raises(optgap.InputError, match="should end in"):
        optgap.explain(policy, "market-making:steps=300", plot="map.jpg")
