"""Transitions per second of PPO beside its peers, with equal networks, epochs and minibatches.

All train on broker-full-xi100 with 64 envs × 256 steps, 4 epochs and minibatches of 4,096, and none validates.
The peers get the same compiled game and the same settings of the allocator. Needs plugins/sb3 installed.
"""

import measure  # isort: skip
import warnings

import gymnasium
import numpy as np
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
from optgap_controllers import learners
from optgap_controllers.neural.ppo import Trainer

ENVS, STEPS, EPOCHS, MINIBATCH, ROUNDS = 64, 256, 4, 4096, 2
TASK = optgap.make_task("broker-full-xi100", budget=10**9)


def ours(kind, **options):
    sizes = {"envs": ENVS, "rollout_steps": STEPS, "epochs": EPOCHS, "minibatch": MINIBATCH}
    trainer = Trainer(kind(time_inputs=False, **sizes, **options), TASK)
    return lambda: [trainer.iterate(0.5) for _ in range(ROUNDS)]


def stable_baselines(kind, policy, **network):
    sizes = {"n_steps": STEPS, "n_epochs": EPOCHS, "batch_size": MINIBATCH}
    model = kind(policy, ScaledVecEnv(TASK, ENVS, 5.0), policy_kwargs=network, device="cpu", **sizes)
    return lambda: model.learn(ROUNDS * ENVS * STEPS, reset_num_timesteps=False)


def stock_tianshou():
    def scaled_env():
        env = TASK.env()
        return gymnasium.wrappers.TransformObservation(
            env, lambda obs: np.float32((obs - TASK.observation_centre) / TASK.observation_scale), None
        )

    def layers():
        return Net(state_shape=len(TASK.fields), hidden_sizes=[64, 64], activation=torch.nn.Tanh)

    policy = ProbabilisticActorPolicy(
        actor=ContinuousActorProbabilistic(preprocess_net=layers(), action_shape=1, unbounded=True),
        dist_fn=lambda moments: torch.distributions.Independent(torch.distributions.Normal(*moments), 1),
        action_space=TASK.action_space,
    )
    critic = ContinuousCritic(preprocess_net=layers())
    algorithm = PPO(policy=policy, critic=critic, optim=AdamOptimizerFactory(), max_batchsize=MINIBATCH)
    collector = Collector(algorithm, DummyVectorEnv([scaled_env] * ENVS), VectorReplayBuffer(ENVS * STEPS, ENVS))
    settings = OnPolicyTrainerParams(
        training_collector=collector,
        max_epochs=1,
        epoch_num_steps=ROUNDS * ENVS * STEPS,
        collection_step_num_env_steps=ENVS * STEPS,
        update_step_num_repetitions=EPOCHS,
        batch_size=MINIBATCH,
        verbose=False,
        show_progress=False,
    )
    return lambda: algorithm.run_training(settings)


warnings.simplefilter("ignore")
recurrent = stable_baselines(RecurrentPPO, "MlpLstmPolicy", lstm_hidden_size=64, net_arch=[])
PAIRS = [
    ("`ppo-ffnn`", ours(learners.PPO), "Stable-Baselines3", stable_baselines(stable_baselines3.PPO, "MlpPolicy")),
    ("`ppo-ffnn`", ours(learners.PPO), "stock Tianshou", stock_tianshou()),
    ("`ppo-lstm`", ours(learners.RecurrentPPO), "sb3-contrib", recurrent),
    ("`ppo-lstm:chunk_steps=256`", ours(learners.RecurrentPPO, chunk_steps=256), "sb3-contrib", recurrent),
]
measure.show("learner", "transitions/s", "peer", "transitions/s", "ratio")
for name, work, peer_name, peer in PAIRS:
    own, other = (ROUNDS * ENVS * STEPS / seconds for seconds in measure.fastest(work, peer, repeats=4))
    measure.show(name, f"{own:,.0f}", peer_name, f"{other:,.0f}", f"{own / other:.1f}×")
