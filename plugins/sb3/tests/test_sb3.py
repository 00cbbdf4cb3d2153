import numpy as np
import pytest
from optgap_sb3 import PPO, SAC, Learner
from optgap_sb3.vec_env import ScaledVecEnv

import optgap

SELLING = "execution-almgren-chriss:steps=20,max_speed=inf"


class OwnNormaliser(Learner):
    name = "own-normaliser"
    validations = 2

    def algorithm(self, env, seed):
        import stable_baselines3 as sb3
        from stable_baselines3.common.vec_env import VecNormalize

        return sb3.PPO("MlpPolicy", VecNormalize(env), 0.003, n_steps=32, batch_size=512, n_epochs=4, seed=seed)


class TenToTwenty(optgap.Game):
    steps, fields, noises, action_low, action_high = 5, ("x",), 1, 10.0, 20.0

    def start(self, noise):
        return noise

    def observe(self, step, state):
        return state

    def step(self, step, state, action, noise):
        return noise, -((action[:, 0] - 17) ** 2)


class AwayFromZero(optgap.Scenario):
    name = "away-from-zero"

    def build(self):
        return TenToTwenty()


def test_every_algorithm_learns_to_sell_and_is_restored_as_it_was_scored(tmp_path):
    learners = [
        "sb3-ppo:validations=2,learning_rate=0.003,normalize=true,policy_kwargs={activation_fn=ReLU}",
        "sb3-a2c:validations=4,envs=16,learning_rate=0.003,normalize=true",
        "sb3-sac:validations=4,learning_rate=0.003",
        "sb3-td3:validations=4,gradient_steps=4",
        "sb3-ddpg:validations=4",
        OwnNormaliser,
    ]
    results = optgap.run(scenarios=[SELLING], controllers=learners, seeds=1, budget=50_000, paths=50, out=tmp_path)
    assert list(results.rows.status) == ["ok"] * 6
    for row in results.rows.itertuples():
        assert row.relative_regret < 0.5, row.controller
        again = optgap.evaluate(results.policy(SELLING, row.controller), SELLING, paths=50)
        assert again.rows.regret[0] == pytest.approx(row.regret, rel=1e-5)


def test_a_game_of_choices_is_played_by_the_algorithms_that_can(tmp_path):
    put = "american-put:steps=10"
    learners = ["sb3-ppo:learning_rate=0.003", "sb3-dqn:learning_rate=0.003,target_update_interval=1000", "sb3-sac"]
    results = optgap.run(scenarios=[put], controllers=learners, seeds=1, budget=50_000, paths=200, out=tmp_path)
    rows = results.rows.set_index("controller").loc[learners]
    assert list(rows.status) == ["ok", "ok", "n/a"]
    for learner in learners[:2]:
        assert rows.relative_regret[learner] < 0.5, learner
        again = optgap.evaluate(results.policy(put, learner), put, paths=200)
        assert again.rows.regret[0] == pytest.approx(rows.regret[learner], rel=1e-5)


def test_the_normaliser_feeds_the_policy_what_it_was_trained_on():
    task = optgap.make_task(SELLING, budget=5_000)
    policy = PPO(normalize=True, validations=1).fit(task)
    normaliser = policy.model.env
    normaliser.training = False
    trained_on = normaliser.reset()
    raw = normaliser.get_original_obs() * task.observation_scale + task.observation_centre
    expected = normaliser.venv.in_game_units(policy.model.predict(trained_on, deterministic=True)[0])
    assert policy(task.observation(raw)) == pytest.approx(expected, abs=1e-3)


def test_gradient_steps_set_the_number_of_updates():
    policy = SAC(gradient_steps=3, learning_starts=0, validations=1).fit(optgap.make_task(SELLING, budget=640))
    assert policy.model._n_updates == 30


def test_a_long_rollout_stays_within_the_budget():
    task = optgap.make_task(SELLING, budget=1_000)
    assert PPO(n_steps=2048, validations=1).fit(task).model.num_timesteps <= 1_000 + 16_384


def test_a_seed_repeats_the_noise():
    env = ScaledVecEnv(optgap.make_task("execution-signal"), 4)
    starts = []
    for seed in (1, 1, 2):
        env.seed(seed)
        starts.append(env.reset())
    assert np.array_equal(starts[0], starts[1])
    assert not np.array_equal(starts[0], starts[2])


def test_actions_span_bounds_that_exclude_zero():
    env = ScaledVecEnv(optgap.make_task(AwayFromZero), 2)
    assert env.in_game_units(np.array([[-1.0], [1.0]])).ravel().tolist() == [10, 20]


def test_a_mistyped_keyword_is_refused_before_any_work(tmp_path):
    with pytest.raises(optgap.InputError, match="no keyword 'ent_coeff'; the nearest is 'ent_coef'"):
        optgap.run(controllers=["sb3-ppo:ent_coeff=0.1"], out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_policy_kwargs_keep_the_plugins_own_layers():
    env = optgap.make_task(SELLING).env(scaled=True)
    model = SAC(buffer_size=100, policy_kwargs={"activation_fn": "Tanh"}).algorithm(env, 0)
    assert (model.policy.net_arch, model.policy.activation_fn.__name__) == ([64, 64], "Tanh")


def test_weights_that_were_saved_without_a_reach_get_that_of_their_release():
    task = optgap.make_task("broker-full-xi100:steps=50", budget=64)
    learner = PPO(envs=2, rollout_steps=16, minibatch=16)
    obs = task.observation([task.observation_centre + task.observation_scale])
    action = learner.fit(task)(obs)
    assert learner.load(task)(obs) == pytest.approx(action)
    (task.directory / "reach.safetensors").unlink()
    assert learner.load(task)(obs) == pytest.approx(action * 4 * task.action_scale / 100)
