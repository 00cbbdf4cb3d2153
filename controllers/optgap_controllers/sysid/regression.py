"""Sparse least squares whose coefficients are smooth functions of the step."""

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from optgap import Array
from optgap_controllers.clock import warped_time

_MOST_TERMS = 500
_EXACT = 1e-13  # of a sum of squares: below it a Gram matrix can't tell a residual from rounding
_INDEPENDENT = 1e-10
_LEAST_VARIANCE = 0.01  # of the mean: a few quiet steps must not use up a series' terms
_SLOW_TO_VARY = 0.05  # of two terms that explain as much, the one of lower degree is taken first


def time_basis(steps: int, degree: int) -> Array:
    """(steps, functions): Chebyshev polynomials of warped time, then marks for the first and last step."""
    # Squaring makes every function flat at the start, where states are small and say little of a slope.
    elapsed = (1 - warped_time(np.arange(steps, 0, -1), steps)) / 2
    smooth = chebvander(2 * elapsed**2 - 1, min(degree, max(0, steps - 3)))
    return np.column_stack([smooth, np.arange(steps) == 0, np.arange(steps) == steps - 1])


class Regression:
    """Regresses one variable on others. A term is a regressor times a function of the basis.

    `grams` is (steps, variables, variables): each step's sums of products over `paths` paths.
    """

    def __init__(self, grams: Array, basis: Array, paths: int, regressors: list[int], target: int) -> None:
        self._basis = basis
        self._samples = paths * len(grams)
        self._xx = grams[:, regressors][:, :, regressors]
        self._xy = grams[:, regressors, target]
        self._yy = grams[:, target, target]

    def fit(self, doubt: Array | float) -> tuple[Array, Array]:
        """The series, which times the basis gives each step's coefficients, and the steps' weights.

        A term is kept only if it lowers the Bayesian information criterion, whose price `doubt` multiplies for each
        regressor. A second pass weights the steps by the inverse of the variance that the first one left.
        """
        series = np.zeros((self._basis.shape[1], self._xy.shape[1]))
        weights = np.ones(len(self._yy))
        for _ in range(2 if self._yy.any() else 0):
            series = self._select(weights, doubt)
            fitted = self._basis @ series
            squares = (
                self._yy - 2 * (fitted * self._xy).sum(axis=1) + np.einsum("ki,kij,kj->k", fitted, self._xx, fitted)
            )
            squares = np.maximum(squares, 0)
            weights = 1 / (squares + _LEAST_VARIANCE * squares.mean() + _EXACT * self._yy.mean())
        return series, weights

    def _select(self, weights: Array, doubt: Array | float) -> Array:
        """Forward selection by an incremental Cholesky factor, then backward elimination.

        All candidates are scaled to unit norm. `covariance` and `variance` are each one's with the target and with
        itself, once the chosen terms are projected out, so adding it explains covariance² / variance.
        """
        basis = self._basis
        shape = (basis.shape[1], self._xy.shape[1])
        weighted_basis = basis.T * weights
        norms = np.sqrt((weighted_basis * basis.T) @ np.einsum("kii->ki", self._xx)).ravel()
        norms[norms == 0] = np.inf
        moments = (weighted_basis @ self._xy).ravel() / norms
        covariance = moments.copy()
        variance = np.isfinite(norms).astype(float)
        residual = float(weights @ self._yy)
        rounding = _EXACT * residual
        price = np.broadcast_to(doubt, shape).ravel() * np.log(self._samples) / self._samples
        preference = np.repeat(1 / (1 + _SLOW_TO_VARY * np.arange(shape[0])), shape[1])

        factor = np.zeros((_MOST_TERMS, len(norms)))
        chosen: list[int] = []
        while len(chosen) < min(_MOST_TERMS, self._samples // 2):
            explained = np.where(variance > _INDEPENDENT, covariance**2 / np.maximum(variance, _INDEPENDENT), 0)
            pays = explained > price * residual + rounding
            if not pays.any():
                break
            term = int((explained * preference * pays).argmax())
            function, regressor = divmod(term, shape[1])
            column = (weighted_basis @ (basis[:, function, None] * self._xx[:, regressor])).ravel() / (
                norms * norms[term]
            )
            earlier = factor[: len(chosen)]
            pivot = np.sqrt(variance[term])
            row = factor[len(chosen)] = (column - earlier[:, term] @ earlier) / pivot
            covariance = covariance - row * covariance[term] / pivot
            variance = variance - row**2
            residual = max(0.0, residual - explained[term])
            chosen.append(term)

        root = factor[: len(chosen), chosen]
        series = _without_needless_terms(np.array(chosen, int), root, moments, price * residual + rounding)
        return (series / norms).reshape(shape)


def _without_needless_terms(terms: Array, root: Array, moments: Array, prices: Array) -> Array:
    """Every candidate's coefficient, after dropping the chosen terms that later ones made needless."""
    series = np.zeros(len(moments))
    while len(terms):
        inverse = np.linalg.inv(root)
        coefficients = inverse @ (inverse.T @ moments[terms])
        worth = coefficients**2 / (inverse**2).sum(axis=1) / prices[terms]
        if worth.min() > 1:
            series[terms] = coefficients
            break
        terms = np.delete(terms, worth.argmin())
        root = np.linalg.qr(np.delete(root, worth.argmin(), axis=1)).R
    return series
