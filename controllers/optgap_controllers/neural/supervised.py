"""Regression of PPO's actors on the nominal analytic action."""

import copy

import numpy as np
import torch

import optgap
from optgap import Array
from optgap_controllers.adam import FlatAdam
from optgap_controllers.checkpoints import checkpointed
from optgap_controllers.networks.base import Sequences
from optgap_controllers.neural.agent import Agent
from optgap_controllers.neural.collect import Collector, Rollout
from optgap_controllers.neural.exploration import Gaussian
from optgap_controllers.neural.minibatches import Minibatches
from optgap_controllers.neural.settings import Settings

_MAX_GRAD_NORM = 1.0


def train(settings: Settings, task: optgap.Task) -> Agent:
    """The teacher drives, with noise on its actions so that the actor also sees how to recover."""
    agent = Agent(settings, task)
    collector = Collector(agent, teacher=True)
    exploration = Gaussian(settings, task)
    optimiser = FlatAdam(agent.actor.parameters(), settings.learning_rate, _MAX_GRAD_NORM)
    agent.actor.rebind()
    rollout = None
    for progress, log in checkpointed(task, agent.weights(), lambda: copy.copy(agent), settings.validations):
        exploration.advance(progress)
        rollout = collector.collect(exploration)
        if log:
            task.log(training_rmse=_rmse(task, rollout, rollout.mean))  # on data that it has not yet trained on
        optimiser.learning_rate = settings.learning_rate * (1 - progress)
        targets = _labels(task, rollout) / task.action_scale
        minibatches = Minibatches(rollout, [rollout.memories], [targets], collector.random)
        for _ in range(settings.epochs):
            for (sequences,), (target,) in minibatches.shuffled(settings.minibatch):
                optimiser.zero_grad()
                torch.nn.functional.mse_loss(agent.actor(sequences), torch.from_numpy(target)).backward()
                optimiser.step()
    if rollout:  # the error of the weights that validation chose, on the last batch of training data
        outputs = agent.actor.forward_pass(Sequences(rollout.inputs[:-1], rollout.memories[0], rollout.starts[:-1]))[0]
        task.report(training_rmse=_rmse(task, rollout, outputs.reshape(rollout.mean.shape)))
    return agent


def _labels(task: optgap.Task, rollout: Rollout) -> Array:
    return rollout.base.clip(*task.model.bounds)


def _rmse(task: optgap.Task, rollout: Rollout, outputs: Array) -> float:
    executed = (outputs * task.action_scale).clip(*task.model.bounds)
    return float(np.sqrt(np.mean((executed - _labels(task, rollout)) ** 2)))
