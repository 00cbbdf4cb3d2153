"""Gradients through a game's own step, against torch's through its matrices."""

import numpy as np
import pytest
import torch

import optgap
from support import as_scenario
from support.random_games import random_game


def test_an_episodes_gradient_equals_torchs_own_and_only_forward_steps_are_charged():
    game = random_game(0, 3, 2, 6)
    task = optgap.make_task(as_scenario(game), access="simulator", budget=100)
    simulator = task.simulator
    gains = [torch.full((3, 2), -0.1, dtype=torch.float64, requires_grad=True) for _ in range(2)]
    state = plain = simulator.start(5)
    payoff = expected = 0
    for step in range(6):
        noise = simulator.noise(5)
        state, reward = simulator.step(step, state, simulator.observe(step, state)[:, 1:] @ gains[0], noise)
        payoff += reward.sum()
        both = torch.cat([plain, plain @ gains[1]], dim=1)
        expected += ((both @ torch.tensor(game.reward[step])) * both).sum()
        plain = both @ torch.tensor(game.dynamics[step]).T + noise @ torch.tensor(game.noise[step]).T
    (payoff + expected).backward()
    assert gains[0].grad.numpy() == pytest.approx(gains[1].grad.numpy(), rel=1e-6)
    assert task.remaining == 70


def test_the_gradient_of_a_nonlinear_step_passes_torchs_check():
    simulator = optgap.make_task("broker-cost-nonlinear:steps=50", access="simulator").simulator
    noise = simulator.noise(3)
    state = (simulator.start(noise) + 0.5).requires_grad_()
    action = torch.tensor([[5.0], [-40.0], [500.0]], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda *inputs: simulator.step(3, *inputs, noise), (state, action))


def test_stressed_training_noise_is_unbiased():
    simulator = optgap.make_task("broker-cost-half:steps=50", access="simulator").simulator
    noise, weights = (each.numpy() for each in simulator.stressed_noise(20_000))
    squared_flow = noise[-10:, :, 1].sum(axis=0) ** 2 / 10
    assert squared_flow.mean() > 1.5
    assert squared_flow @ weights == pytest.approx(1, abs=0.04)
    assert np.isclose(weights.sum(), 1)


def test_a_game_that_jumps_has_no_simulator():
    with pytest.raises(optgap.InputError, match="jumps"):
        optgap.make_task("market-making", access="simulator").simulator.start(1)
