"""A model that is the same at every step but for a discount, fitted by plain least squares.

With z = (state, action), the change in the fields is F z + noise, and step k's reward is βᵏ zᵀ R z. The last step
may have an R of its own, for a terminal reward. This is the model of most control problems, and it scales to them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.blas import dsyrk

import optgap
from optgap import Array
from optgap_controllers.sysid.experience import Experience

_RIDGE = 1e-12  # on regressors scaled to unit size
_EXACT = 1e-9  # the share of a sum of squares that a fit may leave and still count as exact
_HOLDING_STEPS = 200
_LEAST_ROWS = 20_000
_ROWS_A_TERM = 4
_WORK = 2e9  # rows × terms², within which every row that was kept is used
_BLOCK_ROWS = 2_000
_DISCOUNT_PASSES = 8
_VANISHED = 1e-200


@dataclass(frozen=True)
class SteadyModel:
    """`unexplained` is the share of the rewards' sum of squares that it leaves."""

    dynamics: Array
    reward: Array
    last_reward: Array
    discount: float
    unexplained: float

    @property
    def is_exact(self) -> bool:
        return self.unexplained < _EXACT

    def gain(self, steps: int) -> Array:
        """The best one, for scaled actions."""
        if np.array_equal(self.last_reward, self.reward):
            return optgap.solve_lq(self.dynamics, self.reward, steps=steps, discount=self.discount).gain
        reward = np.stack([self.reward] * (steps - 1) + [self.last_reward])
        return optgap.solve_lq(self.dynamics, reward, discount=self.discount).gain


def fit_steady(data: Experience) -> SteadyModel:
    return SteadyModel(_dynamics(data), *_RewardFit(data).result())


def lags_needed(data: Experience) -> int:
    """How many earlier steps help to predict the fields, by the Bayesian information criterion."""
    history = data.history
    samples = data.paths * history.task.steps
    gram = data.grams.sum(axis=0)
    criteria = []
    for lags in range(history.lags + 1):
        inputs = [*history.columns(False, lags), *range(history.size, data.inputs)]
        left = _regress(gram, inputs, data)[1]
        criteria.append(samples * np.log(left + _EXACT).sum() + len(inputs) * history.fields * np.log(samples))
    return int(np.argmin(criteria))


def has_steady_dynamics(data: Experience) -> bool:
    """Whether a separate fit for each quarter of the episode predicts the fields no better than chance would."""
    inputs = list(range(data.inputs))
    parts = [part.sum(axis=0) for part in np.array_split(data.grams, min(4, len(data.grams)))]
    whole = np.sum(parts, axis=0)
    changes = slice(data.inputs, -1)
    apart = sum(_regress(part, inputs, data)[1] * part.diagonal()[changes] for part in parts)
    together = _regress(whole, inputs, data)[1] * whole.diagonal()[changes]
    samples = data.paths * data.history.task.steps
    by_chance = len(parts) * len(inputs) * np.log(samples) / samples
    return bool((together <= apart * (1 + by_chance) + _EXACT * whole.diagonal()[changes]).all())


def holding_gain(data: Experience) -> Array:
    """(actions, state): a gain that holds the fitted state near zero, whatever the rewards."""
    history = data.history
    columns = history.columns(False, lags_needed(data))
    shorter = data.of_shorter_history(False, lags_needed(data))
    costs = np.zeros(shorter.inputs)
    costs[history.seen] = 1
    costs[-history.actions :] = 1
    gain = np.zeros((history.actions, history.size))
    gain[:, columns] = optgap.solve_lq(_dynamics(shorter), -np.diag(costs), steps=_HOLDING_STEPS).gain[0]
    return gain


def _dynamics(data: Experience) -> Array:
    dynamics = data.history.carry.copy()
    dynamics[data.history.seen] += _regress(data.grams.sum(axis=0), list(range(data.inputs)), data)[0].T
    return dynamics


def _regress(gram: Array, inputs: list[int], data: Experience) -> tuple[Array, Array]:
    """The changes' coefficients, (inputs, fields), and the share of each change that they leave unexplained."""
    moments = gram[inputs, data.inputs : -1]
    coefficients = _Solver(gram[np.ix_(inputs, inputs)]).solve(moments)
    totals = gram.diagonal()[data.inputs : -1]
    explained = np.divide((coefficients * moments).sum(axis=0), totals, out=np.ones_like(totals), where=totals > 0)
    return coefficients, np.maximum(1 - explained, 0)


class _Solver:
    """Solves the normal equations of a Gram matrix, of which it needs only the upper triangle."""

    def __init__(self, gram: Array) -> None:
        self._sizes = np.sqrt(gram.diagonal())[:, None]
        self._sizes[self._sizes == 0] = 1
        scaled = gram / self._sizes / self._sizes.T
        scaled[np.diag_indices_from(scaled)] += _RIDGE * len(scaled)
        self._factor = cho_factor(scaled, overwrite_a=True)

    def solve(self, moments: Array) -> Array:
        return cho_solve(self._factor, moments.reshape(len(moments), -1) / self._sizes) / self._sizes


class _RewardFit:
    """Alternates between R, by least squares on the undiscounted rewards, and β, from how R's errors trend.

    The regressors are the products of z, after a change of basis that makes z's entries uncorrelated and of unit
    size. Each row counts by the inverse of its size, so that a few large states don't decide the fit.
    """

    def __init__(self, data: Experience) -> None:
        z = data.rows[:, :, : data.inputs]
        flat = z.reshape(-1, data.inputs)
        variances, axes = np.linalg.eigh(flat.T @ flat / len(flat))
        is_used = variances > _RIDGE * variances[-1]
        self._basis = axes[:, is_used] / np.sqrt(variances[is_used])
        self._left, self._right = np.triu_indices(is_used.sum())
        terms = len(self._left)
        paths = int(max(_LEAST_ROWS, _ROWS_A_TERM * terms, _WORK / terms**2)) // len(z) + 1

        whitened = z @ self._basis
        sizes = (whitened**2).mean(axis=2) + 1
        self._z = whitened / np.sqrt(sizes)[:, :, None]
        self._rewards = data.rows[:, :, -1] / sizes
        self._steps = np.array(data.kept)
        # The first and the last step may differ, and a strong discount leaves nothing of the late ones.
        is_alive = abs(self._rewards).max(axis=1) > _VANISHED
        is_inner = (self._steps > 0) & (self._steps < self._steps[-1])
        self._fitted = np.flatnonzero(is_alive & is_inner if (is_alive & is_inner).sum() > 1 else is_alive)
        self._paths = paths * len(z) // max(1, len(self._fitted))

    def result(self) -> tuple[Array, Array, float, float]:
        """R, the last step's R, β, and the share left unexplained."""
        if not len(self._fitted):
            raise optgap.InputError("sysid-lqr can't fit this game: every reward that it saw was 0")
        z = self._z[self._fitted, : self._paths]
        rewards = self._rewards[self._fitted, : self._paths]
        steps = self._steps[self._fitted]
        solver = self._solver(z)
        log_discount = _slope(steps, abs(rewards).mean(axis=1))
        for _ in range(_DISCOUNT_PASSES):
            undiscounted = rewards * np.exp(-log_discount * steps)[:, None]
            form = self._fit(solver, z, undiscounted)
            predicted = _predict(form, z)
            share_left = ((undiscounted - predicted) ** 2).sum() / (undiscounted**2).sum()
            if share_left < _EXACT**1.5:
                break
            log_discount += _slope(steps, (undiscounted * predicted).sum(axis=1) / (predicted**2).sum(axis=1))
        if log_discount > 0:
            log_discount = 0.0
            form = self._fit(solver, z, rewards)
            share_left = ((rewards - _predict(form, z)) ** 2).sum() / (rewards**2).sum()
        last = self._last_form(form, log_discount, share_left)
        forms = [self._basis @ each @ self._basis.T for each in (form, last)]
        return forms[0], forms[1], float(np.exp(log_discount)), float(share_left)

    def _last_form(self, form: Array, log_discount: float, share_left: float) -> Array:
        """Its own, if it has the rows for that and the usual one fits it far worse than the other steps."""
        weight = np.exp(log_discount * self._steps[-1])
        z = self._z[-1:]
        if weight < _VANISHED or z.shape[1] < len(self._left):
            return form
        rewards = self._rewards[-1:] / weight
        errors = rewards - _predict(form, z)
        if (errors**2).sum() <= (2 * share_left + _EXACT) * (rewards**2).sum():
            return form
        return form + self._fit(self._solver(z), z, errors)

    def _solver(self, z: Array) -> _Solver:
        rows = z.reshape(-1, z.shape[2])
        gram = np.zeros((len(self._left),) * 2, order="F")
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = rows[start : start + _BLOCK_ROWS].T.copy()
            products = block[self._left] * block[self._right]
            gram = dsyrk(1.0, products.T, beta=1.0, c=gram, trans=True, overwrite_c=True)
        return _Solver(gram)

    def _fit(self, solver: _Solver, z: Array, rewards: Array) -> Array:
        rows = z.reshape(-1, z.shape[2])
        moments = (rows.T * rewards.ravel()) @ rows
        form = np.zeros_like(moments)
        form[self._left, self._right] = solver.solve(moments[self._left, self._right])[:, 0]
        return (form + form.T) / 2


def _predict(form: Array, z: Array) -> Array:
    return ((z @ form) * z).sum(axis=2)


def _slope(steps: Array, ratios: Array) -> float:
    """Of the ratios' logs against the step."""
    usable = ratios > 0
    return float(np.polyfit(steps[usable], np.log(ratios[usable]), 1)[0]) if usable.sum() > 1 else 0.0
