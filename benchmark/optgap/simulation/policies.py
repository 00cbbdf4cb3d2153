"""The few policies that the harness plays by itself."""

from dataclasses import dataclass

import numpy as np

from optgap.contracts.game import Array
from optgap.contracts.observation import Observation, Policy
from optgap.simulation.offer import Offer, Rule

_WANDERING_RADIANS = 20  # in an episode


@dataclass(frozen=True)
class Idle:
    """Always this action, the nearest to zero."""

    action: tuple[float, ...]

    def __call__(self, obs: Observation) -> Array:
        return np.full((len(obs), len(self.action)), self.action)


def idle(game: Offer) -> Idle:
    return Idle(tuple(game.actions.idle.tolist()))


def on_state(rule: Rule) -> Policy:
    """One of a game's own rules. It must be played as an oracle."""
    return lambda obs: rule(obs.step, obs.state)


def wandering(game: Offer) -> Policy:
    """Fixed actions of moderate size, which owe nothing to any solver."""
    return lambda obs: game.actions.moderate(np.arange(len(obs)) + obs.step * _WANDERING_RADIANS / game.steps)
