"""The networks in plain torch, on named weights. The tests check ours against them, and the benchmarks race them."""

import torch


def torch_layers(weights, inputs):
    first = torch.tanh(inputs @ weights["first"] + weights["first_bias"])
    return torch.tanh(first @ weights["second"] + weights["second_bias"]) @ weights["head"] + weights["head_bias"]


def torch_lstm(weights, sequences):
    units = len(weights["head"])
    hidden, cell = torch.tensor(sequences.memory).split(units, dim=1)
    input_gate, forget_gate, output_gate, candidate = weights["gates"].T.split(units)
    gates, outputs = torch.cat([input_gate, forget_gate, candidate, output_gate]), []
    for inputs, starts in zip(torch.tensor(sequences.inputs), torch.tensor(sequences.starts)[..., None], strict=True):
        memory = hidden * ~starts, cell * ~starts
        hidden, cell = torch.lstm_cell(
            inputs, memory, gates[:, units:-1], gates[:, :units], gates[:, -1], 0 * gates[:, -1]
        )
        outputs.append(hidden @ weights["head"] + weights["head_bias"])
    return torch.cat(outputs)


def torch_scheduled(weights, sequences):
    rows = torch.tensor(sequences.inputs).flatten(0, 1)
    orders = torch.arange(len(weights["series"]))
    basis = torch.cos(orders * torch.acos(rows[:, :1])) / orders.clamp(min=1)
    terms = torch.cat([torch.ones(len(rows), 1), rows[:, 1:]], dim=1)
    return torch.einsum("rot,rt->ro", torch.sinh(torch.einsum("rd,dot->rot", basis, weights["series"])), terms)


def torch_bypassed(weights, sequences):
    lstm, ffnn = (
        {name[5:]: each for name, each in weights.items() if name.startswith(role)} for role in ("lstm", "ffnn")
    )
    return 0.1 * torch_lstm(lstm, sequences) + torch_layers(ffnn, torch.tensor(sequences.inputs).flatten(0, 1))
