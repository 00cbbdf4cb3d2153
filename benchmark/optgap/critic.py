"""Tries a critic against Monte Carlo returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from optgap.api import make_task
from optgap.game import Array, Game
from optgap.noise import sequence
from optgap.observation import Observation, Policy
from optgap.rollout import execute


@dataclass(frozen=True)
class CriticDiagnosis:
    """Rank correlations of a critic with Monte Carlo returns, where 1 is perfect and 0 is chance.

    across_states: of its value with the return, over states at one time; the mean over the times.
    across_actions: of reward + next value with the return, over nearby actions; the mean over the states.
    table: for each time, state and action offset, the critic's figures and the return.
    """

    across_states: float
    across_actions: float
    table: pd.DataFrame


def diagnose_critic(
    scenario: Any,
    policy: Policy,
    critic: Callable[[Observation], Array],
    *,
    times: Sequence[float] = (0.25, 0.5, 0.75),
    offsets: Sequence[float] = (-0.5, -0.25, 0.0, 0.25, 0.5),
    states: int = 12,
    rollouts: int = 32,
    seed: int = 0,
) -> CriticDiagnosis:
    """Does `critic` rank the states that `policy` visits, and the actions near the policy's, as returns do?

    The critic maps observations to the undiscounted rewards to come. Neither it nor the policy may have
    memory. `times` are shares of the horizon. `offsets`, in action scales, move the first action only, and
    all offsets meet the same noise.
    """
    task, random = make_task(scenario), np.random.default_rng(sequence("probe", seed, 0))
    game, frames = task._game, []
    state, reached = game.start(random.standard_normal((states, game.noises))), 0
    for time in sorted(times):
        first = min(int(time * game.steps), game.steps - 1)
        for step in range(reached, first):
            state = _advance(game, policy, step, state, random.standard_normal((states, game.noises)))[0]
        reached = first
        branches = np.tile(np.repeat(state, rollouts, axis=0), (len(offsets), 1))
        push: Any = np.repeat(offsets, states * rollouts)[:, None] * task.action_scale
        returns = np.zeros(len(branches))
        for step in range(first, game.steps):
            noise = np.tile(random.standard_normal((states * rollouts, game.noises)), (len(offsets), 1))
            branches, reward, *_ = _advance(game, policy, step, branches, noise, push)
            returns, push = returns + reward, 0.0
            if step == first:
                backup = reward + (step + 1 < game.steps) * np.ravel(critic(_observe(game, step + 1, branches)))
        columns = {"offset": np.repeat(offsets, states), "state": np.tile(np.arange(states), len(offsets))}
        columns["value"] = np.tile(np.ravel(critic(_observe(game, first, state))), len(offsets))
        columns |= {"backup": backup.reshape(-1, rollouts).mean(1), "return": returns.reshape(-1, rollouts).mean(1)}
        frames.append(pd.DataFrame({"time": time} | columns))
    table = pd.concat(frames, ignore_index=True)
    by_state = table.groupby(["time", "state"], as_index=False).mean()
    return CriticDiagnosis(
        _mean_correlation(by_state, ["time"], "value"), _mean_correlation(table, ["time", "state"], "backup"), table
    )


def _observe(game: Game, step: int, state: Array) -> Observation:
    return Observation(game.observation(step, state), ("time", *game.fields), step)


def _advance(game: Game, policy: Any, step: int, state: Array, noise: Array, push: Any = 0.0) -> tuple[Array, ...]:
    if hasattr(policy, "reset"):
        policy.reset(len(state))
    bounds, clipped = game.bounds, np.zeros(len(state), bool)
    action = execute(policy(_observe(game, step, state)), *bounds, clipped, step)
    return game.step(step, state, execute(action + push, *bounds, clipped, step), noise)


def _mean_correlation(table: pd.DataFrame, within: list[str], column: str) -> float:
    groups = table.groupby(within)
    return float(pd.Series([group[column].corr(group["return"], "spearman") for _, group in groups]).mean())
