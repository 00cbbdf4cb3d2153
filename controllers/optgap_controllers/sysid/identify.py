"""Explore, choose a model, and solve it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

import optgap
from optgap_controllers.sysid.experience import Experience
from optgap_controllers.sysid.explore import explore
from optgap_controllers.sysid.policy import History, LinearPolicy
from optgap_controllers.sysid.steady import fit_steady, has_steady_dynamics, lags_needed
from optgap_controllers.sysid.varying import fit_varying

_MOST_FOR_VARYING = 16  # fields and actions; a larger game gets the steady model alone
_MOST_LAGS = 4
_MOST_LAGGED = 24
_STRONG_DECAY = 0.05  # of the last step's weight, below which the varying model takes the discount too
_CLEAR_LEAD = 0.02  # of the payoff: validation is too noisy to choose by less
_MOSTLY = 0.5
_BIC_MULTIPLIERS = (1, 3, 9)
_CAUTIONS = np.geomspace(1e-4, 1e6, 21)


def identify(task: optgap.Task, degree: int) -> LinearPolicy:
    """The steady model's policy if that model is exact; else the varying one's, unless it validates worse."""
    variables = len(task.fields) - 1 + len(task.action_scale)
    is_small = variables <= _MOST_FOR_VARYING
    lags = min(_MOST_LAGS, _MOST_LAGGED // variables)
    data = explore(History(task, has_sums=is_small, lags=lags), by_step=is_small)

    steady_data = data.of_shorter_history(has_sums=False, lags=lags_needed(data))
    steady = fit_steady(steady_data)
    candidates: list[tuple[LinearPolicy, float | None]] = []
    with suppress(optgap.InputError):  # its payoff has no maximum
        candidates.append((_policy(steady_data, steady.gain(task.steps)), None))
    is_settled = candidates and steady.is_exact and has_steady_dynamics(steady_data)
    if is_small and not is_settled:
        is_discounted = steady.discount**task.steps < _STRONG_DECAY and _rewards_shrink(data)
        varying_data = data.of_shorter_history(has_sums=True, lags=0)
        candidates = _varying_policy(varying_data, degree, steady.discount if is_discounted else 1.0) + candidates
    if not candidates:
        raise optgap.InputError(
            "sysid-lqr can't fit this game: every model that it fitted has an unbounded payoff, "
            "so the game is far from linear-quadratic or the budget is too small"
        )
    if steady.unexplained > _MOSTLY and not steady_data.history.lags:
        task.remark("it could not fit most of the rewards, which are noisy or not quadratic")
    elif not is_small and not steady.is_exact:
        task.remark("it could not fit the rewards exactly, and a game this large gets only its steady model")
    return _best(task, candidates)


def _policy(data: Experience, scaled_gain: optgap.Array) -> LinearPolicy:
    return LinearPolicy(data.history, scaled_gain * data.history.task.action_scale[:, None])


def _rewards_shrink(data: Experience) -> bool:
    """As they do under a discount, and don't where the fit of one has just gone astray."""
    sizes = abs(data.rows[:, :, -1]).mean(axis=1)
    return bool(np.median(sizes[len(sizes) // 2 :]) < np.median(sizes[: len(sizes) // 2 + 1]))


def _varying_policy(data: Experience, degree: int, discount: float) -> list[tuple[LinearPolicy, float | None]]:
    """The policy, if there is one, and the caution that it took.

    A fitted model may promise an unbounded payoff, mostly through terms that are there by chance. Then ask for more
    evidence and fit again; failing that, charge more for acting until the payoff has a maximum.
    """
    rows = data.rows.copy()
    weights = discount ** np.array(data.kept)[:, None]
    np.divide(rows[:, :, -1], weights, out=rows[:, :, -1], where=weights > 0)
    data = replace(data, rows=rows)
    for bic_multiplier in _BIC_MULTIPLIERS:
        dynamics, reward = fit_varying(data, degree, bic_multiplier)
        with suppress(optgap.InputError):
            return [(_policy(data, optgap.solve_lq(dynamics, reward, discount=discount).gain), None)]
    charge = (abs(reward).mean() or 1.0) * np.diag(np.arange(data.inputs) >= data.history.size)
    for caution in _CAUTIONS:
        with suppress(optgap.InputError):
            optgap.solve_lq(dynamics, reward - caution * charge, discount=discount)
            solution = optgap.solve_lq(dynamics, reward - 2 * caution * charge, discount=discount)
            return [(_policy(data, solution.gain), caution)]
    return []


def _best(task: optgap.Task, candidates: list[tuple[LinearPolicy, float | None]]) -> LinearPolicy:
    """Also tells the board in words where the fit is not to be trusted."""
    payoffs = [task.validate(policy) for policy, _ in candidates]
    varying, steady = 0, -1  # their places; with one candidate they are the same
    chosen = steady if payoffs[steady] - payoffs[varying] > _CLEAR_LEAD * abs(payoffs[steady]) else varying
    policy, caution = candidates[chosen]
    payoff = payoffs[chosen]
    task.log(validation=payoff)
    if caution:
        task.report(caution=caution)
        task.remark("it could not fit a model with a best policy, and so charges extra for acting")
    if payoff <= task.validate(task.idle):
        task.remark("it could not fit this game: its policy validates no better than doing nothing")
    return policy
