"""That our SAC is Tianshou's, on another buffer."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from tianshou.algorithm.modelfree.sac import SACPolicy
from tianshou.data import Batch

import optgap
from optgap_controllers.replay import Replay
from optgap_controllers.sac.controller import SAC
from optgap_controllers.sac.settings import Settings
from optgap_controllers.sac.trainer import Trainer


@pytest.fixture
def trainer():
    return Trainer(Settings.of(SAC(envs=8, tau=0.25)), optgap.make_task("regulator"))


def test_a_draw_and_its_likelihood_are_the_stock_policys(trainer):
    def stock_actor(obs, state, info):
        mean, log_deviation = trainer.actor.mean_and_log_deviation(obs)
        return (mean, log_deviation.exp()), None

    stock = SimpleNamespace(actor=stock_actor, deterministic_eval=False, is_within_training_step=True)
    batch = Batch(obs=torch.randn(50, 4), info={})
    torch.manual_seed(0)
    ours = trainer.algorithm.policy(batch)
    torch.manual_seed(0)
    theirs = SACPolicy.forward(stock, batch)
    assert torch.allclose(ours.act, theirs.act, atol=1e-6)
    assert torch.allclose(ours.log_prob, theirs.log_prob, atol=1e-4)


def test_the_targets_follow_the_critics_by_tau(trainer):
    trainer.iterate(0)
    before = copy.deepcopy(trainer.algorithm.targets[1].state_dict())
    trainer.update(trainer.replay.sample(64, trainer.random))
    critic = trainer.algorithm.critic2.state_dict()
    for name, after in trainer.algorithm.targets[1].state_dict().items():
        assert torch.allclose(after, 0.75 * before[name] + 0.25 * critic[name], atol=1e-7)
        assert not torch.equal(after, before[name])


def test_several_steps_are_summed_up_to_an_episodes_end_in_a_ring():
    replay = Replay(
        capacity=6, task=SimpleNamespace(budget=100, fields=["time"]), envs=1, actions=1, n_step=2, gamma=0.5
    )
    for step in range(9):
        replay.add(np.full((1, 1), step), np.zeros((1, 1)), np.array([10.0 * step]), np.array([step == 4]))
    drawn = replay.sample(100, np.random.default_rng(0))
    found = set(
        zip(drawn.observations[:, 0], drawn.returns, drawn.discounts, drawn.next_observations[:, 0], strict=True)
    )
    assert found == {(3, 30 + 20, 0, 5), (4, 40, 0, 6), (5, 50 + 30, 0.25, 7), (6, 60 + 35, 0.25, 8)}


def test_the_charge_for_a_starting_inventory_is_taken_off_first_rewards_and_off_no_other():
    trainer = Trainer(Settings.of(SAC(envs=4)), optgap.make_task("execution-signal:steps=20"))
    step = trainer.env.step
    played = []
    trainer.env.step = lambda action: played.append(step(action)) or played[-1]
    for _ in range(3):
        trainer.iterate(0)
    taken_off = np.array([rewards for _, rewards, *_ in played]) - trainer.replay.rewards
    follows_an_end = np.array([ended for _, _, ended, *_ in played])[:-1]
    assert np.array_equal(taken_off[1:] != 0, follows_an_end)
    assert taken_off[1:][follows_an_end] == pytest.approx(played[0][1][0])
    assert played[0][1][0] < -50
