"""Tries a critic against Monte Carlo returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from optgap.contracts.game import Array
from optgap.contracts.observation import Observation, Policy, reset
from optgap.contracts.utility import certainty_equivalent
from optgap.simulation.noise import sequence
from optgap.simulation.offer import Offer, Outcome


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


class CriticTrial:
    """At each time, branches of every state take each offset from the policy's action, and then follow the policy."""

    def __init__(self, game: Offer, policy: Policy, critic: Callable[[Observation], Array], seed: int) -> None:
        self.game = game
        self.policy = policy
        self.critic = critic
        self.random = np.random.default_rng(sequence("probe", seed, 0))

    def diagnosis(
        self, times: Sequence[float], offsets: Sequence[float], states: int, rollouts: int
    ) -> CriticDiagnosis:
        state = self.game.source.start(self._noise(states))
        offsets = self.game.actions.offsets(offsets)
        reached = 0
        frames = []
        for time in sorted(times):
            step = min(int(time * self.game.steps), self.game.steps - 1)
            for earlier in range(reached, step):
                state = self._advance(earlier, state, self._noise(states)).state
            reached = step
            frames.append(pd.DataFrame({"time": time} | self._branch(step, state, offsets, rollouts)))
        table = pd.concat(frames, ignore_index=True)
        by_state = table.groupby(["time", "state"], as_index=False).mean()
        across_states = _mean_correlation(by_state, ["time"], "value")
        return CriticDiagnosis(across_states, _mean_correlation(table, ["time", "state"], "backup"), table)

    def _branch(self, first: int, state: Array, offsets: Sequence[float], rollouts: int) -> dict[str, Array]:
        """The branches are ordered by offset, then state, then rollout. All offsets meet the same noise."""
        states = len(state)

        def shared_noise() -> Array:
            return np.tile(self._noise(states * rollouts), (len(offsets), 1))

        def over_rollouts(payoffs: Array) -> Array:
            chances = np.full(rollouts, 1 / rollouts)
            return certainty_equivalent(payoffs.reshape(-1, rollouts).T, chances, self.game.risk_aversion)

        branches = np.tile(np.repeat(state, rollouts, axis=0), (len(offsets), 1))
        push = np.repeat(offsets, states * rollouts)[:, None] * self.game.actions.scale
        branches, returns, _ = self._advance(first, branches, shared_noise(), push)
        backup = returns + self._value(first + 1, branches) if first + 1 < self.game.steps else returns
        for step in range(first + 1, self.game.steps):
            branches, reward, _ = self._advance(step, branches, shared_noise())
            returns = returns + reward
        return {
            "offset": np.repeat(offsets, states),
            "state": np.tile(np.arange(states), len(offsets)),
            "value": np.tile(self._value(first, state), len(offsets)),
            "backup": over_rollouts(backup),
            "return": over_rollouts(returns),
        }

    def _noise(self, paths: int) -> Array:
        return self.random.standard_normal((paths, self.game.noises))

    def _observe(self, step: int, state: Array) -> Observation:
        return Observation(self.game.observation(step, state), self.game.fields, step)

    def _value(self, step: int, state: Array) -> Array:
        return np.ravel(self.critic(self._observe(step, state)))

    def _advance(self, step: int, state: Array, noise: Array, push: Array | float = 0.0) -> Outcome:
        reset(self.policy, len(state))
        actions = self.game.actions
        action = actions.executed(self.policy(self._observe(step, state)), np.zeros(len(state), bool), step)
        return self.game.step(step, state, actions.added(action, push), noise)


def _mean_correlation(table: pd.DataFrame, within: list[str], column: str) -> float:
    groups = table.groupby(within)
    return float(pd.Series([group[column].corr(group["return"], "spearman") for _, group in groups]).mean())
