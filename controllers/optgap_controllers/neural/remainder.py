"""A critic for what the nominal value function gets wrong, fitted by least squares on Bellman's equation.

The actor needs the remainder's slope to about 1%. Gradient steps on a few hundred paths at a time leave it too
rough, and carry news back only a few horizons in a whole budget. Least squares has neither fault.
"""

from functools import reduce

import numpy as np
from numpy.polynomial.chebyshev import chebvander

import optgap
from optgap import Array
from optgap_controllers.clock import warped_time
from optgap_controllers.neural.collect import Rollout
from optgap_controllers.neural.rewards import as_batch, executed

_MOST_FUNCTIONS, _MOST_WEIGHTS = 12, 600
_FITTED_ROWS = 256  # of a rollout; a path's consecutive steps tell much the same
_KEPT, _RIDGE, _SOLVE_EVERY = 0.99, 1e-9, 4


class Remainder:
    """Quadratic in the hidden state, with coefficients that are Chebyshev series in time."""

    def __init__(self, task: optgap.Task, random: np.random.Generator) -> None:
        self.task, self.random, model = task, random, task.model
        self._left, self._right = np.triu_indices(1 + model.start(np.zeros((1, model.noises))).shape[1])
        functions = np.clip(_MOST_WEIGHTS // len(self._left), 1, min(_MOST_FUNCTIONS, task.steps))
        self._basis = chebvander(warped_time(np.arange(task.steps, -1, -1), task.steps), functions - 1)
        self._basis[-1] = 0  # nothing remains after the last step
        self._weights = np.zeros((functions, len(self._left)))
        self._gram, self._target = np.zeros((self._weights.size,) * 2), np.zeros(self._weights.size)
        self._centre, self._scale = np.asarray(model.state_centre), np.reshape(model.state_scale, (-1, 1))
        self._rollouts = 0

    def guide(self, rollout: Rollout, guided: Array) -> Array:
        """Learn from a rollout's guided rewards, and return them with E[remainder(x')] − remainder(x) added."""
        model, clocks, states = self.task.model, as_batch(rollout.clocks[:-1]), as_batch(rollout.states[:-1])
        taken, intended = (executed(self.task, rollout, output) for output in (rollout.raw, rollout.mean))
        # The fit is of the actor's mean action: the model says what its share of the reward would have been.
        rows = self.random.choice(len(clocks), min(_FITTED_ROWS, len(clocks)), replace=False)
        now = clocks[rows], states[rows]
        rewards = guided.ravel()[rows] + model.loss(*now, taken[rows]) - model.loss(*now, intended[rows])
        self._learn(*now, intended[rows], rewards)
        # In any game, a draw and its opposite cancel all that is linear in the noise.
        noise = self.random.standard_normal((model.noises, len(clocks))).T
        ahead = self._mean_terms(clocks, states, taken, [noise, -noise])
        change = self._value(clocks + 1, ahead) - self._value(clocks, self._terms(states))
        return guided + change.reshape(guided.shape)

    def _terms(self, states: Array) -> Array:
        scaled = np.vstack([np.ones(len(states)), (states - self._centre).T / self._scale])
        return scaled[self._left] * scaled[self._right]

    def _mean_terms(self, clocks: Array, states: Array, actions: Array, noises: list[Array]) -> Array:
        after = (self.task.model.step(clocks, states, actions, noise)[0] for noise in noises)
        return reduce(np.add, map(self._terms, after)) / len(noises)

    def _value(self, clocks: Array, terms: Array) -> Array:
        return np.einsum("nf,fn->n", self._basis[clocks], self._weights @ terms)

    def _learn(self, clocks: Array, states: Array, actions: Array, rewards: Array) -> None:
        # These points give a quadratic's expectation exactly. Sampled ones would bias the squared error.
        axes = np.sqrt(self.task.model.noises) * np.eye(self.task.model.noises)
        ahead = self._mean_terms(clocks, states, actions, [np.tile(a, (len(clocks), 1)) for a in (*axes, *-axes)])
        fall = self._basis[clocks].T[:, None] * self._terms(states) - self._basis[clocks + 1].T[:, None] * ahead
        fall = fall.reshape(self._weights.size, -1)
        self._gram *= _KEPT
        self._gram += fall @ fall.T
        self._target = _KEPT * self._target + fall @ rewards
        self._rollouts += 1
        if self._rollouts % _SOLVE_EVERY == 0:
            ridge = np.diag(_RIDGE * self._gram.diagonal() + 1e-12 * self._gram.diagonal().mean())
            self._weights = np.linalg.solve(self._gram + ridge, self._target).reshape(self._weights.shape)
