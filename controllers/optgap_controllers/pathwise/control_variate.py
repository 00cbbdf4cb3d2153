"""Noise to take off each step's reward. With f the nominal model's r + V(x'), or r alone if it has no V, that is

    (f(ε) − f(−ε)) / 2

Its mean is zero whatever the policy, so it cuts the gradient's noise and adds no bias.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import optgap
from optgap import Array
from optgap_controllers.pathwise.probes import reward_has_noise
from optgap_controllers.tracking import is_linear_quadratic

type ControlVariate = Callable[[int, torch.Tensor, torch.Tensor, torch.Tensor], torch.Tensor]
"""From the step, and a batch's states, executed actions and noise."""


def control_variate(task: optgap.Task) -> ControlVariate | None:
    model: Any = task.model
    has_value = model.gives("value")

    def from_matrices(step: int, state: torch.Tensor, action: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        """With x' = D z + N ε and V = x'ᵀ P x', it is 2 εᵀ Nᵀ P D z."""
        moved = noise.numpy() @ (2 * model.noise[step].T @ model.solution.value[step + 1] @ model.dynamics[step])
        return torch.linalg.vecdot(torch.cat([state, action], dim=1), torch.from_numpy(moved))

    def by_differences(step: int, state: torch.Tensor, action: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        def odd_part(states: Array, actions: Array) -> Array:
            repeated = np.tile(noise.numpy().T, len(states) // len(noise)).T
            outcomes = [model.step(step, states, actions, each) for each in (repeated, -repeated)]
            up, down = (reward + (model.value(step + 1, after) if has_value else 0) for after, reward, *_ in outcomes)
            return (up - down) / 2

        return task.simulator.differentiate(odd_part, [state, action], [model.state_scale, task.action_scale])

    if is_linear_quadratic(model, "step", "value"):
        return from_matrices
    return by_differences if has_value or reward_has_noise(task) else None
