"""The few policies that the harness plays by itself."""

from dataclasses import dataclass

import numpy as np

from optgap.contracts.game import Array, Game, Step
from optgap.contracts.observation import Observation, Policy, reset

_WANDERING_RADIANS = 20  # in an episode


@dataclass(frozen=True)
class Idle:
    """Always this action, the nearest to zero."""

    action: tuple[float, ...]

    def __call__(self, obs: Observation) -> Array:
        return np.full((len(obs), len(self.action)), self.action)


def idle(game: Game) -> Idle:
    return Idle(tuple(np.clip(0.0, *game.bounds).tolist()))


def rule_of(game: Game, rule: str) -> Policy:
    """One of the game's own rules, such as "analytic". It must be played as an oracle."""
    act = getattr(game, rule)
    return lambda obs: act(obs.step, obs.state)


def best_rule(game: Game) -> str | None:
    """The name of the best of the game's own rules, if it has any."""
    return next((rule for rule in ("optimal", "analytic") if game.gives(rule)), None)


def wandering(game: Game) -> Policy:
    """Fixed actions of moderate size, which owe nothing to any solver. Stored results hold what they earn."""
    low, high = game.bounds
    middle = np.clip(0.0, low + np.minimum(1, (high - low) / 2), high)
    swing = np.minimum(1, (high - low) / 4)

    def policy(obs: Observation) -> Array:
        phase = np.arange(len(obs))[:, None] + np.arange(len(low)) + obs.step * _WANDERING_RADIANS / game.steps
        return middle + swing * np.sin(phase)

    return policy


class OnAnotherGrid:
    """A policy that was fitted on `fitted_steps` steps, in an episode of `steps`.

    It may hold tables by step, so it is told the step of its own grid that is as far through the episode. A memory
    moves on with each call, so a policy that has one is called once in each step of its own, and its action is held.
    """

    def __init__(self, policy: Policy, fitted_steps: int, steps: int) -> None:
        self.policy = policy
        self.fitted_steps = fitted_steps
        self.steps = steps
        self.has_memory = hasattr(policy, "reset") and not getattr(policy, "suits_any_grid", False)

    @property
    def remark(self) -> str | None:
        if not self.has_memory:
            return None
        effect = (
            "holds each action until its own next step"
            if self.steps > self.fitted_steps
            else "misses some of its own steps"
        )
        return f"it has memory and was fitted on {self.fitted_steps:,} steps, so it {effect}"

    def reset(self, paths: int) -> None:
        reset(self.policy, paths)
        self._last_step: Step = -1

    def __call__(self, obs: Observation) -> Array:
        obs.step = obs.step * self.fitted_steps // self.steps
        if not self.has_memory or not np.array_equal(obs.step, self._last_step):
            self._last_step = obs.step
            self._action = self.policy(obs)
        return self._action
