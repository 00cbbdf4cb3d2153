"""Measures of a payoff's risk."""

from dataclasses import replace

import numpy as np

from optgap.contracts.game import Array
from optgap.contracts.utility import contributions
from optgap.statistics.intervals import PathValues, disagree

_COCHRAN = 25  # paths for each unit of squared skewness, for a normal interval to hold
_CAPPED_SHARE = 0.02
_LEAST_WEIGHT = 1e-12  # a smaller one is lost in rounding
_EVEN_WEIGHTS = 0.5  # their squared coefficient of variation


def deviation(figures: PathValues) -> Array:
    """Each seed's standard deviation over the paths."""
    squares = (figures.values - figures.by_seed[:, None]) ** 2 @ figures.weights
    unbiasing = 1 - figures.weights @ figures.weights
    return np.sqrt(squares / unbiasing) if figures.plain > 1 else np.full(len(squares), np.nan)


def mean_of_worst(figures: PathValues, share: float) -> Array:
    """Each seed's mean over its lowest values, that share of the whole weight."""
    order = figures.values.argsort(axis=1)
    weights = np.diff(np.minimum(figures.weights[order].cumsum(axis=1), share), axis=1, prepend=0)
    return (np.take_along_axis(figures.values, order, axis=1) * weights).sum(axis=1) / share


def deviation_by_path(figures: PathValues) -> PathValues:
    """Each path's part in `deviation`, to first order, so that the intervals of a mean apply."""
    squares = (figures.values - figures.by_seed[:, None]) ** 2
    variance = (squares @ figures.weights)[:, None]
    relative = np.divide(squares, variance, out=np.ones_like(squares), where=variance > 0)
    return replace(figures, values=np.nan_to_num(deviation(figures))[:, None] * (1 + relative) / 2, is_skewed=True)


def mean_of_worst_by_path(figures: PathValues, share: float) -> PathValues:
    """The same for `mean_of_worst`, by Rockafellar and Uryasev's formula."""
    edge = np.quantile(figures.values, share, axis=1, keepdims=True, weights=figures.weights, method="inverted_cdf")
    return replace(figures, values=edge + np.minimum(figures.values - edge, 0) / share, is_skewed=True)


def rests_on_rare_paths(parts: PathValues, risk_aversion: float) -> bool:
    """Whether some seed's certainty equivalent weights its paths too unevenly for an interval to hold.

    The sample's own skewness misses what was not drawn, so take that of log-normal weights with their variance.
    """
    spread = _spread_of_weights(parts, risk_aversion)
    return _COCHRAN * (spread + 3) ** 2 * spread > parts.plain


def bounded_if_rare(losses: PathValues, risk_aversion: float) -> PathValues:
    """The losses as a board takes them. Where they rest on rare paths, they become a lower bound.

    A sample that happens to hold such a path overstates the loss, so the heaviest weights are capped.
    """
    if not risk_aversion:
        return losses
    if not rests_on_rare_paths(losses, risk_aversion):
        return replace(losses, is_skewed=True)
    means = losses.by_seed[:, None]
    weights = np.maximum(1 + risk_aversion * (losses.values - means), _LEAST_WEIGHT)
    weights = np.minimum(weights, np.quantile(weights, 1 - _CAPPED_SHARE, axis=1, keepdims=True, method="lower"))
    kept = (weights @ losses.weights)[:, None]
    values = means + (np.log(kept) + weights / kept - 1) / risk_aversion
    return replace(losses, values=values, is_skewed=True, is_bound=True)


def earns_otherwise(realised: PathValues, payoff: PathValues, optimum: float, risk_aversion: float) -> bool:
    """Whether the rewards contradict the payoff. They can't where their certainty equivalent rests on a few paths."""
    by_seed = [contributions(each, realised.weights, risk_aversion) for each in realised.values]
    parts = replace(realised, values=np.array(by_seed))
    if _spread_of_weights(parts, risk_aversion) > _EVEN_WEIGHTS:
        return False
    if any(rests_on_rare_paths(each, risk_aversion) for each in (parts, payoff)):
        return False
    return disagree(parts, payoff, optimum)


def _spread_of_weights(parts: PathValues, risk_aversion: float) -> float:
    """The largest variance, over the seeds, of exp(−γ × a path's payoff) over its mean."""
    return float(((risk_aversion * (parts.values - parts.by_seed[:, None])) ** 2 @ parts.weights).max())
