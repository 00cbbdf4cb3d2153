"""The policy, written once in torch for both training and acting.

    wanted = the nominal analytic action + action scale × network(inputs)

The inputs are the filter's estimate of the state, the same weighted toward the end of the episode, the nominal
action, the time to go, and the model's error so far. A game with no filter gives its fields in place of the estimate.

Where the reward has a kink at some resting action, the network also gives the half width of a no-trade band, after
Imaki and others. The action is then the resting one, clipped to wanted ± that width.
"""

import copy
from collections.abc import Callable

import numpy as np
import torch
from torch import nn

import optgap
from optgap import Array, Step
from optgap_controllers.checkpoints import Weights, module_weights, restore
from optgap_controllers.pathwise.model_error import ModelError
from optgap_controllers.pathwise.probes import resting_places
from optgap_controllers.tracking import is_linear_quadratic, state_count

_URGENT_BELOW = 0.05  # of the horizon
_LOG_OFFSET = 0.01
_CLOCKS = 2
# Torch's first weights leave the network nearly linear, and a few hundred updates are too few to bend it.
_FIRST_GAIN = 3.0
_SECOND_GAIN = 2.0


class Policy:
    def __init__(self, hidden: int, task: optgap.Task) -> None:
        self.task = task
        self.model = model = task.model
        self.model_error = ModelError(task)
        self.suits_any_grid = not model.hidden
        self._differentiate: Callable = task.simulator.differentiate
        self._bounds = [torch.from_numpy(bound) for bound in model.bounds]
        self._action_scale = torch.from_numpy(task.action_scale)
        self._has_filter = model.gives("infer")
        self.has_base = np.array([self._has_filter and model.gives("analytic")])
        self._is_affine = is_linear_quadratic(model, "infer", "analytic")
        self._resting_places = [] if is_linear_quadratic(model, "step") else resting_places(task)
        if self._has_filter:
            scales = [np.broadcast_to(each, state_count(model)) for each in (model.state_centre, model.state_scale)]
        else:
            scales = [task.observation_centre[1:], task.observation_scale[1:]]
        self._centre, self._scale = (torch.tensor(each, dtype=torch.float64) for each in scales)

        actions = len(task.action_scale)
        inputs = 2 * len(self._scale) + actions + _CLOCKS + self.model_error.size
        first = nn.Linear(inputs, hidden)
        second = nn.Linear(hidden, hidden)
        head = nn.Linear(hidden, actions)
        self.network = nn.Sequential(first, nn.SiLU(), second, nn.SiLU(), head).double()
        self.width = nn.Linear(hidden, actions).double()
        with torch.no_grad():
            first.weight.mul_(_FIRST_GAIN)
            first.bias.mul_(_FIRST_GAIN)
            second.weight.mul_(_SECOND_GAIN)
            first.weight[:, inputs - self.model_error.size :] = 0  # so that an error never met in training does nothing
            for parameter in (*head.parameters(), *self.width.parameters()):
                parameter.zero_()
        self._body = self.network[:-1]

    def parameters(self) -> list[nn.Parameter]:
        return [*self.network.parameters(), *self.width.parameters()]

    def weights(self) -> Weights:
        band = {f"width.{name}": each for name, each in module_weights(self.width).items()}
        return module_weights(self.network) | band | {"has_base": self.has_base}

    def reset(self, paths: int) -> None:
        self._estimate = torch.tensor(self.model.start(np.zeros((paths, self.model.noises))), dtype=torch.float64)
        self._action = torch.zeros(paths, len(self._action_scale), dtype=torch.float64)
        self.model_error = copy.copy(self.model_error)  # a copy of this policy shares only its network
        self.model_error.reset(paths)

    @torch.no_grad()
    def __call__(self, obs: optgap.Observation) -> Array:
        return self.act(obs.step, torch.from_numpy(np.asarray(obs))).numpy()

    def act(self, step: Step, observations: torch.Tensor) -> torch.Tensor:
        """The action for a batch of observations, with time first, before it is clipped."""
        estimate, base = self._estimate_and_base(step, observations[:, 1:])
        seen = observations.detach().numpy()
        to_go = 1 - seen[:, :1] / self.task.horizon
        known = np.hstack([to_go, np.log(to_go + _LOG_OFFSET) / 2 + 1, self.model_error.slopes(seen)])
        scaled = (estimate - self._centre) / self._scale
        urgent = scaled * torch.from_numpy(_URGENT_BELOW / (to_go + _URGENT_BELOW))
        inputs = torch.cat([scaled, urgent, base / self._action_scale, torch.from_numpy(known)], dim=1)
        hidden = self._body(inputs)
        action = torch.addcmul(base, self._action_scale, self.network[-1](hidden))
        if self._resting_places:
            action = self._within_band(action, self.width(hidden), observations[:, 1:])
        self._estimate = estimate
        self._action = action.clamp(*self._bounds)
        self.model_error.expect(step, seen, estimate.detach().numpy(), self._action.detach().numpy())
        return action

    def _within_band(self, wanted: torch.Tensor, signed_width: torch.Tensor, fields: torch.Tensor) -> torch.Tensor:
        """Unlike `abs` and `clamp`, this has a slope at the start, where the width is 0."""
        nothing = torch.zeros(len(fields), dtype=torch.float64)
        resting = torch.stack([nothing if place is None else fields[:, place] for place in self._resting_places], dim=1)
        width = signed_width * torch.copysign(self._action_scale, signed_width.detach())
        trade = (wanted - resting).detach()
        return torch.where(trade.abs() < width, resting, wanted - trade.sign() * width)

    def _estimate_and_base(self, step: Step, fields: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        model = self.model
        if not self._has_filter:
            return fields, torch.zeros_like(self._action)

        def filtered(observed: Array, estimate: Array, action: Array) -> Array:
            estimate = model.infer(step, estimate, action, observed)
            return np.vstack([estimate.T, model.analytic(step, estimate).T if self.has_base[0] else 0 * action.T]).T

        scales = [self.task.observation_scale[1:], self._scale.numpy(), self.task.action_scale]
        outputs = self._differentiate(filtered, [fields, self._estimate, self._action], scales, affine=self._is_affine)
        return outputs.split([len(self._scale), len(self._action_scale)], dim=1)


def restored_policy(hidden: int, task: optgap.Task) -> Policy:
    policy = Policy(hidden, task)
    restore(policy.weights(), task.directory)
    return policy
