"""The Gaussian noise that an actor explores with."""

import math

import numpy as np
import torch

from optgap import Array
from optgap_controllers.neural.settings import Settings

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class Exploration(torch.nn.Module):
    """Each action's deviation: on a schedule if the settings give its final value, and otherwise learned."""

    def __init__(self, settings: Settings, actions: int) -> None:
        super().__init__()
        self._first = settings.exploration
        self._final = settings.final_exploration
        first = torch.full((actions,), math.log(settings.exploration))
        self.log_deviation = torch.nn.Parameter(first) if self._final is None else first

    def deviation(self, progress: float) -> Array:
        """Move the schedule, if any, to this share of the budget."""
        if self._final is not None:
            self.log_deviation.fill_(math.log(self._first) + progress * math.log(self._final / self._first))
        return np.exp(self.log_deviation.detach().numpy())


class Gaussian:
    """What PPO needs of torch's Independent(Normal(…), 1), in a third of the operations."""

    def __init__(self, mean: torch.Tensor, log_deviation: torch.Tensor) -> None:
        self._mean = mean
        self._log_deviation = log_deviation

    def log_prob(self, sampled: torch.Tensor) -> torch.Tensor:
        squares = (sampled - self._mean).square()
        return squares @ (-2 * self._log_deviation).exp().mul(-0.5) - (self._log_deviation + _LOG_ROOT_TWO_PI).sum()

    def entropy(self) -> torch.Tensor:
        """It is only reported: our PPO has no entropy bonus."""
        return (self._log_deviation.detach() + (0.5 + _LOG_ROOT_TWO_PI)).sum()
