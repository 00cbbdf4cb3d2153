"""Transitions per second of the learners beside its peers, with equal networks, epochs and minibatches.

DQN trains on american-put, and the rest on broker-full-xi100; PPO with 64 envs × 256 steps, 4 epochs and minibatches of 4,096, and none validates.
The peers get the same compiled game and the same settings of the allocator. Needs the extra `peers` and plugins/sb3.
"""

import measure  # isort: skip
import time
import warnings
from unittest import mock

import jax_peer
import stable_baselines3
import torch
from optgap_sb3.vec_env import ScaledVecEnv
from sb3_contrib import RecurrentPPO
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OnPolicyTrainerParams
from tianshou.utils.net.common import Net
from tianshou.utils.net.continuous import ContinuousActorProbabilistic, ContinuousCritic

import optgap
from optgap_controllers.dqn import controller as dqn_controller
from optgap_controllers.dqn import settings as dqn_settings
from optgap_controllers.dqn import trainer as dqn_trainer
from optgap_controllers.networks import feed_forward
from optgap_controllers.neural import controllers as learners
from optgap_controllers.neural.ppo import Trainer
from optgap_controllers.neural.settings import PPOSettings
from optgap_controllers.replay import STEPS_A_CHECK
from optgap_controllers.sac import controller, settings, trainer

measure.on_one_core()
ENVS, STEPS, EPOCHS, MINIBATCH, ROUNDS = 64, 256, 4, 4096, 2
TASK = optgap.make_task("broker-full-xi100", budget=10**9)
PUT = optgap.make_task("american-put", budget=10**9)


def ours(kind, **options):
    sizes = {"envs": ENVS, "rollout_steps": STEPS, "epochs": EPOCHS, "minibatch": MINIBATCH}
    ppo = Trainer(PPOSettings.of(kind(**{"time_inputs": False} | sizes | options)), TASK)
    return lambda: [ppo.iterate(0.5) for _ in range(ROUNDS)]


def compiled_jax():
    once = jax_peer.trainer(ENVS, STEPS, EPOCHS, MINIBATCH)
    return lambda: [once() for _ in range(ROUNDS)]


def our_sac():
    """As the peer: one update on 256 transitions after each step of the 64 environments."""
    sac = trainer.Trainer(settings.Settings.of(controller.SAC(envs=ENVS, updates=1, minibatch=256)), TASK)
    return lambda: [sac.iterate(0.5) for _ in range(ROUNDS * STEPS // STEPS_A_CHECK)]


def stable_baselines_sac():
    model = stable_baselines3.SAC(
        "MlpPolicy", ScaledVecEnv(TASK, ENVS), policy_kwargs={"net_arch": [64, 64]}, device="cpu"
    )
    return lambda: model.learn(ROUNDS * ENVS * STEPS, reset_num_timesteps=False)


def our_dqn():
    dqn = dqn_trainer.Trainer(dqn_settings.Settings.of(dqn_controller.DQN(envs=ENVS, updates=1, minibatch=256)), PUT)
    return lambda: [dqn.iterate(0.5) for _ in range(ROUNDS * STEPS // STEPS_A_CHECK)]


def stable_baselines_dqn():
    model = stable_baselines3.DQN("MlpPolicy", ScaledVecEnv(PUT, ENVS), batch_size=256, train_freq=1, device="cpu")
    return lambda: model.learn(ROUNDS * ENVS * STEPS, reset_num_timesteps=False)


def stable_baselines(kind, policy, **network):
    sizes = {"n_steps": STEPS, "n_epochs": EPOCHS, "batch_size": MINIBATCH}
    model = kind(policy, ScaledVecEnv(TASK, ENVS), policy_kwargs=network, device="cpu", **sizes)
    return lambda: model.learn(ROUNDS * ENVS * STEPS, reset_num_timesteps=False)


def stock_tianshou():
    def layers():
        return Net(state_shape=len(TASK.fields), hidden_sizes=[64, 64], activation=torch.nn.Tanh)

    policy = ProbabilisticActorPolicy(
        actor=ContinuousActorProbabilistic(preprocess_net=layers(), action_shape=1, unbounded=True),
        dist_fn=lambda moments: torch.distributions.Independent(torch.distributions.Normal(*moments), 1),
        action_space=TASK.env(scaled=True).action_space,
    )
    critic = ContinuousCritic(preprocess_net=layers())
    algorithm = PPO(policy=policy, critic=critic, optim=AdamOptimizerFactory(), max_batchsize=MINIBATCH)
    collector = Collector(
        algorithm, DummyVectorEnv([lambda: TASK.env(scaled=True)] * ENVS), VectorReplayBuffer(ENVS * STEPS, ENVS)
    )
    parameters = OnPolicyTrainerParams(
        training_collector=collector,
        max_epochs=1,
        epoch_num_steps=ROUNDS * ENVS * STEPS,
        collection_step_num_env_steps=ENVS * STEPS,
        update_step_num_repetitions=EPOCHS,
        batch_size=MINIBATCH,
        verbose=False,
        show_progress=False,
    )
    return lambda: algorithm.run_training(parameters)


warnings.simplefilter("ignore")
recurrent = stable_baselines(RecurrentPPO, "MlpLstmPolicy", lstm_hidden_size=64, net_arch=[])
FFNN, LSTM = learners.FeedForwardPPO, learners.RecurrentPPO
PAIRS = [
    ("`ppo-ffnn:time_inputs=true`", ours(FFNN, time_inputs=True), "compiled JAX", compiled_jax()),
    ("`ppo-ffnn`", ours(FFNN), "Stable-Baselines3", stable_baselines(stable_baselines3.PPO, "MlpPolicy")),
    ("`ppo-ffnn`", ours(FFNN), "stock Tianshou", stock_tianshou()),
    ("`ppo-lstm:network=lstm,chunk_steps=256`", ours(LSTM, network="lstm", chunk_steps=256), "sb3-contrib", recurrent),
    ("`sac`", our_sac(), "Stable-Baselines3", stable_baselines_sac()),
    ("`dqn`", our_dqn(), "Stable-Baselines3", stable_baselines_dqn()),
]


def share_outside_the_networks(work):
    inside = [0.0]

    def timed(kernel):
        def call(*arguments):
            started = time.perf_counter()
            outputs = kernel(*arguments)
            inside[0] += time.perf_counter() - started
            return outputs

        return call

    with mock.patch.multiple(
        feed_forward, _forward=timed(feed_forward._forward), _backward=timed(feed_forward._backward)
    ):
        started = time.perf_counter()
        for _ in range(10):
            work()
        return 1 - inside[0] / (time.perf_counter() - started)


measure.show("learner", "transitions/s", "peer", "transitions/s", "ratio")
for name, work, peer_name, peer in PAIRS:
    own, other = (ROUNDS * ENVS * STEPS / seconds for seconds in measure.fastest(work, peer, repeats=6))
    measure.show(name, f"{own:,.0f}", peer_name, f"{other:,.0f}", f"{own / other:.2f}×")
print(
    f"\nIn the first line, {share_outside_the_networks(PAIRS[0][1]):.0%} of our time is outside the networks' passes."
)
