"""Using a nominal model: what it offers, and following the state with its filter."""

import numpy as np

import optgap
from optgap import Array, Game, Step

_ABSENT = {
    "heuristic": "the game has no rule of thumb",
    "analytic": "the game has no analytic policy",
    "optimal": "no optimal policy is known for the game",
    "infer": "the game has no filter that recovers its state from the observations",
    "lookahead": "the model that controllers get has no value function",
}


def missing(game: Game, *methods: str) -> str | None:
    """The reason for an n/a row, if the game lacks one of these methods."""
    return next((_ABSENT[method] for method in methods if not game.gives(method)), None)


def needs_real_actions(game: Game) -> str | None:
    """The reason for an n/a row, if the game's action is discrete."""
    return "it needs continuous actions, and the game has choices; try dqn or ppo-ffnn" if game.choices else None


def is_linear_quadratic(game: Game, *methods: str) -> bool:
    """Whether these methods are still those that its matrices give."""
    return all(getattr(type(game), method) is getattr(optgap.LinearQuadraticGame, method) for method in methods)


def state_count(game: Game) -> int:
    return game.start(np.zeros((1, game.noises))).shape[1]


class StateTracker:
    """The model's running estimate of the state, from observations and executed actions."""

    def __init__(self, model: Game) -> None:
        self.model = model
        self.low, self.high = model.bounds

    def reset(self, paths: int) -> None:
        self.estimate = self.model.start(np.zeros((paths, self.model.noises)))
        self.action = np.zeros((paths, len(self.low)), self.low.dtype)

    def observe(self, step: Step, observations: Array) -> Array:
        """Take in a batch of observations, with time first, and return the new estimate."""
        self.estimate = self.model.infer(step, self.estimate, self.action, observations[:, 1:])
        return self.estimate

    def record_action(self, action: Array) -> None:
        self.action = np.minimum(np.maximum(action, self.low), self.high)
