"""Regret on the same seeds with plain torch networks and with our own, to show that speed costs no learning."""

import measure  # isort: skip
import numpy as np
import torch

import optgap
from optgap_controllers.networks.feed_forward import FeedForward
from optgap_controllers.neural import agent
from optgap_controllers.neural.controllers import FeedForwardPPO
from support.torch_networks import torch_layers

GAME = "regulator"


class PlainTorch(FeedForward):
    def forward_pass(self, sequences, keeps_tape=False):
        parts = self.flat.split([array.size for array in self.weights.values()])
        weights = {
            name: part.view(array.shape) for (name, array), part in zip(self.weights.items(), parts, strict=True)
        }
        outputs = torch_layers(weights, torch.from_numpy(sequences.inputs).flatten(0, 1))
        return outputs.detach().numpy(), sequences.memory, outputs

    def backward_pass(self, outputs, output_gradient, gradients):
        outputs.backward(torch.from_numpy(output_gradient))


def regret(seed):
    policy = FeedForwardPPO().fit(optgap.make_task(GAME, seed=seed, budget=500_000))
    return optgap.evaluate(policy, GAME, split="tune").rows.regret[0]


measure.show("networks", "regret of seeds 0 to 4", "mean")
for name, agent.FeedForward in [("plain torch", PlainTorch), ("ours", FeedForward)]:
    regrets = [regret(seed) for seed in range(5)]
    measure.show(name, ", ".join(f"{value:.3f}" for value in regrets), f"{np.mean(regrets):.3f}")
