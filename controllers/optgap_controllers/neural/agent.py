"""A network as a policy, and the choice of its best checkpoint."""

import copy
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file

import optgap
from optgap import Array, Step
from optgap_controllers.learners import Neural
from optgap_controllers.neural.inputs import Inputs
from optgap_controllers.neural.networks import Chunks, FeedForward, Network, Recurrent, Scheduled
from optgap_controllers.tracking import StateTracker

WEIGHTS_FILE = "weights.safetensors"


class Agent:
    """Acts with base policy + action scale × the actor's output. Only a residual has a base policy."""

    def __init__(self, options: Neural, task: optgap.Task) -> None:
        self.options, self.task, self.inputs = options, task, Inputs(options, task)
        random = np.random.default_rng([task.seed, 0])
        self.actor = self._network(random, len(task.action_scale), 0.0 if options.residual else 0.01, False)
        self.critic = self._network(random, 1, 1.0, True) if options.has_critic else None
        self.value_unit = np.ones(1)
        """The payoff that a critic's output of 1 stands for."""

    def _network(self, random: np.random.Generator, outputs: int, gain: float, critic: bool) -> Network:
        if self.options.network == "linear" and not critic:
            return Scheduled(random, self.inputs.size, self.options.degree, outputs, gain)
        kind = Recurrent if self.options.network == "lstm" else FeedForward
        return kind(random, self.inputs.size, self.options.hidden, outputs, gain)

    def reset(self, paths: int) -> None:
        self.memory = np.zeros((paths, self.actor.memory_size), np.float32)
        self._continuing = np.zeros((1, paths), bool)
        self.tracker = StateTracker(self.task.model) if self.options.filtered or self.options.residual else None
        if self.tracker:
            self.tracker.reset(paths)

    def __call__(self, obs: optgap.Observation) -> Array:
        inputs, base = self.perceive(obs.step, np.asarray(obs))
        return self.act(base, self.think(inputs, self._continuing))

    def perceive(self, step: Step, observations: Array, estimate: Array | None = None) -> tuple[Array, Array | float]:
        """The network's inputs and the base action. `estimate` starts the filter in mid-episode."""
        if not self.tracker:
            return self.inputs(step, observations), 0.0
        self.tracker.estimate = estimate = self.tracker.see(step, observations) if estimate is None else estimate
        base = self.tracker.model.analytic(step, estimate) if self.options.residual else 0.0
        return self.inputs(step, estimate if self.options.filtered else observations), base

    def think(self, inputs: Array, fresh: Array) -> Array:
        output, self.memory, _ = self.actor.run(Chunks(inputs[None], self.memory, fresh))
        return output

    def act(self, base: Array | float, output: Array) -> Array:
        action = base + self.task.action_scale * output
        if self.tracker:
            self.tracker.acted(action)
        return action

    def value(self, obs: optgap.Observation) -> Array:
        """The critic's estimate of the training rewards to come, in the game's units."""
        if self.critic is None or self.critic.memory_size or self.options.filtered:
            raise ValueError("only a critic that has no memory and no filter can value an observation alone")
        inputs = self.inputs(obs.step, np.asarray(obs))
        return self.critic.run(Chunks(inputs[None], np.empty(0), np.empty(0)))[0][:, 0] * self.value_unit

    def weights(self) -> dict[str, Array]:
        """Views of all that training changes."""
        networks = {"actor": self.actor} | ({"critic": self.critic} if self.critic else {})
        named = {f"{role}.{name}": w for role, network in networks.items() for name, w in network.weights.items()}
        return named | {"value_unit": self.value_unit}

    def restored(self, directory: Path) -> Self:
        saved = load_file(directory / WEIGHTS_FILE)
        for name, weights in self.weights().items():
            weights[:] = saved[name]
        return self


def checkpointed(agent: Agent) -> Iterator[tuple[float, bool]]:
    """Drives training until the budget is spent, then leaves the agent with its best validated weights.

    Before each rollout it yields the share of the budget used, and whether it has just validated, which is when
    other curves get a point too. The untrained weights are a checkpoint like any other.
    """
    task, rounds, best = agent.task, 0, -np.inf
    wanted = agent.options.validations or int(np.clip(task.budget // 125_000, 2, 16))
    while True:
        progress = 1 - task.remaining / task.budget if task.budget else 1.0
        if not all(np.isfinite(weights).all() for weights in agent.weights().values()):
            raise FloatingPointError(f"training diverged after {task.budget - task.remaining:,} transitions")
        if due := progress * wanted >= rounds:
            rounds = int(progress * wanted) + 1
            score = task.validate(copy.copy(agent))  # a copy has the same weights and a memory of its own
            task.log(validation=score)
            if score > best:
                best = score
                save_file(agent.weights(), task.directory / WEIGHTS_FILE)
        if not task.remaining:
            break
        yield progress, due
    agent.restored(task.directory)
