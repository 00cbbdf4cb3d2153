"""Regression of PPO's actors on the nominal analytic action."""

import numpy as np
import torch

import optgap
from optgap import Array
from optgap_controllers.learners import Supervised
from optgap_controllers.neural.agent import Agent, checkpointed
from optgap_controllers.neural.collect import Collector, Minibatches, Rollout
from optgap_controllers.neural.networks import Chunks


def train(options: Supervised, task: optgap.Task) -> Agent:
    """The teacher drives, with noise on its actions so that the actor also sees how to recover."""
    agent = Agent(options, task)
    collector = Collector(agent, teacher=True)
    optimiser = torch.optim.Adam(agent.actor.parameters(), fused=True)
    rollout = None
    for progress, log in checkpointed(agent):
        rollout = collector.collect(progress)
        if log:
            task.log(training_rmse=_rmse(task, rollout, rollout.mean))  # on data that it has not yet trained on
        optimiser.param_groups[0]["lr"] = options.learning_rate * (1 - progress)
        targets = (_labels(task, rollout) / task.action_scale).astype(np.float32)
        minibatches = Minibatches(rollout, [rollout.memories], [targets], collector.random)
        for _ in range(options.epochs):
            for (chunks,), (target,) in minibatches.shuffled(options.minibatch):
                optimiser.zero_grad()
                torch.nn.functional.mse_loss(agent.actor(chunks), torch.from_numpy(target)).backward()
                torch.nn.utils.clip_grad_norm_(agent.actor.parameters(), 1.0)
                optimiser.step()
    if rollout:  # the error of the weights that validation chose, on the last batch of training data
        chosen = agent.actor.run(Chunks(rollout.inputs[:-1], rollout.memories[0], rollout.fresh[:-1]))[0]
        task.report(training_rmse=_rmse(task, rollout, chosen.reshape(rollout.mean.shape)))
    return agent


def _labels(task: optgap.Task, rollout: Rollout) -> Array:
    return rollout.base.clip(*task.model.bounds)


def _rmse(task: optgap.Task, rollout: Rollout, outputs: Array) -> float:
    executed = (outputs * task.action_scale).clip(*task.model.bounds)
    return float(np.sqrt(np.mean((executed - _labels(task, rollout)) ** 2)))
