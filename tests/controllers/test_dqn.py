"""That our DQN is Tianshou's, and that both learners of choices find the best ones."""

import copy

import numpy as np
import pytest
import torch
from gymnasium.spaces import Discrete
from tianshou.algorithm import DQN as StockDQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch

import optgap
from optgap_controllers.dqn.controller import DQN
from optgap_controllers.dqn.policy import GreedyPolicy
from optgap_controllers.dqn.settings import Settings
from optgap_controllers.dqn.trainer import Trainer
from optgap_controllers.neural.controllers import FeedForwardPPO
from optgap_controllers.neural.exploration import exploration_for
from support import coarse
from support.torch_networks import torch_layers

PUT = "american-put:steps=10"


class Dueling(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.weights = torch.nn.ParameterDict({name: torch.tensor(each) for name, each in network.weights.items()})

    def forward(self, obs, state=None, info=None):
        outputs = torch_layers(self.weights, torch.as_tensor(obs))
        return outputs[:, :1] + outputs[:, 1:] - outputs[:, 1:].mean(1, keepdim=True), None


def test_an_update_equals_stock_tianshous_double_dqn_on_a_plain_dueling_network():
    trainer = Trainer(Settings.of(DQN(huber=0.5)), optgap.make_task(PUT))
    for progress in (0.0, 0.5):  # so that the target network lags
        trainer.iterate(progress)
    ours = trainer.policy.values.network
    before = copy.deepcopy(ours.weights)
    network, target = Dueling(ours), Dueling(trainer.target.network)
    drawn = trainer.replay.sample(256, trainer.random)
    policy = DiscreteQLearningPolicy(model=network, action_space=Discrete(2))
    stock = StockDQN(policy=policy, optim=AdamOptimizerFactory(0), huber_loss_delta=0.5)
    with torch.no_grad():
        ahead = target(drawn.next_observations)[0].gather(1, network(drawn.next_observations)[0].argmax(1)[:, None])
    returns = drawn.returns / trainer.reward_unit + drawn.discounts * ahead.numpy()[:, 0]
    stock._update_with_batch(
        Batch(obs=drawn.observations, act=drawn.actions[:, 0].astype(int), returns=returns, info={})
    )
    trainer.update(drawn)
    for name, gradient in ours.named(trainer.optimiser.gradient).items():
        assert gradient == pytest.approx(network.weights[name].grad.numpy(), abs=1e-4), name
        assert not np.array_equal(ours.weights[name], before[name])


@pytest.mark.parametrize(
    ("name", "levels", "actions"),
    [("signal-limit", 5, [0, -2, -4, 2, 4]), ("signal-limit", 2, [0, 4]), ("option-hedging", 3, [0, 0.5, 1])],
)
def test_levels_span_the_action_and_start_with_idling(name, levels, actions):
    policy = GreedyPolicy(Settings.of(DQN(levels=levels)), optgap.make_task(coarse(name)))
    assert policy.actions == pytest.approx(actions)


def test_with_levels_it_beats_the_rule_of_thumb_under_a_position_limit():
    spec = coarse("signal-limit")
    policy = DQN(levels=5, validations=1).fit(optgap.make_task(spec, budget=100_000))
    learned, rule = (optgap.evaluate(each, spec, paths=200).rows.regret[0] for each in (policy, "heuristic"))
    assert learned < rule / 4


def test_ppo_draws_a_choice_with_the_chance_that_its_update_assumes():
    exploration = exploration_for(FeedForwardPPO(), optgap.make_task(PUT))
    logits = np.log([[0.7, 0.2, 0.1]], dtype=np.float32) + 3
    noise = exploration.noise(np.random.default_rng(0), (40_000, 3))
    sampled = logits + noise
    assert np.bincount(sampled.argmax(1)) / 40_000 == pytest.approx([0.7, 0.2, 0.1], abs=0.01)
    chances = np.exp(exploration.log_probability(logits.repeat(40_000, axis=0), sampled))
    assert chances == pytest.approx(np.array([0.7, 0.2, 0.1])[sampled.argmax(1)], rel=1e-5)
