"""Measures of a payoff's risk."""

import numpy as np

from optgap.contracts.game import Array
from optgap.statistics.intervals import PathValues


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
