"""Explore, fit the dynamics and the reward, and solve the fitted model."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

import optgap
from optgap import Array
from optgap_controllers.sysid.policy import History
from optgap_controllers.sysid.regression import fit, time_basis

# In action scales, and per horizon. Timid exploration leaves an inventory so like a sum of the flows
# that the fit takes one for the other, and the policy then believes that it can steer the flows.
_WHITE, _SLOW, _SLOW_RATE = 2.5, 1.5, 2.0
_MOST_ENVS = 2048
_REWARD_STEPS, _REWARD_ROWS, _REWARD_NUMBERS = 160, 200_000, 30_000_000
_REWARD_DEGREE = 7
_EXACT = 1e-12


@dataclass(frozen=True)
class Experience:
    """A row of data is (state, action, change in the fields, reward).

    grams: each step's sums of products of the rows, so memory does not grow with the budget.
    rows: (len(kept), paths, row), the rows themselves at the few steps in `kept`, for the reward's fit.
    """

    grams: Array
    paths: int
    kept: list[int]
    rows: Array


def explore(task: optgap.Task, history: History) -> Experience:
    """Whole episodes of white noise, which shows what an action does, and slow noise, which moves the state."""
    paths, steps, space = task.remaining // task.steps, task.steps, task.action_space
    if paths < 1:
        raise ValueError(f"sysid-lqr learns from whole episodes, so it needs a budget of at least {steps:,}")
    random, actions = np.random.default_rng(task.seed), len(task.action_scale)
    width = history.size + actions + history.fields + 1
    ends = steps - np.geomspace(1, steps, _REWARD_STEPS // 4)
    kept = sorted({round(step) for step in (*np.linspace(0, steps - 1, _REWARD_STEPS * 3 // 4), *ends)})
    place = {step: index for index, step in enumerate(kept)}
    grams, rows = (np.zeros((steps, width, width)), np.empty((len(kept), min(paths, _REWARD_ROWS // len(kept)), width)))
    margin = np.minimum(task.action_scale, (space.high - space.low) / 2)
    centre, keep = np.clip(0, space.low + margin, space.high - margin), np.exp(-_SLOW_RATE / steps)
    for first in range(0, paths, _MOST_ENVS):
        envs = min(_MOST_ENVS, paths - first)
        env, slow = task.vector_env(envs), random.standard_normal((envs, actions))
        state = history.after(history.start(envs), env.reset()[0])
        for step in range(steps):
            white, drift = random.standard_normal((2, envs, actions))
            slow = keep * slow + np.sqrt(1 - keep**2) * drift
            action = (centre + task.action_scale * (_WHITE * white + _SLOW * slow)).clip(space.low, space.high)
            observations, reward, ended, _, info = env.step(action)
            after = history.after(state, np.stack(info["final_obs"]) if ended[0] else observations)
            change = after[:, history.seen] - state[:, history.seen]
            row = np.column_stack([state, action / task.action_scale, change, reward])
            grams[step] += row.T @ row
            if step in place:
                rows[place[step], first : first + envs] = row[: max(0, rows.shape[1] - first)]
            state = after
    return Experience(grams, paths, kept, rows)


def fit_changes(data: Experience, history: History, degree: int, doubt: float) -> Array:
    """(steps, fields, inputs): the expected change in the fields, given the state and action.

    The noisiest field goes first, and each later one may also use the changes before it. A direction that has
    no noise of its own is then fitted exactly, whatever the coordinates, and errors in the fields agree.
    """
    basis, fields = time_basis(len(data.grams), degree), history.fields
    inputs = data.grams.shape[1] - fields - 1
    expected = np.zeros((len(basis), inputs + fields, inputs))
    expected[:, :inputs] = np.eye(inputs)
    known, waiting = list(range(inputs)), list(range(inputs, inputs + fields))
    while waiting:
        waiting.remove(field := waiting[int(_unexplained(data, known, waiting).argmax())])
        present = [i for i in known if not history.seen.stop <= i < history.size]
        exact = data.rows.shape[1] > 2 * len(known) and _unexplained(data, present, [field])[0] < _EXACT
        # An exact field needs no past, and what is left of it is the series' own error, alike on all steps.
        used, evidence = (present, doubt * max(1, len(basis) / 10)) if exact else (known, doubt)
        coefficients = basis @ fit(data.grams, basis, data.paths, used, field, evidence)[0]
        expected[:, field] = (coefficients[:, None] @ expected[:, used])[:, 0]
        known.append(field)
    return expected[:, inputs:]


def _unexplained(data: Experience, known: list[int], targets: list[int]) -> Array:
    """The share of each target that the known variables leave unexplained, step by step."""
    shares = np.zeros(len(targets))
    for rows in data.rows[len(data.rows) // 4 :: max(1, len(data.rows) // 8)]:
        inputs, outputs = rows[:, known] / (abs(rows[:, known]).max(axis=0) + 1e-300), rows[:, targets]
        left = outputs - inputs @ np.linalg.lstsq(inputs, outputs, rcond=1e-9)[0]
        shares += (left**2).sum(axis=0) / ((outputs**2).sum(axis=0) + 1e-300)
    return shares


def fit_reward(data: Experience, variables: list[int], doubt: float) -> Array:
    """(steps, row, row): the reward as a quadratic form of these variables, which include the changes.

    Given the changes the reward has little noise left, and its terms cancel as they do in the game.
    """
    steps, width = len(data.grams), data.rows.shape[2] - 1
    left, right = (np.array(variables)[side] for side in np.triu_indices(len(variables)))
    count = min(len(data.kept), max(3, _REWARD_NUMBERS // len(left) ** 2))
    chosen = np.linspace(0, len(data.kept) - 1, count).round().astype(int)

    def products() -> Iterator[Array]:
        for rows in (data.rows[index].T.copy() for index in chosen):
            yield np.vstack([rows[left] * rows[right], rows[-1:]])

    basis, paths = time_basis(steps, min(_REWARD_DEGREE, count // 3)), data.rows.shape[1]
    sampled = basis[np.array(data.kept)[chosen]]
    problem = (np.array([each @ each.T for each in products()]), sampled, paths, list(range(len(left))), len(left))
    series, weights = fit(*problem, doubt)
    # What is hidden persists along a path, so a slow term has far fewer independent samples than rows.
    scores, sizes, variance = np.zeros((len(left), paths)), np.zeros(len(left)), 0.0
    for each, coefficients, weight in zip(products(), sampled @ series, weights, strict=True):
        errors = each[-1] - coefficients @ each[:-1]
        scores += weight * errors * each[:-1]
        sizes += weight * (each[:-1] ** 2).sum(axis=1)
        variance += weight * (errors**2).mean() / count
    series, _ = fit(*problem, doubt * np.maximum(1, (scores**2).sum(axis=1) / (sizes * variance + 1e-300)))
    form = np.zeros((steps, width, width))
    form[:, left, right] = basis @ series
    return (form + form.swapaxes(1, 2)) / 2


def identify(task: optgap.Task, degree: int) -> Array:
    """(steps, actions, state): the gain that is best in the fitted model, in the game's units.

    A fitted model may promise an unbounded payoff, mostly through terms that are there by chance. Then ask
    for more evidence and fit again; failing that, charge more for acting until the payoff has a maximum.
    """
    history = History(task)
    data = explore(task, history)
    for doubt in (1, 3, 9):
        dynamics, reward = fit_model(data, history, degree, doubt)
        with suppress(optgap.UnboundedError):
            return optgap.solve_lq(dynamics, reward).gain * task.action_scale[:, None]
    charge = (abs(reward).mean() or 1.0) * np.diag(np.arange(reward.shape[1]) >= history.size)
    for caution in np.geomspace(1e-4, 1e6, 21):
        with suppress(optgap.UnboundedError):
            optgap.solve_lq(dynamics, reward - caution * charge)
            task.report(caution=caution)
            return optgap.solve_lq(dynamics, reward - 2 * caution * charge).gain * task.action_scale[:, None]
    raise ValueError("the fitted model's payoff is unbounded; the game is far from linear-quadratic")


def fit_model(data: Experience, history: History, degree: int, doubt: float) -> tuple[Array, Array]:
    """The dynamics and the reward, as `optgap.solve_lq` takes them."""
    steps, states, inputs = len(data.grams), history.size, data.grams.shape[1] - history.fields - 1
    changes = fit_changes(data, history, degree, doubt)
    # Where the past doesn't help to predict the fields, nothing is hidden, and the reward can't need it.
    unused = {i for i in range(history.seen.stop, states) if not changes[:, :, i].any()}
    form = fit_reward(data, [i for i in range(inputs + history.fields) if i not in unused], doubt)
    expand = np.concatenate([np.broadcast_to(np.eye(inputs), (steps, inputs, inputs)), changes], axis=1)
    dynamics = np.zeros((steps, states, inputs))
    dynamics[:, :, :states] = history.carry
    dynamics[:, history.seen] += changes
    return dynamics, expand.swapaxes(1, 2) @ form @ expand
