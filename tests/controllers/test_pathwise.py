"""What `pathwise` finds out about a game, and that its control variates are what they claim to be."""

import numpy as np
import pytest
import torch

import optgap
from optgap_controllers.pathwise import control_variate, probes, trainer
from optgap_controllers.pathwise.controller import Pathwise
from optgap_controllers.pathwise.policy import Policy
from support import as_scenario, coarse


def task_for(spec, budget=10**6):
    return optgap.make_task(spec, access="simulator", budget=budget)


@pytest.mark.parametrize(
    ("name", "places", "jumps"),
    [
        ("signal-band", [None], False),
        ("signal-limit", [None], True),
        ("option-hedging", [0], False),
        ("merton", [0], False),
        ("broker-cost-nonlinear", [], False),
        ("regulator", [], False),
    ],
)
def test_it_finds_where_a_cost_has_its_kink_and_whether_the_formula_jumps(name, places, jumps):
    task = task_for(coarse(name))
    assert (probes.resting_places(task), probes.analytic_jumps(task)) == (places, jumps)


def test_it_starts_as_the_formula():
    task = task_for(coarse("option-hedging"))
    policy, states = Policy(8, task), probes.typical_states(task)
    policy.reset(len(states))
    actions = policy(task.observation(np.column_stack([np.zeros(len(states)), task.model.observe(0, states)])))
    assert actions == pytest.approx(task.model.analytic(0, states))


def test_the_variate_from_matrices_is_the_one_from_differences(monkeypatch):
    task = task_for("portfolio:steps=5")
    noise = task.simulator.noise(4)
    inputs = [torch.randn(4, size, dtype=torch.float64, requires_grad=True) for size in (9, 3)]
    quick = control_variate.control_variate(task)(2, *inputs, noise)
    monkeypatch.setattr(control_variate, "is_linear_quadratic", lambda *arguments: False)
    plain = control_variate.control_variate(task)(2, *inputs, noise)
    for found, expected in zip(*(torch.autograd.grad(each.sum(), inputs) for each in (quick, plain)), strict=True):
        assert found.numpy() == pytest.approx(expected.numpy(), rel=1e-5, abs=1e-8)


def test_under_a_risk_aversion_the_variate_cuts_the_noise_and_leaves_the_mean():
    task = task_for(coarse("option-hedging"))
    policy = Policy(8, task)
    bias = policy.network[-1].bias
    bias.data += 0.1

    def gradients(variate):
        return np.array(
            [torch.autograd.grad(trainer._payoff(policy, task, 1000, variate), bias)[0].item() for _ in range(30)]
        )

    cut, plain = gradients(control_variate.control_variate(task)), gradients(None)
    assert cut.std() < plain.std() / 2
    assert cut.mean() == pytest.approx(plain.mean(), abs=3 * plain.std() / 30**0.5)


class Restock(optgap.Game):
    """No formula is given, and the best action, max(x, 0), is at its bound half of the time."""

    steps, fields, noises, action_low, action_high = 3, ("x",), 1, 0.0, 5.0

    def start(self, noise):
        return noise

    def observe(self, step, state):
        return state

    def step(self, step, state, action, noise):
        return noise, -((action - state)[:, 0] ** 2)


def test_it_learns_from_nothing_and_off_a_bound():
    policy = Pathwise().fit(task_for(as_scenario(Restock()), 30_000))
    policy.reset(4)
    actions = policy(task_for(as_scenario(Restock())).observation([[0, -1], [0, -0.5], [0, 0.5], [0, 1.5]]))
    assert actions.clip(0, 5).ravel() == pytest.approx([0, 0, 0.5, 1.5], abs=0.1)
