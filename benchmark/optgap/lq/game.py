"""A game made from matrices.

With the solver's gain K, curvature H and value V, any action u in state x loses exactly

    V(x) − E[r + V(x')] = (u − K x)ᵀ H (u − K x)

so a path's regret is a sum of squares: never negative, and free of the noise in the rewards.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from optgap.contracts.game import Array, Game, Step, Stress, outdated, overrides
from optgap.errors import InputError
from optgap.lq.kalman import kalman_filter
from optgap.lq.moments import under_filter, under_gain
from optgap.lq.polynomial import Linear, Polynomials, Quadratic, side_by_side
from optgap.lq.problem import by_step, checked_problem, positive_number, vector
from optgap.lq.solver import solve
from optgap.lq.stress import joined, toward_limit
from optgap.wording import resolve


class LinearQuadraticGame(Game):
    """Maximise E Σₖ discountᵏ zᵀ reward z, with z = (state, action) and state' = dynamics z + noise ε.

    There are n states, m actions and e standard normals ε. Any matrix may have a leading axis of `steps`, to vary
    with time. For constant or linear terms, add a state that starts at 1 and stays there. The best action at step
    k is `solution.gain[k] @ state`, and an error d in it costs `d @ solution.curvature[k] @ d`.

    A subclass may override any method. What was derived from the matrices and no longer holds is then withdrawn.

    Args:
        states: the states' names.
        steps: the number of steps; needed only if no matrix has an axis for them.
        dynamics: (n, n + m).
        noise: (n, e); by default there is none.
        reward: (n + m, n + m). Only its symmetric part matters.
        terminal_reward: (n, n), a quadratic form of the last state, whose expectation joins the last reward.
        discount: step k's reward counts discountᵏ times.
        horizon: the episode's length, in the units of the field `time`.
        start: the first state.
        observed: the names of the states that the controller sees; by default all.
        max_action: the limit on each action's size. The optimum ignores it.
        analytic_gain: (m, n), a published policy; by default the optimal one.
        heuristic_gain: (m, observed), a rule of thumb that is linear in what is observed.
        payoff_noise: (n + m, e). The objective moves by the reward plus zᵀ payoff_noise ε.
        nominal: the model that controllers believe in, if it is not this one.
    """

    optimum_ignores_bounds = True
    rare_loss = None  # `stress` finds the rare losses, if there are any

    def __init__(
        self,
        *,
        states: Sequence[str],
        steps: int | None = None,
        dynamics: ArrayLike,
        noise: ArrayLike | None = None,
        reward: ArrayLike,
        terminal_reward: ArrayLike | None = None,
        discount: float = 1.0,
        horizon: float = 1.0,
        start: ArrayLike = 0.0,
        observed: Sequence[str] | None = None,
        max_action: ArrayLike = np.inf,
        analytic_gain: ArrayLike | None = None,
        heuristic_gain: ArrayLike | None = None,
        payoff_noise: ArrayLike | None = None,
        nominal: Game | None = None,
    ) -> None:
        if not isinstance(nominal, Game | None):
            raise InputError(f"nominal must be an optgap.Game, not {nominal!r:.60}")
        self._problem = checked_problem(dynamics, reward, noise, steps, terminal_reward, discount)
        self.steps = self._problem.steps
        self.noises = self._problem.noise.shape[2]
        self.horizon = positive_number("horizon", horizon)
        self.nominal = nominal
        self._name_states(states, observed)
        self.first_state = vector("start", start, len(self.states))
        self._limit_actions(max_action)
        self._keep_rewards(payoff_noise)
        self.solution = solve(self._problem)
        self._keep_rules(analytic_gain, heuristic_gain)
        self._filter = kalman_filter(self.dynamics[:, :, : len(self.states)], self.noise, self._observed)
        self.hidden = bool(self._filter.error_root.any())
        self._study_typical_paths()

    def _name_states(self, states: Sequence[str], observed: Sequence[str] | None) -> None:
        self.states = _names("states", states)
        if len(self.states) != self._problem.states:
            raise InputError(f"states has {len(self.states)} names, but dynamics has {self._problem.states} rows")
        seen = self.states if observed is None else _names("observed", observed)
        self.fields = [resolve("state", name, self.states, " in observed") for name in seen]
        self._observed = [self.states.index(name) for name in self.fields]
        self._time_and_fields = np.array([0, *self._observed])  # any row will do for time, which overwrites it

    def _limit_actions(self, max_action: ArrayLike) -> None:
        limit = vector("max_action", max_action, self._problem.actions, may_be_infinite=True)
        if (limit <= 0).any():
            raise InputError(f"max_action can't be {max_action!r:.60}: it should be above 0")
        self.action_low = -limit
        self.action_high = limit

    def _keep_rewards(self, payoff_noise: ArrayLike | None) -> None:
        problem = self._problem
        shape = (problem.states + problem.actions, self.noises)
        exposure = by_step(
            "payoff_noise", np.zeros(shape) if payoff_noise is None else payoff_noise, self.steps, *shape
        )
        self._payoff_noise = problem.discounted(exposure)
        self._reward = Quadratic(problem.discounted(problem.reward), problem.discounted(problem.constant))

    def _keep_rules(self, analytic_gain: ArrayLike | None, heuristic_gain: ArrayLike | None) -> None:
        actions = self._problem.actions
        self._analytic_gain = self.solution.gain
        if analytic_gain is not None:
            self._analytic_gain = by_step("analytic_gain", analytic_gain, self.steps, actions, len(self.states))
        self._heuristic_gain = None
        if heuristic_gain is not None:
            self._heuristic_gain = by_step("heuristic_gain", heuristic_gain, self.steps, actions, len(self.fields))

    def _study_typical_paths(self) -> None:
        """Find the typical scales under the best policy, and the noise that takes a good policy to the limit."""
        n = len(self.states)
        limit = self.bounds[1]
        loop = under_gain(self._problem, self.first_state, self.solution.gain)
        centre, scale = loop.centre_and_scale()
        self.state_centre = centre[:n]
        self.state_scale = scale[:n]
        self.field_centre = centre[self._observed]
        self.field_scale = scale[self._observed]
        self.action_scale = np.minimum(np.hypot(centre, scale)[n:], limit)
        self._stress = toward_limit(loop, limit)
        if self._stress and self.hidden:
            filtered = under_filter(self._problem, loop, self._filter, self._observed)
            self._stress = joined(self._stress, toward_limit(filtered, limit))

    @property
    def dynamics(self) -> Array:
        """(steps, n, n + m)."""
        return self._problem.each_step(self._problem.dynamics)

    @property
    def noise(self) -> Array:
        """(steps, n, e)."""
        return self._problem.each_step(self._problem.noise)

    @property
    def reward(self) -> Array:
        """(steps, n + m, n + m), discounted, and with the terminal reward in the last step."""
        return self._problem.each_step(self._reward.matrices)

    @property
    def analytic_gain(self) -> Array:
        """(steps, m, n)."""
        return self._problem.each_step(self._analytic_gain)

    @cached_property
    def optimum(self) -> float | None:  # type: ignore[override]
        """The best expected payoff without the action limit."""
        if self._overrides("start", "step", "value", "lookahead"):
            return None
        return float(self.first_state @ self.solution.value[0] @ self.first_state + self.solution.offset[0])

    @cached_property
    def floor(self) -> float | None:  # type: ignore[override]
        """Σₖ tr(H K P Kᵀ): the regret of the best gain on the filter's estimate, whose error has covariance P."""
        if self.optimum is None or self._overrides("observe"):
            return None
        return float(((self.solution.root @ self.solution.gain @ self._filter.error_root) ** 2).sum())

    def gives(self, method: str) -> bool:
        if method == "heuristic":
            return self._heuristic_gain is not None or self._overrides("heuristic")
        if method in ("value", "lookahead"):
            return not outdated(self, "lookahead", ["step", "value"])
        if method == "assess" and not self._is_as_derived:
            return False
        if method == "optimal":
            return not outdated(self, "optimal", ["step"])
        if method == "infer":
            sees_all = len(self.fields) == len(self.states)
            return not outdated(self, "infer", ["observe"] if sees_all else ["observe", "start", "step"])
        return super().gives(method)

    def _overrides(self, *methods: str) -> bool:
        return overrides(self, LinearQuadraticGame, methods)

    @cached_property
    def _is_as_derived(self) -> bool:
        """Whether the shortcuts hold. They ask for themselves, since a subclass may reach them through super()."""
        return not self._overrides("observe", "step", "value", "lookahead", "loss", "analytic")

    def start(self, noise: Array) -> Array:
        return np.repeat(self.first_state[:, None], len(noise), axis=1).T

    def observe(self, step: Step, state: Array) -> Array:
        return state.T.take(self._observed, axis=0).T

    def observation(self, step: Step, state: Array) -> Array:
        if not self._is_as_derived:
            return super().observation(step, state)
        columns = state.T.take(self._time_and_fields, axis=0)
        columns[0] = step / self.steps * self.horizon
        return columns.T

    def step(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, ...]:
        outputs = self._step(step, state, action, noise)
        return outputs[:-2].T, outputs[-2], outputs[-2] + outputs[-1]

    @property
    def _step_gradient(self) -> Callable[[int, Array, Array, Array], Array] | None:
        return None if self._overrides("step", "observe", "observation") else self._through_matrices

    def _through_matrices(self, step: int, z: Array, in_next_state: Array, in_reward: Array) -> Array:
        """A loss's gradient in z = (state, action), from its gradients in what `step` gives."""
        return in_next_state @ self.dynamics[step] + 2 * in_reward[:, None] * (z @ self.reward[step])

    def heuristic(self, step: Step, observed: Array) -> Array:
        return self._heuristic(step, observed).T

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
        if self._overrides_value:
            return super().loss(step, state, action)
        return _sum_of_squares(self._loss(step, state, action))

    @cached_property
    def _overrides_value(self) -> bool:
        return self._overrides("step", "value", "lookahead")

    def assess(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, Array, Array, Array]:
        outputs = self._assess(step, state, action, noise)
        n = state.shape[1]
        m = action.shape[1]
        return outputs[:n].T, outputs[n], _sum_of_squares(outputs[n + 1 : -m]), outputs[-m:].T

    def infer(self, step: Step, estimate: Array, action: Array, observed: Array) -> Array:
        return self._infer(step, estimate, action, observed).T + self._first_guess[step]

    def stress(self) -> Stress | None:
        return self._stress

    # The polynomials are built where they are used: a job needs few of them, and they are large to send.

    def _next_state(self) -> Linear:
        return Linear(side_by_side(self._problem.dynamics, self._problem.noise))

    def _weighted_error(self) -> Linear:
        """root (u − K x), whose squares sum to the loss."""
        return Linear(side_by_side(-self.solution.root @ self.solution.gain, self.solution.root))

    def _polynomials(self, *forms: Linear | Quadratic) -> Polynomials:
        return Polynomials(list(forms), self.steps, inputs=forms[0].matrices.shape[2])

    @cached_property
    def _step(self) -> Polynomials:
        no_reward = np.zeros_like(self._reward.matrices[:1])
        risk = Quadratic(side_by_side(no_reward, self._payoff_noise), np.zeros(self.steps))
        return self._polynomials(self._next_state(), self._reward, risk)

    @cached_property
    def _assess(self) -> Polynomials:
        realised = Quadratic(side_by_side(self._reward.matrices, self._payoff_noise), self._reward.constant)
        return self._polynomials(self._next_state(), realised, self._weighted_error(), Linear(self._analytic_gain))

    @cached_property
    def _heuristic(self) -> Polynomials:
        if self._heuristic_gain is None:
            raise NotImplementedError("the game has no heuristic_gain")
        return self._polynomials(Linear(self._heuristic_gain))

    @cached_property
    def _analytic(self) -> Polynomials:
        return self._polynomials(Linear(self._analytic_gain))

    @cached_property
    def _optimal(self) -> Polynomials:
        return self._polynomials(Linear(self.solution.gain))

    @cached_property
    def _value(self) -> Polynomials:
        return Polynomials([Quadratic(self.solution.value, self.solution.offset)], self.steps + 1, len(self.states))

    @cached_property
    def _lookahead(self) -> Polynomials:
        ahead = self.dynamics.swapaxes(1, 2) @ self.solution.value[1:] @ self.dynamics
        return self._polynomials(self._reward, Quadratic(ahead, self.solution.offset[:-1] - self._reward.constant))

    @cached_property
    def _loss(self) -> Polynomials:
        return self._polynomials(self._weighted_error())

    @cached_property
    def _infer(self) -> Polynomials:
        """(I − L C) × the prediction from the last estimate and action, plus L × what is observed."""
        gain = self._filter.gain
        if len(self.fields) == len(self.states):
            corrected = np.zeros_like(self.dynamics[:1])
        else:
            predicted = np.concatenate([np.zeros_like(self.dynamics[:1]), self.dynamics[:-1]])
            corrected = predicted - gain @ predicted[:, self._observed]
        return self._polynomials(Linear(side_by_side(corrected, gain)))

    @cached_property
    def _first_guess(self) -> Array:
        """At step 0 nothing predicts the hidden states, but their start is known."""
        guess = np.zeros((self.steps, len(self.states)))
        guess[0] = self.first_state
        guess[0, self._observed] = 0
        return guess


def _names(argument: str, given: Sequence[str]) -> tuple[str, ...]:
    names = tuple(given) if hasattr(given, "__iter__") and not isinstance(given, str) else ()
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"{argument} must be a list of one name or more, not {given!r:.60}")
    if len(set(names)) < len(names):
        raise InputError(f"{argument} has a name twice")
    return names


def _sum_of_squares(rows: Array) -> Array:
    return rows[0] * rows[0] if len(rows) == 1 else np.einsum("ij,ij->j", rows, rows)
