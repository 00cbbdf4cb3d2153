"""The learners: that their training is what it claims to be, and that they learn."""

import copy

import numpy as np
import pytest
import torch
from tianshou.algorithm import PPO as StockPPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch

import optgap
from optgap.registry import Registry
from optgap.rollout import score
from optgap.task import Task
from optgap_controllers import learners
from optgap_controllers.neural.agent import Agent
from optgap_controllers.neural.kernels import advantages
from optgap_controllers.neural.networks import Chunks, FeedForward, Recurrent, Scheduled
from optgap_controllers.neural.ppo import Trainer
from optgap_controllers.neural.rewards import training_rewards
from optgap_controllers.neural.update import gaussian
from optgap_controllers.sysid.controller import SysidLQR
from random_games import random_game
from support import SMALL, scenario
from test_games import coarse

ENTRIES = Registry().entries["controller"].values()
LEARNERS = [e.cls for e in ENTRIES if e.cls.seeded and e.origin.startswith("optgap_controllers")]


@pytest.fixture(autouse=True)
def _short_validation(monkeypatch):
    monkeypatch.setattr("optgap.task.VALIDATION_STEPS", 20_000)


def fitted(controller, spec, budget, seed=0):
    task = optgap.make_task(spec, access=controller.access, budget=budget, seed=seed)
    return controller.fit(task), task


def regret(policy, task, paths=300):
    return score(task._game, policy, "tune", paths).per_path["loss"].mean()


def torch_layers(weights, inputs):
    first = torch.tanh(inputs @ weights["first"] + weights["first_bias"])
    return torch.tanh(first @ weights["second"] + weights["second_bias"]) @ weights["head"] + weights["head_bias"]


def torch_lstm(weights, chunks):
    units = len(weights["head"])
    shown, cell = torch.tensor(chunks.memory).split(units, dim=1)
    admit, keep, show, candidate = weights["gates"].T.split(units)
    gates, outputs = torch.cat([admit, keep, candidate, show]), []
    for inputs, fresh in zip(torch.tensor(chunks.inputs), torch.tensor(chunks.fresh)[..., None], strict=True):
        memory = shown * ~fresh, cell * ~fresh
        shown, cell = torch.lstm_cell(
            inputs, memory, gates[:, units:-1], gates[:, :units], gates[:, -1], 0 * gates[:, -1]
        )
        outputs.append(shown @ weights["head"] + weights["head_bias"])
    return torch.cat(outputs)


def torch_scheduled(weights, chunks):
    rows = torch.tensor(chunks.inputs).flatten(0, 1)
    orders = torch.arange(len(weights["series"]))
    basis = torch.cos(orders * torch.acos(rows[:, :1])) / orders.clamp(min=1)
    terms = torch.cat([torch.ones(len(rows), 1), rows[:, 1:]], dim=1)
    return torch.einsum("rot,rt->ro", torch.sinh(torch.einsum("rd,dot->rot", basis, weights["series"])), terms)


@pytest.mark.parametrize("kind", ["ffnn", "lstm", "linear"])
def test_outputs_and_gradients_equal_torchs(kind):
    random = np.random.default_rng(0)
    network, reference = {
        "ffnn": (FeedForward(random, 5, 8, 2, 1), lambda w, c: torch_layers(w, torch.tensor(c.inputs).flatten(0, 1))),
        "lstm": (Recurrent(random, 5, 8, 2, 1), torch_lstm),
        "linear": (Scheduled(random, 5, 3, 2, 0.5), torch_scheduled),
    }[kind]
    network.flat.data += 0.1 * torch.tensor(random.standard_normal(len(network.flat), np.float32))
    inputs = random.standard_normal((6, 100, 5), np.float32)
    inputs[..., 0] = random.integers(-64, 65, (6, 100)) / 64
    chunks = Chunks(
        inputs, random.standard_normal((100, network.memory_size), np.float32), random.random((6, 100)) < 0.2
    )
    weights = {name: torch.tensor(array, requires_grad=True) for name, array in network.weights.items()}
    ours, theirs, slope = network(chunks), reference(weights, chunks), torch.tensor(random.random((600, 2), np.float32))
    assert ours.detach().numpy() == pytest.approx(theirs.detach().numpy(), abs=1e-4)
    ((ours + theirs) * slope).sum().backward()
    for name, gradient in network.named(network.flat.grad.numpy()).items():
        assert gradient == pytest.approx(weights[name].grad.numpy(), rel=1e-3, abs=1e-3), name


def test_one_update_equals_stock_tianshous_on_plain_torch_networks():
    options = learners.PPO(envs=16, rollout_steps=32, epochs=3, minibatch=512, learning_rate=0.003)
    task = optgap.make_task(SMALL)
    trainer = Trainer(options, task)
    rollout = trainer.collector.collect(0)
    minibatches = trainer.minibatches(rollout)

    class Plain(torch.nn.Module):
        def __init__(self, network):
            super().__init__()
            self.weights = torch.nn.ParameterDict({n: torch.tensor(w) for n, w in network.weights.items()})

        def forward(self, obs, state=None, info=None):
            outputs = torch_layers(self.weights, obs)
            return outputs if info is None else (outputs, None)

    actor, critic = Plain(trainer.agent.actor), Plain(trainer.agent.critic)
    policy = ProbabilisticActorPolicy(
        actor=actor,
        dist_fn=lambda mean: torch.distributions.Independent(torch.distributions.Normal(mean, rollout.width), 1),
        action_space=task.action_space,
        action_scaling=False,
    )
    stock = StockPPO(policy=policy, critic=critic, optim=AdamOptimizerFactory(0.003), ent_coef=0, max_grad_norm=0.5)
    ((chunks, columns),) = minibatches.shuffled(512)
    named = dict(zip(["act", "logp_old", "adv", "returns"], map(torch.tensor, columns), strict=True))
    before = copy.deepcopy(trainer.agent.actor.weights)
    stock._update_with_batch(Batch(obs=torch.tensor(chunks[0].inputs[0]), info=np.zeros(512), **named), 512, 3)
    trainer.updater.update(minibatches, rollout.width, 0.003)
    for ours, theirs in ((trainer.agent.actor, actor), (trainer.agent.critic, critic)):
        for name, weights in ours.weights.items():
            assert abs(weights - theirs.weights[name].detach().numpy()).mean() < 1e-5, name
    assert abs(trainer.agent.actor.weights["second"] - before["second"]).mean() > 1e-3


def test_advantages_by_hand():
    rewards, values = np.array([[1.0], [2.0], [3.0]]), np.array([[0.5], [1.0], [2.0], [4.0]])
    found = advantages(rewards, values, np.array([[False], [True], [False]]), 0.9, 0.5)
    assert found.ravel() == pytest.approx([1 + 0.9 - 0.5 + 0.45 * (2 - 1), 2 - 1, 3 + 3.6 - 2])


def test_the_lstm_update_replays_the_rollout_and_trains_its_recurrent_weights():
    trainer = Trainer(learners.RecurrentPPO(envs=8, rollout_steps=64, minibatch=128), optgap.make_task(SMALL))
    trainer.iterate(0)
    rollout, actor = trainer.collector.collect(0), trainer.agent.actor
    assert rollout.fresh.any()
    assert (abs(rollout.raw * trainer.task.action_scale) > 100).any()  # so the likelihood is the raw action's
    for (chunks, _), (raw, recorded, *_) in trainer.minibatches(rollout).shuffled(128):
        actor.zero_grad()
        replayed = gaussian(actor(chunks), rollout.width).log_prob(torch.tensor(raw))
        assert replayed.detach().numpy() == pytest.approx(recorded, abs=1e-5)
        replayed.sum().backward()
        assert actor.named(actor.flat.grad.numpy())["gates"][:64].all()


class Recall(optgap.Game):
    """A cue of ±1 shows at the first step only, and the last action must repeat it."""

    steps, fields, noises, action_low, action_high = 4, ("cue",), 1, -2.0, 2.0

    def start(self, noise):
        return np.sign(noise)

    def observe(self, step, state):
        return state * np.reshape(step == 0, (-1, 1))

    def step(self, step, state, action, noise):
        return state, -((action - state)[:, 0] ** 2) * (step == 3)


def test_only_the_lstm_solves_a_memory_task(tmp_path):
    sizes = {"envs": 64, "rollout_steps": 16, "minibatch": 512, "exploration": 0.5, "final_exploration": 0.2}
    losses = []
    for kind in (learners.RecurrentPPO, learners.PPO):
        task = Task(Recall(), "transitions", 0, 60_000, tmp_path)
        losses.append(regret(kind(**sizes, gae_lambda=0.9, validations=4).fit(task), task))
    assert losses[0] < 0.05 < 0.9 < losses[1]


def test_shaping_telescopes_and_guidance_is_minus_the_regret():
    task = optgap.make_task(SMALL, access="nominal")
    shaped = learners.ShapedPPO(envs=1, rollout_steps=50)
    rollout = Trainer(shaped, task).collector.collect(0)
    assert training_rewards(shaped, task, rollout).sum() == pytest.approx(rollout.rewards.sum() - task.model.optimum)
    executed = (rollout.raw[:, 0] * task.action_scale).clip(-100, 100)
    lost = task.model.loss(rollout.clocks[:-1, 0], rollout.states[:-1, 0], executed)
    assert training_rewards(learners.GuidedPPO(gamma=1), task, rollout)[:, 0] == pytest.approx(-lost, abs=1e-9)


@pytest.mark.parametrize("spec", ["broker-cost-half:steps=50", "broker-aggregate-xi100:steps=50"])
def test_a_residual_starts_as_its_base_and_validation_can_keep_it_so(spec):
    policy, task = fitted(learners.ResidualPPO(learning_rate=1, validations=2), spec, 40_000)
    base, _ = fitted(Registry().find("controller", "certainty-equivalent").cls(), spec, 0)
    assert regret(policy, task) == regret(base, task)
    assert [used for used, name, _ in task._curve if name == "validation"][-1] >= 40_000


@pytest.mark.parametrize("kind", LEARNERS, ids=lambda kind: kind.name)
def test_a_seed_gives_one_result_and_the_weights_restore_it(kind):
    options = {"validations": 1, "envs": 64, "rollout_steps": 16} if kind is not SysidLQR else {}
    spec = "broker-partial-xi100:steps=50,cost_shift=0.5"
    (policy, task), (_, again), (_, other) = (fitted(kind(**options), spec, 8192, seed) for seed in (0, 0, 1))
    assert task._curve == again._curve != other._curve
    assert [file.name for file in task.directory.iterdir()] == ["weights.safetensors"]
    assert regret(kind(**options).load(task), task) == regret(policy, task)


@pytest.mark.parametrize(
    "spec",
    [*map(coarse, ["execution-hidden-signal", "execution-almgren-chriss", "market-making", "broker-impact-uncertain"]),
     "portfolio:steps=20,assets=20"],
)  # fmt: skip
def test_every_learner_runs_on_every_kind_of_game(spec):
    for kind in LEARNERS:
        controller = kind() if kind is SysidLQR else kind(validations=1, envs=32, rollout_steps=16)
        if reason := controller.unsupported(scenario(spec)):
            assert (kind, reason[-6:]) == (SysidLQR, "not 80")
        else:
            assert np.isfinite(regret(*fitted(controller, spec, 30_000 if kind is SysidLQR else 1024), paths=20))


def test_dropped_inputs_do_not_reach_the_network():
    task = optgap.make_task(SMALL)
    agent, observations = Agent(learners.PPO(drop="[price,time]"), task), np.ones((4, 7))
    observations[1, 0], observations[2, 1], observations[3, 2] = 0.5, 7, 2
    agent.reset(4)
    actions = agent(task.observation(observations))[:, 0]
    assert actions[0] == actions[1] == actions[2] != actions[3]


def test_ablations_change_what_is_trained_on():
    def returns(**options):
        trainer = Trainer(learners.PPO(envs=4, gae_lambda=0, gamma=0, **options), optgap.make_task(SMALL))
        rollout = trainer.collector.collect(0)
        return next(trainer.minibatches(rollout).shuffled(256))[1][3], rollout

    (plain, rollout), (scaled, _), (_, ablated) = returns(), returns(reward_scale=100), returns(reward="first-order")
    assert scaled == pytest.approx(100 * plain, rel=1e-4, abs=1e-4)
    assert np.array_equal(ablated.inputs, rollout.inputs)
    assert not np.allclose(ablated.rewards, rollout.rewards)
    assert returns(exploration=0.1)[1].raw.std() == pytest.approx(0.1, rel=0.2)


def test_divergence_fails_loudly():
    with pytest.raises((FloatingPointError, ValueError), match=r"diverged|not finite"):
        fitted(learners.GuidedPPO(learning_rate=1e4), SMALL, 200_000)


@pytest.mark.parametrize(
    ("controller", "spec", "most"),
    [
        (learners.PPO(), SMALL, 2.0),
        (learners.Supervised(), SMALL, 0.02),
        (learners.RecurrentSupervised(), SMALL, 0.05),
        (learners.GuidedPPO(), SMALL + ",max_speed=inf", 0.003),
        (learners.FilteredPPO(), "broker-partial-xi100:steps=50,max_speed=inf", 0.075),  # the floor is 0.064
        (learners.GuidedResidualPPO(), "broker-cost-half:steps=50,max_speed=inf", 0.03),  # frozen has 0.14
    ],
    ids=str,
)
def test_it_learns(controller, spec, most):
    assert regret(*fitted(controller, spec, 500_000)) < most < regret(*fitted(controller, spec, 0)) / 3


@pytest.mark.parametrize("kind", [learners.GuidedPPO, learners.FilteredPPO])
def test_guided_learners_never_read_the_models_policy(kind):
    task = optgap.make_task("broker-partial-xi100:steps=50", access="nominal", budget=20_000)
    task.model.analytic = task.model.optimal = task.model.analytic_gain = task.model.loss = None
    task.validate = lambda policy: -task.remaining
    object.__setattr__(task.model.solution, "gain", None)
    assert kind().fit(task).actor.weights["series"].std() > 0.02  # it trained: it starts at 0.01


@pytest.mark.parametrize(("seed", "states", "actions"), [(0, 3, 1), (1, 4, 2), (2, 5, 3), (3, 6, 2)])
def test_sysid_learns_random_dense_games_with_several_actions(seed, states, actions, tmp_path):
    task = Task(random_game(seed, states, actions, 30), "transitions", seed, 100_000, tmp_path)
    assert regret(SysidLQR().fit(task), task) < 0.01 * regret(lambda obs: np.zeros((len(obs), actions)), task)


def test_the_critic_diagnostic_tells_a_true_critic_from_a_blind_one():
    spec = "broker-full-xi100:steps=50,max_speed=inf"
    game = scenario(spec).game

    def state(obs):
        return np.column_stack([obs[name] for name in game.states])

    def diagnose(critic):
        return optgap.diagnose_critic(spec, lambda o: game.optimal(o.step, state(o)), critic, rollouts=200)

    exact = diagnose(lambda obs: game.value(obs.step, state(obs)))
    coarse_critic = diagnose(lambda obs: 0.8 * game.value(obs.step, state(obs)))
    assert min(exact.across_states, coarse_critic.across_states) > 0.9
    assert exact.across_actions > 0.8 > 0.4 > coarse_critic.across_actions
