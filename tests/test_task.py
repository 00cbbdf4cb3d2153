"""What a controller is handed: environments, the budget and the access tracks."""

import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import optgap
import optgap.gym
from optgap.rollout import score
from support import SMALL, scenario
from test_games import PRESETS, coarse


@pytest.mark.parametrize("name", PRESETS)
def test_gymnasium_finds_and_accepts_every_game(name):
    steps = scenario(coarse(name)).steps
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it advises bounded spaces, and actions from −1 to 1
        check_env(gymnasium.make(f"optgap/{name}-v0", steps=steps).unwrapped)
    envs = gymnasium.make_vec(f"optgap/{name}-v0", num_envs=3, steps=steps, stagger=True)
    first, _ = envs.reset(seed=4)
    assert np.array_equal(first, envs.reset(seed=4)[0])
    for _ in range(steps):
        observations, rewards, ended, truncated, info = envs.step(envs.action_space.sample())
        assert observations in envs.observation_space
        assert rewards.shape == ended.shape == (3,)
        assert not truncated.any()
        assert all(info["final_obs"][index] in envs.single_observation_space for index in np.flatnonzero(ended))


def test_the_vector_environment_is_gymnasiums_own_vector_of_single_ones():
    task = optgap.make_task(SMALL)
    ours = task.vector_env(1)
    theirs = gymnasium.vector.SyncVectorEnv([task.env], autoreset_mode=gymnasium.vector.AutoresetMode.SAME_STEP)
    assert np.array_equal(ours.reset(seed=1)[0], theirs.reset(seed=1)[0])
    for step in range(120):
        own, other = (env.step(np.array([[150.0 * np.sin(step)]])) for env in (ours, theirs))
        assert all(map(np.array_equal, own[:4], other[:4]))
        assert own[4].keys() == other[4].keys()
        assert own[2][0] == (step % 50 == 49)
        if own[2][0]:
            assert np.array_equal(own[4]["final_obs"][0], other[4]["final_obs"][0])
    check_env(task.env(), skip_render_check=True)


def test_staggering_spreads_the_clocks_free_of_charge():
    task = optgap.make_task(SMALL, budget=1000)
    env = task.vector_env(10, stagger=True)
    assert env.reset()[0][:, 0] == pytest.approx(np.arange(10) / 10)
    assert task.remaining == 1000
    assert sum(env.step(np.zeros(10))[2].astype(int) for _ in range(50)).tolist() == [1] * 10
    assert task.remaining == 500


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
    assert nominal.model.optimum == scenario(SMALL).game.optimum
    assert np.array_equal(plain.action_scale, optgap.make_task(SMALL).action_scale)


def test_seeds_and_environments_get_their_own_training_noise():
    def first_flow(task, **seed):
        env = task.env()
        env.reset(**seed)
        return env.step([0.0])[0][4]

    one, again, other = (optgap.make_task(SMALL, seed=seed) for seed in (0, 0, 1))
    flows = [first_flow(one), first_flow(one), first_flow(other), first_flow(one, seed=0), first_flow(other, seed=0)]
    assert len(set(flows)) == 5
    assert first_flow(again) == flows[0]


@pytest.mark.parametrize("name", ["broker-full-xi100", "broker-cost-half", "broker-impact-uncertain"])
def test_validation_estimates_one_payoff_on_every_track(name):
    spec = name + ":steps=50"
    game, policy = scenario(spec).game, lambda obs: -20 * obs["inventory"]
    truth = (game.optimum or 0) - score(game, policy, "validation", 5000).per_path["loss"].mean()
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

    careful = score(game, lambda obs: np.ones((4, 2)), "test", 4).per_path["realised"]
    assert np.array_equal(score(game, vandal, "test", 4, oracle=True).per_path["realised"], careful)
    assert all(matrix[0, 0] == time for matrix, time in kept)
