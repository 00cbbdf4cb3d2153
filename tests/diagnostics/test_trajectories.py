import pytest

import optgap


def test_the_steps_add_up_to_the_scored_paths():
    def policy(obs):
        return -3 * obs["inventory"]

    steps = optgap.trajectories(policy, "execution-signal:steps=20", paths=4)
    scored = optgap.evaluate(policy, "execution-signal:steps=20", paths=4, split="tune").per_path
    sums = steps.groupby("path").sum()
    assert len(steps) == 80
    assert list(steps.action) == pytest.approx(list(-3 * steps.inventory))
    assert list(sums.regret) == pytest.approx(list(scored.regret))
    assert list(sums.realised) == pytest.approx(list(scored.realised_payoff))


def test_the_columns_are_those_that_the_game_can_give():
    quotes = optgap.trajectories("optimal", "market-making:steps=300", paths=1)
    assert list(quotes.action_1) == list(quotes.optimal_action_1)
    unsolved = optgap.trajectories("idle", "broker-cost-nonlinear:steps=50", paths=1)
    assert {"reward", "realised", "inventory"} <= set(unsolved)
    assert not {"regret", "optimal_action"} & set(unsolved)
