"""Regret on the same seeds with plain torch networks and with our own, to show that speed costs no learning."""

import measure  # isort: skip
import sys
from pathlib import Path

import numpy as np
import torch
from optgap_controllers.learners import PPO

import optgap
from optgap_controllers.neural import agent, networks
from support import plain_figures

sys.path.append(str(Path(__file__).parents[1]))
from test_learners import torch_layers


class PlainTorch(networks.FeedForward):
    def forward(self, chunks):
        parts = self.flat.split([array.size for array in self.weights.values()])
        weights = {
            name: part.view(array.shape) for (name, array), part in zip(self.weights.items(), parts, strict=True)
        }
        return torch_layers(weights, torch.from_numpy(chunks.inputs).flatten(0, 1))

    def run(self, chunks):
        with torch.no_grad():
            return self.forward(chunks).numpy(), chunks.memory, None


def regret(seed):
    task = optgap.make_task("broker-full-xi0:steps=250", seed=seed, budget=500_000)
    return plain_figures(task._game, PPO().fit(task), "tune", 2000)["loss"].mean()


measure.show("networks", "regret of seeds 0 to 4", "mean")
for name, agent.FeedForward in [("plain torch", PlainTorch), ("ours", networks.FeedForward)]:
    regrets = [regret(seed) for seed in range(5)]
    measure.show(name, ", ".join(f"{value:.4f}" for value in regrets), f"{np.mean(regrets):.4f}")
