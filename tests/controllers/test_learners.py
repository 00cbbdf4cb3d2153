"""What holds for every learner, and that each learns."""

import numpy as np
import pytest

import optgap
from optgap.scoring.fitting import curves_in, unsupported
from optgap_controllers.neural import controllers as learners
from support import CONTROLLERS, SMALL, coarse, regret, scenario, task_and_ledger

LEARNERS = [name for name, cls in CONTROLLERS.items() if cls.seeded]


def small(name):
    sizes = {"envs": 32, "rollout_steps": 16} if issubclass(CONTROLLERS[name], learners.Neural) else {}
    sizes |= {"levels": 5} if name == "dqn" else {}
    return CONTROLLERS[name](**sizes, **({} if name in ("sysid-lqr", "fitted-q") else {"validations": 1}))


def fitted(controller, spec, budget, seed=0):
    task, ledger = task_and_ledger(scenario(spec).game, controller.access, budget, seed)
    return controller.fit(task), task, ledger


def regret_after(controller, spec, budget):
    return regret(scenario(spec).game, fitted(controller, spec, budget)[0])


@pytest.mark.parametrize("name", LEARNERS)
def test_a_seed_gives_one_result_and_the_weights_restore_it(name):
    spec = "broker-partial-xi100:steps=50,cost_shift=0.5"
    fits = [fitted(small(name), spec, 8192, seed) for seed in (0, 0, 1)]
    first, again, other = (curves_in(ledger)["regret"].tolist() for _, _, ledger in fits)
    assert first == again != other
    policy, task, _ = fits[0]
    assert [file.name for file in task.directory.iterdir()] == ["weights.safetensors"]
    assert regret(scenario(spec).game, small(name).load(task)) == regret(scenario(spec).game, policy)


@pytest.mark.parametrize(
    "spec",
    [
        *map(coarse, ["execution-hidden-signal", "regulator", "market-making", "broker-impact-uncertain"]),
        *map(coarse, ["signal-band", "signal-limit"]),
        "portfolio:steps=20,assets=20",
    ],
)
def test_every_learner_runs_on_every_kind_of_game(spec):
    for name in LEARNERS:
        if reason := unsupported(small(name), scenario(spec)):
            causes = {"pathwise": "jumps", "fitted-q": "not 80", "dqn": "one action"}
            assert causes.get(name, "no value function") in reason
            assert name in causes or spec.startswith("signal")
        else:
            assert np.isfinite(regret_after(small(name), spec, 4096)), name


@pytest.mark.parametrize("name", ["sysid-lqr", "fitted-q", "pathwise"])
def test_a_learner_of_whole_episodes_refuses_a_budget_that_holds_none(name):
    with pytest.raises(optgap.InputError, match="a budget of at least 50"):
        fitted(small(name), "regulator:steps=50", 49)


@pytest.mark.parametrize(
    ("name", "spec", "budget", "most"),
    [
        ("ppo-ffnn", SMALL, 300_000, 2.0),
        ("ppo-ffnn", "regulator", 300_000, 8.0),
        ("ppo-paired", "regulator", 300_000, 4.0),  # half the rule of thumb's
        ("ppo-paired", "signal-band:steps=50", 500_000, 10.0),
        ("sac", "portfolio:steps=20", 100_000, 0.04),
        ("fitted-q", "broker-full-xi100:steps=250,max_speed=inf", 500_000, 0.03),  # the rule of thumb has 0.26
        ("dqn", "american-put:steps=10", 100_000, 0.05),
        ("ppo-ffnn", "american-put:steps=10", 100_000, 0.05),
        ("fitted-q", "execution-transient", 500_000, 0.02),
        ("supervised-ffnn", SMALL, 500_000, 0.02),
        ("supervised-lstm", SMALL, 500_000, 0.05),
        ("ppo-guided", SMALL + ",max_speed=inf", 500_000, 0.003),
        ("ppo-filtered", "broker-partial-xi100:steps=50,max_speed=inf", 500_000, 0.075),  # the floor is 0.064
        ("ppo-residual-guided", "broker-cost-half:steps=50,max_speed=inf", 500_000, 0.03),
        ("pathwise", "broker-cost-half:steps=50", 100_000, 0.04),
        ("pathwise", "option-hedging:steps=5", 100_000, 0.005),
    ],
)
def test_it_learns(name, spec, budget, most):
    controller = CONTROLLERS[name]()
    policy, _, ledger = fitted(controller, spec, budget)
    untrained_regret = curves_in(ledger)["regret"][0][1]
    assert regret(scenario(spec).game, policy) < most < untrained_regret / 2


def test_the_plain_residual_learns_to_correct_a_wrong_model():
    spec = "broker-cost-half:steps=50,max_speed=inf"
    base = regret_after(CONTROLLERS["frozen"](), spec, 0)
    assert regret_after(learners.ResidualPPO(learning_rate=3e-4), spec, 1_000_000) < 0.9 * base


@pytest.mark.parametrize("spec", ["broker-cost-half:steps=50", "broker-aggregate-xi100:steps=50"])
def test_a_residual_starts_as_its_base_and_validation_can_keep_it_so(spec):
    policy, _, ledger = fitted(learners.ResidualPPO(learning_rate=1, validations=2), spec, 40_000)
    assert regret(scenario(spec).game, policy) == regret_after(CONTROLLERS["certainty-equivalent"](), spec, 0)
    assert curves_in(ledger)["validation"][-1, 0] >= 40_000


class Recall(optgap.Game):
    """A cue of ±1 shows at the first step only, and the last action must repeat it."""

    steps, fields, noises, action_low, action_high = 4, ("cue",), 1, -2.0, 2.0

    def start(self, noise):
        return np.sign(noise)

    def observe(self, step, state):
        return state * np.reshape(step == 0, (-1, 1))

    def step(self, step, state, action, noise):
        return state, -((action - state)[:, 0] ** 2) * (step == 3)


def test_only_the_lstm_solves_a_memory_task():
    sizes = {"envs": 64, "rollout_steps": 16, "minibatch": 512, "learning_rate": 0.003, "validations": 4}
    sizes |= {"exploration": 0.5, "final_exploration": 0.2, "gae_lambda": 0.9}
    lstm, ffnn = (
        regret(Recall(), kind(**sizes).fit(task_and_ledger(Recall(), budget=60_000)[0]))
        for kind in (learners.RecurrentPPO, learners.FeedForwardPPO)
    )
    assert lstm < 0.05 < 0.9 < ffnn


def test_divergence_fails_loudly():
    with pytest.raises((FloatingPointError, ValueError), match=r"diverged|not finite"):
        fitted(learners.GuidedPPO(learning_rate=1e4), SMALL, 200_000)


@pytest.mark.parametrize("kind", [learners.GuidedPPO, learners.FilteredPPO])
def test_guided_learners_never_read_the_models_policy(kind):
    task = optgap.make_task("broker-partial-xi100:steps=50", access="nominal", budget=20_000)
    task.model.analytic = task.model.optimal = None
    task.validate = lambda policy: -task.remaining
    object.__setattr__(task.model.solution, "gain", None)
    assert kind().fit(task).actor.weights["series"].std() > 0.02  # it trained: it starts at 0.01
