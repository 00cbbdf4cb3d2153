"""Scoring, noise included: a linear policy beside a plain NumPy loop, and a trained network beside plain torch."""

import measure  # isort: skip
import sys

import numpy as np
import torch

import optgap
from support import CONTROLLERS, plain, plain_figures, scenario
from support.torch_networks import torch_layers

GAMES = ["broker-full-xi100", "broker-cost-nonlinear", "broker-impact-uncertain", "execution-transient"]
GAMES += ["portfolio", "market-making", "regulator"]


def scoring(game, policy, paths):
    return lambda: plain_figures(game, policy, "tune", paths)


def beside_numpy(name, paths):
    options = scenario(name)
    game, (loop, rule, policy) = options.game, plain.case(name)
    random = np.random.Generator(np.random.SFC64(0))  # NumPy's fastest
    # The plain market maker draws its orders as uniforms, which is cheaper than through a normal.
    width, extras = (1, [lambda _: random.random(paths)]) if loop is plain.market_making else (game.noises, [])

    def peer():
        loop(options, game, rule, (random.standard_normal((width, paths)).T for _ in range(game.steps + 1)), *extras)

    return measure.fastest(scoring(game, policy, paths), peer, repeats=3 if paths * game.steps > 2e7 else 7)


class InTorch:
    """An agent's actor as torch's own operations, with the same weights and inputs."""

    def __init__(self, agent):
        self.agent = agent
        weights = {name: torch.tensor(each) for name, each in agent.actor.weights.items()}
        self.ffnn = {name.removeprefix("ffnn."): each for name, each in weights.items()}
        self.head = weights.get("lstm.head")
        if self.head is not None:
            input_gate, forget_gate, output_gate, candidate = weights["lstm.gates"].T.split(64)
            gates = torch.cat([input_gate, forget_gate, candidate, output_gate])
            self.cell = [each.contiguous() for each in (gates[:, 64:-1], gates[:, :64], gates[:, -1], 0 * gates[:, -1])]

    def reset(self, paths):
        self.memory = (torch.zeros(paths, 64),) * 2

    @torch.inference_mode()
    def __call__(self, obs):
        inputs = torch.from_numpy(self.agent.inputs(obs.step, np.asarray(obs)))
        outputs = torch_layers(self.ffnn, inputs)
        if self.head is not None:
            self.memory = torch.lstm_cell(inputs, self.memory, *self.cell)
            outputs += 0.1 * self.memory[0] @ self.head
        return outputs.numpy() * self.agent.task.action_scale


def beside_torch(name, paths, spec="broker-full-xi100:steps=500"):
    agent = CONTROLLERS[name]().fit(optgap.make_task(spec, budget=50_000))
    game = scenario(spec).game
    return measure.fastest(scoring(game, agent, paths), scoring(game, InTorch(agent), paths))


for names, race, peer in [(GAMES, beside_numpy, "NumPy"), (["ppo-ffnn", "ppo-lstm"], beside_torch, "torch")]:
    measure.show("work", "paths", "optgap, s", f"plain {peer}, s", "ratio")
    for name in (name for name in names if name.startswith(tuple(sys.argv[1:]) or "")):
        for paths in (250, 10_000):
            own, other = race(name, paths)
            measure.show(f"`{name}`", f"{paths:,}", f"{own:.3f}", f"{other:.3f}", f"{other / own:.1f}×")
