"""An actor, and maybe a critic, as a policy."""

import numpy as np

import optgap
from optgap import Array, Step
from optgap_controllers.checkpoints import Weights, restore
from optgap_controllers.networks.base import Network, Sequences, without_memory
from optgap_controllers.networks.bypassed import Bypassed
from optgap_controllers.networks.feed_forward import FeedForward
from optgap_controllers.networks.recurrent import Recurrent
from optgap_controllers.networks.scheduled import Scheduled
from optgap_controllers.neural.inputs import WHOLE_RANGE, Inputs
from optgap_controllers.neural.settings import Settings
from optgap_controllers.tracking import StateTracker

_FIRST_ACTOR_GAIN = 0.01
_WEIGHTS_STREAM = 0


class Agent:
    """Acts with base action + action scale × the actor's output. Only a residual has a base action.

    In a game of choices the outputs are logits, and it takes the largest.
    """

    def __init__(self, settings: Settings, task: optgap.Task) -> None:
        self.settings = settings
        self.task = task
        self.inputs = Inputs(settings, task)
        random = np.random.default_rng([task.seed, _WEIGHTS_STREAM])
        self.outputs = len(task.choices or task.action_scale)
        gain = 0.0 if settings.residual else _FIRST_ACTOR_GAIN
        self.actor: Network
        if settings.network == "linear":
            self.actor = Scheduled(random, self.inputs.size, settings.degree, self.outputs, gain)
        else:
            self.actor = self._layered(random, self.outputs, gain, settings.spread)
        if task.choices:
            self._favour_idling()
        self.critic = self._layered(random, 1, 1.0, settings.critic_spread) if settings.has_critic else None
        filters = (settings.filtered or settings.residual) and task.model.hidden
        self.suits_any_grid = not self.actor.memory_size and not filters
        self.value_unit = np.ones(1)  # the payoff for which a critic's output of 1 stands

    def _layered(self, random: np.random.Generator, outputs: int, gain: float, spread: float) -> Network:
        settings = self.settings
        if settings.network == "lstm":
            return Recurrent(random, self.inputs.size, settings.hidden, outputs, gain)
        kind = Bypassed if settings.network == "lstm+ffnn" else FeedForward
        return kind(random, self.inputs.size, settings.hidden, outputs, gain, spread)

    def _favour_idling(self) -> None:
        """A choice may end all that is at stake, so an even draw would never show an episode's later steps."""
        for name, bias in self.actor.weights.items():
            if name in ("head_bias", "ffnn.head_bias"):
                bias[0] = np.log(self.task.steps)

    def reset(self, paths: int) -> None:
        self.memory = np.zeros((paths, self.actor.memory_size), np.float32)
        self._no_starts = np.zeros((1, paths), bool)
        self.tracker = None
        if self.settings.filtered or self.settings.residual:
            self.tracker = StateTracker(self.task.model)
            self.tracker.reset(paths)

    def __call__(self, obs: optgap.Observation) -> Array:
        inputs, base = self.encode(obs.step, np.asarray(obs))
        return self.action(base, self.forward(inputs, self._no_starts))

    def encode(self, step: Step, observations: Array, estimate: Array | None = None) -> tuple[Array, Array | None]:
        """The network's inputs and the base action. `estimate` starts the filter in mid-episode."""
        if self.tracker is None:
            return self.inputs(step, observations), None
        if estimate is None:
            estimate = self.tracker.observe(step, observations)
        self.tracker.estimate = estimate
        base = self.tracker.model.analytic(step, estimate) if self.settings.residual else None
        return self.inputs(step, estimate if self.settings.filtered else observations), base

    def forward(self, inputs: Array, starts: Array) -> Array:
        """The actor's output for one step, which moves its memory on."""
        output, self.memory, _ = self.actor.forward_pass(Sequences(inputs[None], self.memory, starts))
        return output

    def action(self, base: Array | None, output: Array) -> Array:
        if self.task.choices:
            return output.argmax(axis=1)
        action = self.task.action_scale * output
        if base is not None:
            action += base
        if self.tracker:
            self.tracker.record_action(action)
        return action

    def value(self, obs: optgap.Observation) -> Array:
        """The critic's estimate of the training rewards to come, in the game's units."""
        if self.critic is None or self.critic.memory_size or self.settings.filtered:
            raise ValueError("only a critic that has no memory and no filter can value an observation alone")
        inputs = self.inputs(obs.step, np.asarray(obs))
        output = self.critic.forward_pass(without_memory(inputs))[0]
        return self.value_unit * output[:, 0]

    def weights(self) -> Weights:
        """Views of all that training changes."""
        networks = {"actor": self.actor} | ({"critic": self.critic} if self.critic else {})
        named = {f"{role}.{name}": each for role, network in networks.items() for name, each in network.weights.items()}
        return named | {"value_unit": self.value_unit, "input_range": self.inputs.range}


def restored_agent(settings: Settings, task: optgap.Task) -> Agent:
    agent = Agent(settings, task)
    agent.inputs.range[0] = WHOLE_RANGE  # for weights from 0.2, which were trained and saved without one
    restore(agent.weights(), task.directory)
    return agent
