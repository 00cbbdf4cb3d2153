"""What a controller is handed: the budget, validation and the access tracks."""

import numpy as np
import pytest

import optgap
import optgap.gym
from optgap.simulation.ledger import VALIDATE
from support import SMALL, as_scenario, plain_figures, scenario, task_and_ledger
from support.random_games import random_game


def test_the_budget_allows_a_rollout_to_finish_and_no_more():
    task = optgap.make_task(SMALL, budget=16_384)
    env = task.vector_env(16_384)
    env.reset()
    task.validate(lambda obs: 0 * obs["time"])
    assert task.remaining == 16_384
    env.step(np.zeros(16_384))
    env.step(np.zeros(16_384))
    with pytest.raises(optgap.BudgetError, match="49,152 training steps on a budget of 16,384"):
        env.step(np.zeros(16_384))


def test_each_track_stops_where_it_should():
    plain, nominal = (optgap.make_task("broker-cost-half:steps=50", access=a) for a in ("transitions", "nominal"))
    env = plain.vector_env(2)
    env.reset()
    for reach in (lambda: plain.model, lambda: env.state, lambda: plain.vector_env(2, warm_up=print)):
        with pytest.raises(optgap.AccessError, match='"nominal"'):
            reach()
    for reach in (lambda: nominal.true_model, lambda: nominal.validate(lambda obs: obs.state[:, 0])):
        with pytest.raises(optgap.AccessError, match='"oracle"'):
            reach()
    with pytest.raises(optgap.AccessError, match='"simulator"'):
        nominal.simulator.start(1)
    assert nominal.model.optimum == scenario(SMALL).game.optimum
    assert np.array_equal(plain.action_scale, optgap.make_task(SMALL).action_scale)


@pytest.mark.parametrize("name", ["broker-full-xi100", "broker-cost-half", "broker-impact-uncertain"])
def test_validation_estimates_one_payoff_on_every_track(name):
    spec = name + ":steps=50"
    game, policy = scenario(spec).game, lambda obs: -20 * obs["inventory"]
    truth = (game.optimum or 0) - plain_figures(game, policy, "validation", 5000)["loss"].mean()
    assert optgap.make_task(spec).validate(policy) == pytest.approx(truth, abs=0.03)
    assert optgap.make_task(spec, access="nominal").validate(policy) == pytest.approx(truth, abs=0.002)


def test_validation_leaves_the_global_generators_alone():
    task = optgap.make_task(SMALL)
    np.random.seed(3)
    task.validate(lambda obs: np.random.randn(len(obs)))
    assert np.random.rand() == np.random.RandomState(3).rand()


def test_a_policy_that_keeps_and_overwrites_things_harms_nothing():
    game, kept, action = scenario("market-making:steps=300").game, [], np.ones((4, 2))

    def vandal(obs):
        kept.append((np.asarray(obs), obs["time"][0]))
        np.asarray(obs)[:, 1:] = obs.state[:] = np.nan
        return action

    careful = plain_figures(game, lambda obs: np.ones((4, 2)), "test", 4)["realised"]
    assert np.array_equal(plain_figures(game, vandal, "test", 4, oracle=True)["realised"], careful)
    assert all(matrix[0, 0] == time for matrix, time in kept)


def test_validation_is_capped_and_says_what_to_change():
    task = optgap.make_task(as_scenario(random_game(0, 1, 1, 2000)), budget=100)
    env = task.validation_env()
    for _ in range(10):
        env.reset()
        for _ in range(2000):
            env.step([0.0])
    assert task.remaining == 100
    env.reset()
    with pytest.raises(optgap.BudgetError, match="validation_env"):
        env.step([0.0])


def test_validate_allows_200_rounds(monkeypatch):
    monkeypatch.setattr("optgap.simulation.validation.VALIDATION_STEPS", 10)
    task = optgap.make_task(as_scenario(random_game(0, 1, 1, 2)))
    assert len({task.validate(task.idle) for _ in range(200)}) == 1
    with pytest.raises(optgap.BudgetError, match="200"):
        task.validate(task.idle)


def test_the_validation_environment_cycles_through_the_validation_paths(monkeypatch):
    monkeypatch.setattr("optgap.simulation.validation.VALIDATION_STEPS", 150)
    task = optgap.make_task(SMALL)
    env = task.validation_env()
    payoffs = []
    for _ in range(4):
        env.reset()
        payoffs.append(sum(env.step([0.0])[1] for _ in range(50)))
    assert payoffs[3] == payoffs[0] != payoffs[1]
    assert np.mean(payoffs[:3]) == pytest.approx(task.validate(task.idle))


@pytest.mark.parametrize(("budget", "steps_a_round"), [(10, 50), (1_000, 250), (200_000, 50_000), (10**7, 250_000)])
def test_a_round_of_validation_shrinks_with_the_budget(budget, steps_a_round):
    task, ledger = task_and_ledger(scenario(SMALL).game, budget=budget)
    task.validate(task.idle)
    assert ledger.total(VALIDATE) == steps_a_round


def test_validation_is_refused_only_where_a_round_can_shrink_no_further():
    task = optgap.make_task(SMALL, budget=200)
    for _ in range(200):
        task.validate(task.idle)
    task = optgap.make_task(SMALL, budget=10)
    for _ in range(25):
        task.validate(task.idle)
    with pytest.raises(optgap.BudgetError, match="1,250 steps on a budget of 10"):
        task.validate(task.idle)


def test_a_row_that_learns_from_validation_is_a_learner_and_says_so():
    class Climbs(optgap.Controller):
        name = "climbs"
        seeded = False

        def fit(self, task):
            return max((lambda obs, rate=rate: -rate * obs["inventory"] for rate in range(30)), key=task.validate)

    found = optgap.run(scenarios=SMALL, controllers=Climbs, budget=1_000, paths=9, jobs=1)
    words = " ".join(str(found).split())
    assert "a budget of 1,000 transitions, up to 7,500 more steps in validation" in words
    assert "climbs: it learned mostly from validation" in words
    with pytest.raises(optgap.InputError, match="no load"):
        found.policy(SMALL, "climbs")
