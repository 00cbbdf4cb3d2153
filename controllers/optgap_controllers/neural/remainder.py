"""A critic for what the nominal value function gets wrong, fitted by least squares on Bellman's equation.

The remainder is R(k, x) = Σ_f basis_f(k) × (1, x)ᵀ W_f (1, x), with the state scaled and a Chebyshev basis in
time. For the actor's mean action, the guided reward g should satisfy R(k, x) − E[R(k + 1, x')] = g, which is
linear in W.

The actor needs the remainder's slope to about 1%. Gradient steps on a few hundred paths at a time leave it too
rough, and carry news back only a few horizons in a whole budget. Least squares has neither fault.
"""

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.blas import dsyrk

import optgap
from optgap import Array
from optgap_controllers.clock import warped_time
from optgap_controllers.neural.collect import Rollout
from optgap_controllers.neural.rewards import as_batch, executed
from optgap_controllers.tracking import state_count

_MOST_FUNCTIONS = 12
_MOST_WEIGHTS = 600
_FITTED_ROWS = 256  # of a rollout; a path's consecutive steps tell much the same
_KEPT = 0.99  # of the earlier rollouts' sums, at each new one
_RIDGE = 1e-9
_LEAST_RIDGE = 1e-12
_ROLLOUTS_A_SOLVE = 4


class Remainder:
    def __init__(self, task: optgap.Task, random: np.random.Generator) -> None:
        self.task = task
        self.model = task.model
        self.random = random
        size = 1 + state_count(self.model)
        self._left, self._right = np.triu_indices(size)
        functions = np.clip(_MOST_WEIGHTS // len(self._left), 1, min(_MOST_FUNCTIONS, task.steps))
        self._basis = chebvander(warped_time(np.arange(task.steps, -1, -1), task.steps), functions - 1)
        self._basis[-1] = 0  # nothing remains after the last step
        self._forms = np.zeros((functions, size, size))  # W, upper triangular
        weights = functions * len(self._left)
        self._gram = np.zeros((weights, weights), order="F")  # its upper triangle
        self._moments = np.zeros(weights)
        self._rollouts = 0

    def guide(self, rollout: Rollout, guided: Array) -> Array:
        """Learn from a rollout's guided rewards, and return them with E[R(x')] − R(x) added."""
        model = self.model
        clocks = as_batch(rollout.clocks[:-1])
        states = as_batch(rollout.states[:-1])
        taken = executed(self.task, rollout, rollout.sampled)
        intended = executed(self.task, rollout, rollout.mean)
        # The fit is of the actor's mean action: the model says what its share of the reward would have been.
        rows = self.random.choice(len(clocks), min(_FITTED_ROWS, len(clocks)), replace=False)
        exploration_loss = model.loss(clocks[rows], states[rows], taken[rows])
        exploration_loss = exploration_loss - model.loss(clocks[rows], states[rows], intended[rows])
        self._learn(clocks[rows], states[rows], intended[rows], guided.ravel()[rows] + exploration_loss)
        # In any game, a draw and its opposite cancel all that is linear in the noise.
        noise = self.random.standard_normal((model.noises, len(clocks))).T
        ahead = [self._value(clocks + 1, model.step(clocks, states, taken, each)[0]) for each in (noise, -noise)]
        change = np.mean(ahead, axis=0) - self._value(clocks, states)
        return guided + change.reshape(guided.shape)

    def _scaled(self, states: Array) -> Array:
        """(1, x) for each state, as (1 + states, rows)."""
        return np.vstack([np.ones(len(states)), np.divide(states - self.model.state_centre, self.model.state_scale).T])

    def _value(self, clocks: Array, states: Array) -> Array:
        z = self._scaled(states)
        return np.einsum("rf,fr->r", self._basis[clocks], np.einsum("fir,ir->fr", self._forms @ z, z))

    def _expected_products(self, clocks: Array, states: Array, actions: Array) -> Array:
        """The next state's, (products, rows), from the points ±√n along each of the noise's n axes.

        They give a quadratic's expectation exactly. Sampled ones would bias the squared error.
        """
        axes = np.sqrt(self.model.noises) * np.eye(self.model.noises)
        points = [np.tile(point, (len(clocks), 1)) for point in (*axes, *-axes)]
        z = np.array([self._scaled(self.model.step(clocks, states, actions, noise)[0]) for noise in points]).T.copy()
        return (z @ z.swapaxes(1, 2))[:, self._left, self._right].T / len(points)

    def _learn(self, clocks: Array, states: Array, actions: Array, rewards: Array) -> None:
        z = self._scaled(states)
        now = self._basis[clocks].T[:, None] * (z[self._left] * z[self._right])
        ahead = self._basis[clocks + 1].T[:, None] * self._expected_products(clocks, states, actions)
        regressors = (now - ahead).reshape(len(self._moments), -1)
        self._gram = dsyrk(1.0, regressors.T, beta=_KEPT, c=self._gram, trans=True, overwrite_c=True)
        self._moments = _KEPT * self._moments + regressors @ rewards
        self._rollouts += 1
        if self._rollouts % _ROLLOUTS_A_SOLVE == 0:
            diagonal = self._gram.diagonal()
            ridged = self._gram + np.diag(_RIDGE * diagonal + _LEAST_RIDGE * diagonal.mean())
            weights = cho_solve(cho_factor(ridged, overwrite_a=True, check_finite=False), self._moments)
            self._forms[:, self._left, self._right] = weights.reshape(len(self._forms), -1)
