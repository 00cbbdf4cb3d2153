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


def fit(
    grams: Array, basis: Array, samples: int, regressors: list[int], target: int, doubt: Array | float = 1.0
) -> tuple[Array, Array]:
    """Regress one variable on others. Returns the series, which times the basis gives each step's
    coefficients, and the steps' weights.

    `grams` is (steps, variables, variables): each step's sums of products over `samples` paths. A term is a
    regressor times a basis function, and is kept only if it lowers the BIC. A second pass weights the steps
    by the inverse of the variance that the first one left. `doubt` multiplies the evidence that each
    regressor needs.
    """
    inner, cross = grams[:, regressors][:, :, regressors], grams[:, regressors, target]
    total = grams[:, target, target]
    series, weights = np.zeros((basis.shape[1], len(regressors))), np.ones(len(grams))
    for _ in range(2 if total.any() else 0):
        series = _select(inner, cross, total, basis, weights, samples * len(grams), doubt)
        fitted = basis @ series
        left = total - 2 * (fitted * cross).sum(axis=1) + np.einsum("ki,kij,kj->k", fitted, inner, fitted)
        left = np.maximum(left, 0)
        weights = 1 / (left + _LEAST_VARIANCE * left.mean() + _EXACT * total.mean())
    return series, weights


def _select(
    inner: Array, cross: Array, total: Array, basis: Array, weights: Array, samples: int, doubt: Array | float
) -> Array:
    """Add the best term while one helps, then drop those that later ones made needless."""
    functions, regressors = basis.shape[1], cross.shape[1]
    weighted = basis.T * weights
    norms = np.sqrt((weighted * basis.T) @ np.einsum("kii->ki", inner)).ravel()
    norms[norms == 0] = np.inf
    moments = (weighted @ cross).ravel() / norms
    # An incremental Cholesky factor: `left` and `room` are what the chosen terms leave of each candidate.
    left, room = moments.copy(), np.isfinite(norms).astype(float)
    factor = np.zeros((_MOST_TERMS, len(norms)))
    chosen: list[int] = []
    residual = float(weights @ total)
    exact = _EXACT * residual
    price = np.broadcast_to(doubt, (functions, regressors)).ravel() * np.log(samples) / samples
    preference = np.repeat(1 / (1 + _SLOW_TO_VARY * np.arange(functions)), regressors)
    while len(chosen) < min(_MOST_TERMS, samples // 2):
        gains = np.where(room > _INDEPENDENT, left**2 / np.maximum(room, _INDEPENDENT), 0)
        term = int((gains * preference * (gains > price * residual + exact)).argmax())
        if gains[term] <= price[term] * residual + exact:
            break
        function, regressor = divmod(term, regressors)
        column = (weighted @ (basis[:, function, None] * inner[:, regressor])).ravel() / (norms * norms[term])
        earlier, pivot = factor[: len(chosen)], np.sqrt(room[term])
        factor[len(chosen)] = row = (column - earlier[:, term] @ earlier) / pivot
        left, room = left - row * left[term] / pivot, room - row**2
        residual = max(0.0, residual - gains[term])
        chosen.append(term)
    terms, root = np.array(chosen, int), factor[: len(chosen), chosen]
    series = np.zeros(len(norms))
    while len(terms):
        inverse = np.linalg.inv(root)
        coefficients = inverse @ (inverse.T @ moments[terms])
        worth = coefficients**2 / (inverse**2).sum(axis=1) / (price[terms] * residual + exact)
        if worth.min() > 1:
            series[terms] = coefficients / norms[terms]
            break
        terms = np.delete(terms, worth.argmin())
        root = np.linalg.qr(np.delete(root, worth.argmin(), axis=1)).R
    return series.reshape(functions, regressors)
