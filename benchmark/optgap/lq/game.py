"""A game made from matrices."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from optgap import limits
from optgap.errors import InputError, resolve
from optgap.game import Array, Game, Step
from optgap.lq.kalman import kalman_filter
from optgap.lq.moments import moments, rare_loss
from optgap.lq.polynomial import Polynomials, Term, linear_map, quadratic
from optgap.lq.solver import solve_lq


def _sum_of_squares(rows: Array) -> Array:
    return rows[0] * rows[0] if len(rows) == 1 else np.einsum("ij,ij->j", rows, rows)


class LinearQuadraticGame(Game):
    """Maximise E Σ zᵀ reward z, with z = (state, action) and state' = dynamics z + noise ε.

    With n states, m actions and e standard normals ε, `dynamics` is (n, n + m), `noise` is (n, e) and
    `reward` is (n + m, n + m). Any matrix may have a leading axis of `steps`, to vary with time. For constant
    or linear terms, add a state that starts at 1 and stays there.

    states: the states' names.
    start: the first state.
    observed: the names of the states that the controller sees; by default all.
    terminal_reward: (n, n), a quadratic form of the last state, whose expectation joins the last reward.
    max_action: the limit on each action's size. The optimum ignores it.
    analytic_gain: (m, n), a published policy; by default the optimal one.
    payoff_noise: (n + m, e). The objective moves by the reward plus zᵀ payoff_noise ε.
    nominal: the model that controllers believe in, if it is not this one.

    The solution is kept in `solution`, and the moments of the best policy's paths in `moments`.
    """

    optimum: float

    def __init__(
        self,
        *,
        states: Sequence[str],
        steps: int,
        dynamics: ArrayLike,
        noise: ArrayLike,
        reward: ArrayLike,
        horizon: float = 1.0,
        start: ArrayLike = 0.0,
        observed: Sequence[str] | None = None,
        terminal_reward: ArrayLike | None = None,
        max_action: ArrayLike = np.inf,
        analytic_gain: ArrayLike | None = None,
        payoff_noise: ArrayLike | None = None,
        nominal: Game | None = None,
    ) -> None:
        if isinstance(states, str) or isinstance(observed, str):
            raise InputError("states and observed must be lists of names")
        n, size = len(states), np.atleast_1d(dynamics).shape[-1]
        self.check_size(steps, size)
        if size <= n:
            raise InputError(f"dynamics needs a column for each of the {n} states, then one for each action")
        self.states, self.steps, self.horizon, self.nominal = tuple(states), steps, horizon, nominal
        self.fields = [resolve("state", name, states) for name in (states if observed is None else observed)]
        self.noises = np.atleast_1d(noise).shape[-1]
        self._observed = [self.states.index(name) for name in self.fields]
        self._rows = np.array([0, *self._observed])
        self.first_state = np.broadcast_to(np.asarray(start, float), n)
        self.dynamics = self._each_step("dynamics", dynamics, n, size)
        self.noise = self._each_step("noise", noise, n, self.noises)
        reward = self._each_step("reward", reward, size, size).copy()
        self._constant = np.zeros(steps)
        if terminal_reward is not None:
            terminal = self._each_step("terminal_reward", terminal_reward, n, n)[-1]
            reward[-1] += self.dynamics[-1].T @ terminal @ self.dynamics[-1]
            self._constant[-1] = np.trace(self.noise[-1].T @ terminal @ self.noise[-1])
        self.reward = (reward + reward.swapaxes(1, 2)) / 2
        self._payoff_noise = self._each_step(
            "payoff_noise", np.zeros((size, self.noises)) if payoff_noise is None else payoff_noise, size, self.noises
        )
        self.action_high = np.broadcast_to(np.asarray(max_action, float), size - n)
        self.action_low = -self.action_high

        self.solution = solution = solve_lq(self.dynamics, self.reward, self.noise)
        self._offset = solution.offset + np.append(np.full(steps, self._constant[-1]), 0)
        self.optimum = float(self.first_state @ solution.value[0] @ self.first_state + self._offset[0])
        gain = solution.gain if analytic_gain is None else analytic_gain
        self.analytic_gain = self._each_step("analytic_gain", gain, size - n, n)

        self.moments = moments(self.dynamics, self.noise, self.first_state, solution.gain)
        centre, scale = self.moments.centre_and_scale()
        self.field_centre, self.field_scale = centre[self._observed], scale[self._observed]
        self.state_centre, self.state_scale = centre[:n], scale[:n]
        self.action_scale = np.minimum(np.hypot(centre, scale)[n:], self.action_high)
        self.rare_loss = rare_loss(
            self.dynamics, self.noise, self.first_state, solution, self.moments, self.action_high
        )
        kalman = kalman_filter(self.dynamics[:, :, :n], self.noise, self._observed, scale[:n])
        self._filter_gain = kalman.gain
        self.hidden = bool((abs(kalman.error_root) > 1e-9 * scale[:n, None]).any())
        action_error = solution.gain @ kalman.error_root
        self.floor = float((action_error * (solution.curvature @ action_error)).sum())

    @staticmethod
    def check_size(steps: int, size: int) -> None:
        """Refuse a game whose solution would not fit in memory; `size` counts its states and actions."""
        if not 1 <= steps * size**2 <= limits.SOLUTION_NUMBERS:
            raise InputError(
                f"steps × (states + actions)² is {steps * size**2:,}; it must be from 1 to "
                f"{limits.SOLUTION_NUMBERS:,}, so lower the steps or the size of the game"
            )

    def _each_step(self, name: str, given: ArrayLike, rows: int, columns: int) -> Array:
        matrix = np.asarray(given, float)
        if matrix.shape not in ((rows, columns), (self.steps, rows, columns)):
            raise InputError(f"{name} has shape {matrix.shape}; it needs ({rows}, {columns}), or that for each step")
        if not np.isfinite(matrix).all():
            raise InputError(f"{name} holds a number that is not finite")
        return np.broadcast_to(matrix, (self.steps, rows, columns))

    def start(self, noise: Array) -> Array:
        return np.repeat(self.first_state[:, None], len(noise), axis=1).T

    def observe(self, step: Step, state: Array) -> Array:
        return state.T.take(self._observed, axis=0).T

    def _below_a_spare_row(self, step: Step, state: Array) -> Array:
        return super()._below_a_spare_row(step, state) if self._overridden else state.T.take(self._rows, axis=0)

    def step(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, ...]:
        outputs = self._step(step, state, action, noise)
        return outputs[:-2].T, outputs[-2], outputs[-2] + outputs[-1]

    def analytic(self, step: Step, state: Array) -> Array:
        return self._analytic(step, state).T

    def optimal(self, step: Step, state: Array) -> Array:
        return self._optimal(step, state).T

    def value(self, step: Step, state: Array) -> Array:
        return self._value(step, state)[0]

    def lookahead(self, step: Step, state: Array, action: Array) -> tuple[Array, Array]:
        reward, next_value = self._lookahead(step, state, action)
        return reward, next_value

    def loss(self, step: Step, state: Array, action: Array) -> Array:
        # As a sum of squares it is never negative, and no large values cancel.
        return _sum_of_squares(self._loss(step, state, action))

    def assess(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, Array, Array, Array]:
        if self._overridden:
            return super().assess(step, state, action, noise)
        outputs, n, m = self._assess(step, state, action, noise), len(self.states), action.shape[1]
        return outputs[:n].T, outputs[n], _sum_of_squares(outputs[n + 1 : -m]), outputs[-m:].T

    def infer(self, step: Step, estimate: Array, action: Array, observed: Array) -> Array:
        return self._infer(step, estimate, action, observed).T + self._first_guess[step]

    # The polynomials are built where they are used: a job needs few of them, and they are large to send.

    def _step_terms(self) -> tuple[list[list[Term]], list[Term], list[Term]]:
        """Those of the next state, of the reward, and of the payoff's noise."""
        exposed, size = np.argwhere(self._payoff_noise.any(axis=0)).tolist(), self.reward.shape[1]
        return (
            linear_map(np.concatenate([self.dynamics, self.noise], axis=2)),
            [*quadratic(self.reward), (0, 0, self._constant)],
            [(1 + i, 1 + size + j, self._payoff_noise[:, i, j]) for i, j in exposed],
        )

    def _weighted_error(self) -> Array:
        root = np.linalg.cholesky(self.solution.curvature).swapaxes(1, 2)
        return np.concatenate([-root @ self.solution.gain, root], axis=2)

    @cached_property
    def _step(self) -> Polynomials:
        moves, reward, payoff_noise = self._step_terms()
        return Polynomials([*moves, reward, payoff_noise], self.steps, self.reward.shape[1] + self.noises)

    @cached_property
    def _assess(self) -> Polynomials:
        moves, reward, payoff_noise = self._step_terms()
        outputs = [*moves, reward + payoff_noise, *linear_map(self._weighted_error()), *linear_map(self.analytic_gain)]
        return Polynomials(outputs, self.steps, self.reward.shape[1] + self.noises)

    @cached_property
    def _overridden(self) -> bool:
        """Whether a subclass has its own version of what the shortcuts above pass by."""
        methods = "observe", "step", "loss", "analytic"
        return any(getattr(type(self), name) is not getattr(LinearQuadraticGame, name) for name in methods)

    @cached_property
    def _analytic(self) -> Polynomials:
        return Polynomials.of_matrices(self.analytic_gain)

    @cached_property
    def _optimal(self) -> Polynomials:
        return Polynomials.of_matrices(self.solution.gain)

    @cached_property
    def _value(self) -> Polynomials:
        terms = [*quadratic(self.solution.value), (0, 0, self._offset)]
        return Polynomials([terms], self.steps + 1, len(self.states))

    @cached_property
    def _lookahead(self) -> Polynomials:
        ahead = self.dynamics.swapaxes(1, 2) @ self.solution.value[1:] @ self.dynamics
        outputs = [
            [*quadratic(self.reward), (0, 0, self._constant)],
            [*quadratic(ahead), (0, 0, self._offset[:-1] - self._constant)],
        ]
        return Polynomials(outputs, self.steps, self.reward.shape[1])

    @cached_property
    def _loss(self) -> Polynomials:
        return Polynomials.of_matrices(self._weighted_error())

    @cached_property
    def _infer(self) -> Polynomials:
        predict = np.concatenate([np.zeros_like(self.dynamics[:1]), self.dynamics[:-1]])
        corrected = predict - self._filter_gain @ predict[:, self._observed]
        return Polynomials.of_matrices(np.concatenate([corrected, self._filter_gain], axis=2))

    @cached_property
    def _first_guess(self) -> Array:
        guess = np.zeros((self.steps, len(self.states)))
        guess[0] = self.first_state
        guess[0, self._observed] = 0
        return guess
