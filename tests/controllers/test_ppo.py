"""That PPO's training is what it claims to be."""

import copy
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file
from tianshou.algorithm import PPO as StockPPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch

import optgap
from optgap_controllers.neural import controllers as learners
from optgap_controllers.neural.agent import Agent
from optgap_controllers.neural.ppo import Trainer, advantages
from optgap_controllers.neural.rewards import training_rewards
from optgap_controllers.neural.settings import PPOSettings
from support import SMALL
from support.torch_networks import torch_layers

PUT = "american-put:steps=10"


def trainer_and_rollout(controller, task):
    trainer = Trainer(PPOSettings.of(controller, **controller.batches(task.budget)), task)
    return trainer, trainer.collector.collect(trainer.exploration)


class Plain(torch.nn.Module):
    """A feed-forward network in torch's own operations. A critic's outputs are taken less their group's mean."""

    def __init__(self, network, group=1):
        super().__init__()
        self.weights = torch.nn.ParameterDict({n: torch.tensor(w) for n, w in network.weights.items()})
        self.group = group

    def forward(self, obs, state=None, info=None):
        outputs = torch_layers(self.weights, obs)
        if self.group > 1:
            outputs = outputs.view(-1, self.group) - outputs.view(-1, self.group).mean(1, keepdim=True)
        return outputs if info is None else (outputs, None)


@pytest.mark.parametrize(
    ("kind", "spec"),
    [(learners.FeedForwardPPO, SMALL), (learners.PairedPPO, "regulator"), (learners.FeedForwardPPO, PUT)],
)
def test_one_update_equals_stock_tianshous_on_plain_torch_networks(kind, spec):
    sizes = {"envs": 16, "rollout_steps": 32, "epochs": 3, "minibatch": 512, "learning_rate": 0.003}
    options = kind(**sizes, exploration=2, explores_inside=False)
    task = optgap.make_task(spec)
    trainer, rollout = trainer_and_rollout(options, task)
    minibatches = trainer.minibatches(rollout)
    actor, critic = Plain(trainer.agent.actor), Plain(trainer.agent.critic, options.group)
    actor.log_deviation = torch.nn.Parameter(torch.full(task.action_scale.shape, np.log(2)))

    def distribution(outputs):
        if task.choices:
            return torch.distributions.Categorical(logits=outputs)
        return torch.distributions.Independent(torch.distributions.Normal(outputs, actor.log_deviation.exp()), 1)

    policy = ProbabilisticActorPolicy(
        actor=actor, dist_fn=distribution, action_space=task.action_space, action_scaling=False
    )
    stock = StockPPO(policy=policy, critic=critic, optim=AdamOptimizerFactory(0.003), ent_coef=0, max_grad_norm=0.5)
    ((chunks, columns),) = minibatches.shuffled(512)
    named = dict(zip(["act", "logp_old", "adv", "returns"], map(torch.tensor, columns), strict=True))
    if task.choices:
        named["act"] = named["act"].argmax(1)
    before = copy.deepcopy(trainer.agent.actor.weights)
    batch = Batch(obs=torch.tensor(chunks[0].inputs[0]), info=np.zeros(512), **named)
    with mock.patch.object(Batch, "split", lambda self, size, merge_last: [self]):  # a shuffle would part the groups
        stock._update_with_batch(batch, 512, 3)
    trainer.updater.update(minibatches, 0.003)
    for ours, theirs in ((trainer.agent.actor, actor), (trainer.agent.critic, critic)):
        for name, weights in ours.weights.items():
            is_idle = theirs.group > 1 and name == "head_bias"  # its gradient is rounding, which Adam magnifies
            assert is_idle or abs(weights - theirs.weights[name].detach().numpy()).mean() < 1e-5, name
    assert abs(trainer.agent.actor.weights["second"] - before["second"]).mean() > 1e-3
    if not task.choices:
        assert trainer.exploration.log_deviation == pytest.approx(actor.log_deviation.detach().numpy(), abs=1e-5)


def test_a_group_meets_the_same_noise_and_stays_together_in_a_minibatch():
    task = optgap.make_task("signal-band:steps=50")
    trainer, rollout = trainer_and_rollout(learners.PairedPPO(envs=12, group=3, rollout_steps=64), task)
    for (chunks, _), (sampled, _, advantage, returns) in trainer.minibatches(rollout).shuffled(100):
        times, _, signals = chunks.inputs[0].T.reshape(3, -1, 3)
        assert not np.ptp([times, signals], axis=2).any()
        assert np.ptp(sampled.reshape(-1, 3), axis=1).all()
        assert np.array([advantage, returns]).reshape(2, -1, 3).sum(axis=2) == pytest.approx(0, abs=1e-4)
    assert len(np.unique(rollout.inputs[-1, :, 2])) == 4
    with pytest.raises(optgap.InputError, match="multiple of group"):
        learners.PairedPPO(envs=10)


def test_an_epoch_holds_each_transition_once():
    trainer, rollout = trainer_and_rollout(learners.PairedPPO(envs=12, rollout_steps=25), optgap.make_task(SMALL))
    drawn = np.concatenate([columns[0] for _, columns in trainer.minibatches(rollout).shuffled(64)]).ravel()
    assert np.array_equal(np.sort(drawn), np.sort(rollout.sampled, axis=None))
    assert not np.array_equal(drawn, rollout.sampled.ravel())


@pytest.mark.parametrize("explores_inside", [True, False])
def test_an_actor_that_is_past_a_bound_comes_back_only_if_it_explores_inside(explores_inside):
    task = optgap.make_task("option-hedging:steps=5")
    controller = learners.PairedPPO(explores_inside=explores_inside, exploration=0.2)
    trainer, _ = trainer_and_rollout(controller, task)
    trainer.agent.actor.weights["head_bias"][:] = -3
    for _ in range(8):
        trainer.iterate(0)
    trainer.agent.reset(1)
    assert (trainer.agent(task.observation([0, 0.5, 100])).item() > 0) == explores_inside


def test_advantages_by_hand():
    rewards, values = np.array([[1.0], [2.0], [3.0]]), np.array([[0.5], [1.0], [2.0], [4.0]])
    found = advantages(rewards, values, np.array([[False], [True], [False]]), 0.9, 0.5)
    assert found.ravel() == pytest.approx([1 + 0.9 - 0.5 + 0.45 * (2 - 1), 2 - 1, 3 + 3.6 - 2])


def test_the_lstm_update_replays_the_rollout_and_trains_its_recurrent_weights():
    options = learners.RecurrentPPO(network="lstm", envs=8, rollout_steps=64, minibatch=128, exploration=3)
    trainer, _ = trainer_and_rollout(options, optgap.make_task(SMALL))
    trainer.iterate(0)
    rollout, actor = trainer.collector.collect(trainer.exploration), trainer.agent.actor
    assert rollout.starts.any()
    assert (abs(rollout.sampled * trainer.task.action_scale) > 100).any()  # so the likelihood is the raw action's
    for (chunks, _), (raw, recorded, *_) in trainer.minibatches(rollout).shuffled(128):
        trainer.updater.optimiser.zero_grad()
        outputs, _, tape = actor.forward_pass(chunks, keeps_tape=True)
        assert trainer.exploration.log_probability(outputs, raw) == pytest.approx(recorded, abs=1e-5)
        actor.backward_pass(tape, raw - outputs, actor.gradients)
        assert actor.gradients["gates"][:64].all()


def test_shaping_telescopes_and_guidance_is_minus_the_regret():
    task = optgap.make_task(SMALL, access="nominal")
    shaped = learners.ShapedPPO(envs=1, rollout_steps=50)
    _, rollout = trainer_and_rollout(shaped, task)
    assert training_rewards(shaped, task, rollout).sum() == pytest.approx(rollout.rewards.sum() - task.model.optimum)
    executed = (rollout.sampled[:, 0] * task.action_scale).clip(-100, 100)
    lost = task.model.loss(rollout.clocks[:-1, 0], rollout.states[:-1, 0], executed)
    assert training_rewards(learners.GuidedPPO(gamma=1), task, rollout)[:, 0] == pytest.approx(-lost, abs=1e-9)


def test_dropped_inputs_do_not_reach_the_network():
    task = optgap.make_task(SMALL)
    agent, observations = Agent(learners.FeedForwardPPO(drop="[price,time]"), task), np.ones((4, 7))
    observations[1, 0], observations[2, 1], observations[3, 2] = 0.5, 7, 2
    agent.reset(4)
    actions = agent(task.observation(observations))[:, 0]
    assert actions[0] == actions[1] == actions[2] != actions[3]


def test_ablations_change_what_is_trained_on():
    def returns(**options):
        controller = learners.FeedForwardPPO(envs=4, rollout_steps=64, gamma=0, **options)
        trainer, rollout = trainer_and_rollout(controller, optgap.make_task(SMALL))
        return trainer.minibatches(rollout).shuffled(256)[0][1][3], rollout

    (plain, rollout), (scaled, _), (_, ablated) = returns(), returns(reward_scale=100), returns(reward="first-order")
    assert scaled == pytest.approx(100 * plain, rel=1e-4, abs=1e-4)
    assert np.array_equal(ablated.inputs, rollout.inputs)
    assert not np.allclose(ablated.rewards, rollout.rewards)
    assert returns(exploration=0.1)[1].sampled.std() == pytest.approx(0.1, rel=0.2)


def test_the_critic_can_learn_whole_returns_while_the_advantage_looks_one_step_ahead():
    controller = learners.FeedForwardPPO(
        envs=1, rollout_steps=50, gamma=1, gae_lambda=0, critic_lambda=1, drop_opening=False
    )
    trainer, rollout = trainer_and_rollout(controller, optgap.make_task(SMALL))
    ((_, (_, _, _, returns)),) = trainer.minibatches(rollout).shuffled(50)
    to_come = rollout.rewards[::-1, 0].cumsum()
    assert np.sort(returns) * trainer.agent.value_unit == pytest.approx(np.sort(to_come), rel=1e-4)


@pytest.mark.parametrize(
    ("budget", "options", "rollout_steps", "minibatch"),
    [
        (2e5, {}, 64, 1024),
        (4e6, {}, 256, 4096),
        (1e9, {}, 1024, 16384),
        (4e6, {"rollout_steps": 8}, 8, 4096),
        (1e9, {"envs": 8192}, 256, 4096),
    ],
)
def test_batches_that_are_not_given_grow_with_the_budget(budget, options, rollout_steps, minibatch, monkeypatch):
    monkeypatch.setattr("optgap_controllers.neural.ppo.train", lambda settings, task: settings)
    settings = learners.FeedForwardPPO(**options).fit(optgap.make_task(SMALL, budget=budget))
    assert (settings.rollout_steps, settings.minibatch) == (rollout_steps, minibatch)


def test_a_state_that_has_run_away_is_fed_by_its_logarithm_and_weights_that_were_saved_without_a_range_keep_none():
    task = optgap.make_task("regulator", budget=1000)
    learner = learners.FeedForwardPPO()
    scales = np.array([[0.0, 2.0, -3 * np.e, 3 * np.e**4]])
    observations = task.observation_centre + scales * task.observation_scale
    learner.fit(task)
    assert learner.load(task).inputs(0, observations)[0, 1:] == pytest.approx([2, -6, 15])
    path = task.directory / "weights.safetensors"
    save_file({name: each for name, each in load_file(path).items() if name != "input_range"}, path)
    assert learner.load(task).inputs(0, observations)[0, 1:] == pytest.approx(scales[0, 1:])


def test_the_critics_unit_follows_rewards_that_shrink_by_powers_of_ten():
    trainer, rollout = trainer_and_rollout(learners.FeedForwardPPO(drop_opening=False), optgap.make_task("regulator"))
    units = []
    for size in (1, 0.5, 1e-4):
        trainer.minibatches(replace(rollout, rewards=size * rollout.rewards))
        units.append(trainer.agent.value_unit[0])
    assert np.array(units) / units[0] == pytest.approx([1, 1, 3e-4])
