"""Validating now and then while training, and keeping the best weights."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

import optgap
from optgap import Array

WEIGHTS_FILE = "weights.safetensors"
_TRANSITIONS_A_ROUND = 62_500
_FEWEST_ROUNDS = 2
_MOST_ROUNDS = 16

type Weights = dict[str, Array]


def checkpointed(
    task: optgap.Task, weights: Weights, policy: Callable[[], optgap.Policy], rounds: int | None, least_steps: int = 1
) -> Iterator[tuple[float, bool]]:
    """Drives training until the budget is spent, and then leaves `weights` as they were at their best.

    Before each piece of training it yields the share of the budget used, and whether it has just validated, which
    is when other curves get a point too. The untrained weights are a checkpoint like any other.

    `weights` are views of all that training changes, and `policy` gives a policy on them with a memory of its own.
    `least_steps` is the smallest piece of training.
    """
    rounds = rounds or int(np.clip(task.budget // _TRANSITIONS_A_ROUND, _FEWEST_ROUNDS, _MOST_ROUNDS))
    next_round = 0
    best = -np.inf
    while True:
        is_over = task.remaining < least_steps
        progress = 1.0 if is_over else 1 - task.remaining / task.budget
        is_due = progress * rounds >= next_round
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise FloatingPointError(f"training diverged after {task.budget - task.remaining:,} transitions")
        if is_due:
            payoff = task.validate(policy())
            task.log(validation=payoff)
            if payoff > best or next_round == 0:
                best = payoff
                save_file(
                    {name: np.ascontiguousarray(each) for name, each in weights.items()}, task.directory / WEIGHTS_FILE
                )
            next_round = int(progress * rounds) + 1
        if is_over:
            break
        yield progress, is_due
    restore(weights, task.directory)


def module_weights(module: Any) -> Weights:
    """Views of a torch module's parameters. Take them after making its optimiser, which moves them."""
    return {name: parameter.detach().numpy() for name, parameter in module.named_parameters()}


def restore(weights: Weights, directory: Path) -> None:
    """Fill in the saved weights."""
    for name, saved in load_file(directory / WEIGHTS_FILE).items():
        weights[name][...] = saved
