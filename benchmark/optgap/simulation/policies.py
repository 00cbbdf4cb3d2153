"""The few policies that the harness plays by itself."""

from dataclasses import dataclass

import numpy as np

from optgap.contracts.game import Array, Game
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

    It may hold tables by step, so it is told the step of its own grid that is as far through the episode.
    """

    def __init__(self, policy: Policy, fitted_steps: int, steps: int) -> None:
        self.policy = policy
        self.fitted_steps = fitted_steps
        self.steps = steps

    def reset(self, paths: int) -> None:
        reset(self.policy, paths)

    def __call__(self, obs: Observation) -> Array:
        obs.step = obs.step * self.fitted_steps // self.steps
        return self.policy(obs)
