"""A model whose coefficients vary smoothly with time, and of which most are exactly zero, as in the trading games."""

from collections.abc import Iterator

import numpy as np

from optgap import Array
from optgap_controllers.sysid.experience import Experience
from optgap_controllers.sysid.regression import Regression, time_basis

_REWARD_NUMBERS = 30_000_000
_REWARD_DEGREE = 7
_EXACT = 1e-12
_COLLINEAR = 1e-9
_TINY = 1e-300
_STEPS_A_SERIES = 10  # the errors of a series are alike over about this share of the steps


def fit_varying(data: Experience, degree: int, bic_multiplier: float) -> tuple[Array, Array]:
    """The dynamics and the reward, for `optgap.solve_lq`. `bic_multiplier` scales the evidence for a term."""
    history = data.history
    steps = len(data.grams)
    changes = _fit_changes(data, degree, bic_multiplier)
    dynamics = np.tile(history.carry, (steps, 1, 1))
    dynamics[:, history.seen] += changes
    # Where the past doesn't help to predict the fields, nothing is hidden, and the reward can't need it.
    unused = {i for i in range(history.seen.stop, history.size) if not changes[:, :, i].any()}
    form = _fit_reward(data, [i for i in range(data.inputs + history.fields) if i not in unused], bic_multiplier)
    with_changes = np.concatenate([np.tile(np.eye(data.inputs), (steps, 1, 1)), changes], axis=1)
    return dynamics, with_changes.swapaxes(1, 2) @ form @ with_changes


def _fit_changes(data: Experience, degree: int, bic_multiplier: float) -> Array:
    """(steps, fields, inputs): the expected change in the fields, given the state and action.

    The noisiest field goes first, and each later one may also use the changes before it. A direction that has
    no noise of its own is then fitted exactly, whatever the coordinates, and errors in the fields agree.
    """
    history = data.history
    basis = time_basis(len(data.grams), degree)
    expected = np.zeros((len(basis), data.inputs + history.fields, data.inputs))
    expected[:, : data.inputs] = np.eye(data.inputs)
    known = list(range(data.inputs))
    waiting = list(range(data.inputs, data.inputs + history.fields))
    while waiting:
        field = waiting.pop(int(_unexplained(data, known, waiting).argmax()))
        present = [i for i in known if not history.seen.stop <= i < history.size]
        is_exact = data.rows.shape[1] > 2 * len(known) and _unexplained(data, present, [field])[0] < _EXACT
        # An exact field needs no past, and what is left of it is the series' own error, alike on nearby steps.
        used = present if is_exact else known
        evidence = bic_multiplier * max(1, len(basis) / _STEPS_A_SERIES) if is_exact else bic_multiplier
        series, _ = Regression(data.grams, basis, data.paths, used, field).fit(evidence)
        expected[:, field] = ((basis @ series)[:, None] @ expected[:, used])[:, 0]
        known.append(field)
    return expected[:, data.inputs :]


def _unexplained(data: Experience, known: list[int], targets: list[int]) -> Array:
    """The share of each target that the known variables leave unexplained, summed over a few steps."""
    shares = np.zeros(len(targets))
    for rows in data.rows[len(data.rows) // 4 :: max(1, len(data.rows) // 8)]:
        inputs = rows[:, known] / (abs(rows[:, known]).max(axis=0) + _TINY)
        outputs = rows[:, targets]
        residuals = outputs - inputs @ np.linalg.lstsq(inputs, outputs, rcond=_COLLINEAR)[0]
        shares += (residuals**2).sum(axis=0) / ((outputs**2).sum(axis=0) + _TINY)
    return shares


def _fit_reward(data: Experience, variables: list[int], bic_multiplier: float) -> Array:
    """(steps, row, row): the reward as a quadratic form of these variables, which include the changes.

    Given the changes the reward has little noise left, and its terms cancel as they do in the game.
    """
    steps = len(data.grams)
    paths = data.rows.shape[1]
    left, right = (np.array(variables)[side] for side in np.triu_indices(len(variables)))
    terms = len(left)
    count = min(len(data.kept), max(3, _REWARD_NUMBERS // terms**2))
    chosen = np.linspace(0, len(data.kept) - 1, count).round().astype(int)

    def products_and_reward() -> Iterator[Array]:
        for index in chosen:
            rows = data.rows[index].T.copy()
            yield np.vstack([rows[left] * rows[right], rows[-1:]])

    basis = time_basis(steps, min(_REWARD_DEGREE, count // 3))
    basis_there = basis[np.array(data.kept)[chosen]]
    grams = np.array([each @ each.T for each in products_and_reward()])
    regression = Regression(grams, basis_there, paths, list(range(terms)), terms)
    series, weights = regression.fit(bic_multiplier)

    # What is hidden persists along a path, so a slow term has far fewer independent samples than rows. Its
    # evidence is discounted by how much more its score varies between paths than independent errors would make it.
    scores = np.zeros((terms, paths))
    sizes = np.zeros(terms)
    variance = 0.0
    for each, coefficients, weight in zip(products_and_reward(), basis_there @ series, weights, strict=True):
        errors = each[-1] - coefficients @ each[:-1]
        scores += weight * errors * each[:-1]
        sizes += weight * (each[:-1] ** 2).sum(axis=1)
        variance += weight * (errors**2).mean() / count
    inflation = np.maximum(1, (scores**2).sum(axis=1) / (sizes * variance + _TINY))
    series, _ = regression.fit(bic_multiplier * inflation)

    width = data.rows.shape[2] - 1
    form = np.zeros((steps, width, width))
    form[:, left, right] = basis @ series
    return (form + form.swapaxes(1, 2)) / 2
