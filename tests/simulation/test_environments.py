"""Gymnasium's contract, and the units that stock learners expect."""

import copy
import pickle
import sys
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import vector

import optgap
import optgap.gym
from support import PRESETS, SMALL, as_scenario, coarse, command, plugin, scenario

SELLING = "optgap/execution-signal-v1"


@pytest.mark.parametrize("name", PRESETS)
def test_gymnasium_finds_and_accepts_every_game(name):
    steps = scenario(coarse(name)).steps
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it advises bounded spaces, and actions from −1 to 1
        check_env(gymnasium.make(f"optgap/{name}-v1", steps=steps).unwrapped)
    envs = gymnasium.make_vec(f"optgap/{name}-v1", num_envs=3, steps=steps, stagger=True)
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
        assert all(map(np.array_equal, own[:4], other[:4], strict=True))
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


def test_seeds_and_environments_get_their_own_training_noise():
    def first_flow(task, **seed):
        env = task.env()
        env.reset(**seed)
        return env.step([0.0])[0][4]

    one, again, other = (optgap.make_task(SMALL, seed=seed) for seed in (0, 0, 1))
    flows = [first_flow(one), first_flow(one), first_flow(other), first_flow(one, seed=0), first_flow(other, seed=0)]
    assert len(set(flows)) == 5
    assert first_flow(again) == flows[0]


@pytest.mark.parametrize("mode", list(gymnasium.vector.AutoresetMode))
def test_seeds_masks_and_restarts_are_those_of_gymnasiums_own_vector(mode):
    ours = gymnasium.make_vec(SELLING, num_envs=3, steps=5, autoreset=mode)
    theirs = gymnasium.make_vec(
        SELLING, num_envs=3, steps=5, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}
    )

    def both(call):
        own, other = call(ours), call(theirs)
        for first, second in zip(own[:-1], other[:-1], strict=True):
            assert first == pytest.approx(second)
        return own

    both(lambda env: env.reset(seed=[7, 8, 7]))
    for step in range(14):
        ended = both(lambda env: env.step(np.array([[-1.0], [-2.0], [-3.0]])))[2]
        mask = ended if mode.name == "DISABLED" and ended.any() else np.array([step == 1, False, False])
        if mask.any():
            both(lambda env, mask=mask: env.reset(seed=[None, None, None], options={"reset_mask": mask.copy()}))


def test_stock_vector_wrappers_accept_it_and_count_its_episodes():
    envs = gymnasium.make_vec(SELLING, num_envs=2, steps=5, scaled=True, autoreset="next-step")
    envs = vector.NormalizeReward(vector.NormalizeObservation(counted := vector.RecordEpisodeStatistics(envs)))
    envs.reset(seed=0)
    for _ in range(17):
        envs.step(np.zeros((2, 1), np.float32))
    assert list(counted.length_queue) == [5] * 6


def test_episode_statistics_are_right_in_the_default_mode():
    envs = vector.RecordEpisodeStatistics(gymnasium.make_vec(SELLING, num_envs=1, steps=5))
    envs.reset(seed=0)
    rewards = [envs.step(np.full((1, 1), -3.0))[1][0] for _ in range(15)]
    assert list(envs.return_queue) == pytest.approx(np.reshape(rewards, (3, 5)).sum(axis=1))


def test_a_generator_seeds_it_and_it_pickles():
    def first_step(env):
        env.np_random = np.random.default_rng(5)
        env.reset()
        return env.step(np.zeros(1))[0]

    env = gymnasium.make(SELLING, steps=5)
    again = gymnasium.make(gymnasium.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    assert np.array_equal(first_step(env.unwrapped), first_step(again.unwrapped))
    assert np.array_equal(
        pickle.loads(pickle.dumps(env)).unwrapped.step(np.ones(1))[0], env.unwrapped.step(np.ones(1))[0]
    )


def test_a_copy_of_a_training_environment_is_charged_and_has_its_own_noise():
    task = optgap.make_task(SMALL, budget=100)
    env = task.env()
    env.reset()
    copies = [env, copy.deepcopy(env), pickle.loads(pickle.dumps(env)), pickle.loads(pickle.dumps(env))]
    assert len({each.step([0.0])[0][4] for each in copies}) == 4
    assert task.remaining == 96


def test_a_scaled_environment_and_its_policy_play_the_same_game():
    task = optgap.make_task("execution-signal:steps=20")
    scaled, plain = task.env(scaled=True), task.env()

    def act(observations):
        return -0.3 * observations[..., 2:3]

    policy = task.from_scaled(act)
    (small, _), (raw, _) = scaled.reset(seed=1), plain.reset(seed=1)
    for _ in range(20):
        assert small in scaled.observation_space
        assert abs(small).max() < 5
        small, reward, *_ = scaled.step(act(small))
        raw, expected, *_ = plain.step(policy(task.observation(raw)))
        assert reward == pytest.approx(expected, rel=1e-5)


def test_scaled_actions_span_bounds_that_exclude_zero():
    game = copy.deepcopy(scenario("execution-signal:steps=20").game)
    game.action_low, game.action_high = 10, 20
    task = optgap.make_task(as_scenario(game))
    policy = task.from_scaled(lambda _: np.array([-1.0, 0, 1]))
    assert policy(task.observation(np.zeros((3, 5)))).ravel().tolist() == [10, 15, 20]


def test_the_realised_reward_is_the_change_in_marked_wealth():
    o = scenario("execution-almgren-chriss:steps=20")
    env = optgap.make_task("execution-almgren-chriss:steps=20").env(reward="realised")
    observation, _ = env.reset(seed=0)
    earned = cash = 0.0
    for _ in range(20):
        _, price, held, *_ = observation
        cash += (8 * (price - 8 * o.execution_cost) - o.running_penalty * held**2) * o.dt
        observation, reward, *_ = env.step([-8.0])
        earned += reward
    _, price, held, *_ = observation
    assert earned == pytest.approx(cash + held * price - o.terminal_penalty * held**2 - 100 * o.initial_inventory)


def test_steps_may_be_a_numpy_integer():
    game = copy.deepcopy(scenario("regulator:steps=3").game)
    game.steps = np.int64(3)
    envs = optgap.make_task(as_scenario(game)).vector_env(2)
    envs.reset()
    assert [envs.step(np.zeros((2, 3)))[2].tolist() for _ in range(6)] == 2 * [[False] * 2, [False] * 2, [True] * 2]


@pytest.mark.parametrize("mode", list(gymnasium.vector.AutoresetMode))
def test_the_vector_environment_names_its_autoreset_mode(mode):
    assert gymnasium.make_vec(SELLING, num_envs=2, steps=5, autoreset=mode).unwrapped.autoreset_mode is mode


def test_bfloat16_actions_are_the_numbers_that_they_hold():
    import torch

    env = gymnasium.make(SELLING, steps=5).unwrapped
    held = []
    for action in (torch.tensor([-3.5]).bfloat16(), [-3.5]):
        env.reset(seed=0)
        held.append(env.step(action)[0][2])
    assert held == pytest.approx([9.3, 9.3])


def test_a_name_that_gymnasium_refuses_gets_an_id_and_spoils_no_other(tmp_path):
    plugin("from optgap_scenarios.regulator import Regulator\nclass Plus(Regulator): name = 'a+b c'", "site/plus.py")
    Path("site/plus-1.dist-info").mkdir()
    Path("site/plus-1.dist-info/METADATA").write_text("Name: plus\nVersion: 1")
    Path("site/plus-1.dist-info/entry_points.txt").write_text("[optgap]\nplus = plus")
    script = "import gymnasium, optgap.gym; print(gymnasium.make('optgap/a_b_c-v1').action_space.shape)"
    assert command(sys.executable, "-c", script, cwd=tmp_path / "site").stdout == "(3,)\n"
