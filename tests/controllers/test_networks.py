import numpy as np
import pytest
import torch

from optgap_controllers.adam import FlatAdam
from optgap_controllers.networks.base import Sequences
from optgap_controllers.networks.bypassed import Bypassed
from optgap_controllers.networks.feed_forward import FeedForward
from optgap_controllers.networks.recurrent import Recurrent
from optgap_controllers.networks.scheduled import Scheduled
from support.torch_networks import torch_bypassed, torch_layers, torch_lstm, torch_scheduled


@pytest.mark.parametrize("kind", ["ffnn", "lstm", "lstm+ffnn", "linear"])
@pytest.mark.parametrize("hidden", [7, 64, 83])  # below, at and past the width of a tile of the matrix product
def test_outputs_and_gradients_equal_torchs(kind, hidden):
    random = np.random.default_rng(0)
    network, reference = {
        "ffnn": (
            FeedForward(random, 5, hidden, 2, 1),
            lambda w, c: torch_layers(w, torch.tensor(c.inputs).flatten(0, 1)),
        ),
        "lstm": (Recurrent(random, 5, hidden, 2, 1), torch_lstm),
        "lstm+ffnn": (Bypassed(random, 5, hidden, 2, 1), torch_bypassed),
        "linear": (Scheduled(random, 5, 3, 2, 0.5), torch_scheduled),
    }[kind]
    network.flat.data += 0.1 * torch.tensor(random.standard_normal(len(network.flat), np.float32))
    inputs = random.standard_normal((6, 100, 5), np.float32)
    inputs[..., 0] = random.integers(-64, 65, (6, 100)) / 64
    sequences = Sequences(
        inputs, random.standard_normal((100, network.memory_size), np.float32), random.random((6, 100)) < 0.2
    )
    weights = {name: torch.tensor(array, requires_grad=True) for name, array in network.weights.items()}
    ours, theirs, slope = (
        network(sequences),
        reference(weights, sequences),
        torch.tensor(random.random((600, 2), np.float32)),
    )
    assert ours.detach().numpy() == pytest.approx(theirs.detach().numpy(), abs=1e-4)
    ((ours + theirs) * slope).sum().backward()
    for name, gradient in network.named(network.flat.grad.numpy()).items():
        assert gradient == pytest.approx(weights[name].grad.numpy(), rel=1e-3, abs=1e-3), name


def test_adam_equals_torchs():
    ours, theirs = (torch.nn.Parameter(torch.linspace(-1, 2, 9)) for _ in range(2))
    optimisers = FlatAdam([ours], 0.1, max_grad_norm=3), torch.optim.Adam([theirs], 0.1)
    for _ in range(20):
        for weights, optimiser in zip((ours, theirs), optimisers, strict=True):
            optimiser.zero_grad()
            (weights**4).sum().backward()
        torch.nn.utils.clip_grad_norm_([theirs], 3)
        for optimiser in optimisers:
            optimiser.step()
    assert ours.detach().numpy() == pytest.approx(theirs.detach().numpy(), abs=1e-5)
