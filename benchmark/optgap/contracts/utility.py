"""Exponential utility with the risk aversion γ, without overflow at a large one or lost digits at a tiny one."""

import numpy as np

from optgap.contracts.game import Array

_MOST_EXPONENT = 30.0  # so that a learner can square a reward in single precision
_CANCELLING = -0.999


def utility(reward: Array, risk_aversion: float) -> Array:
    """(1 − exp(−γr)) / γ, which goes on straight where it would overflow."""
    exponent = -risk_aversion * reward
    curved = np.minimum(exponent, _MOST_EXPONENT)
    return -(np.expm1(curved) + np.exp(_MOST_EXPONENT) * (exponent - curved)) / risk_aversion


def certainty_equivalent(payoffs: Array, weights: Array, risk_aversion: float) -> Array:
    """−log Σ weights × exp(−γ payoffs) / γ, over the first axis. At γ = 0 that is the mean.

    Args:
        payoffs: (outcomes,) or (outcomes, paths).
        weights: their chances, as (outcomes,) or in the same shape.
        risk_aversion: γ.
    """
    if not risk_aversion:
        return _mean(payoffs, weights)
    worst = payoffs.min(axis=0)
    exponents = risk_aversion * (worst - payoffs)
    below_one = _mean(np.expm1(exponents), weights)
    logs = np.log1p(np.maximum(below_one, _CANCELLING))
    if (below_one < _CANCELLING).any():
        logs = np.where(below_one < _CANCELLING, np.log(_mean(np.exp(exponents), weights)), logs)
    return worst - logs / risk_aversion


def _mean(values: Array, weights: Array) -> Array:
    return weights.ravel() @ values if weights.size == len(weights) else np.einsum("np,np->p", weights, values)


def contributions(payoffs: Array, weights: Array, risk_aversion: float) -> Array:
    """Each path's part in the certainty equivalent, to first order. Their weighted mean is that, exactly.

    So the intervals and paired tests of a mean apply to them, by the delta method.
    """
    if not risk_aversion:
        return payoffs
    whole = certainty_equivalent(payoffs, weights, risk_aversion)
    return whole + utility(payoffs - whole, risk_aversion)
