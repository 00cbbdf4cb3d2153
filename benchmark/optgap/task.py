"""What a controller is handed: no more than its access track allows, and no way to the test paths."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from optgap.environments import Env, Terms, VectorEnv, spaces
from optgap.errors import AccessError, BudgetError
from optgap.game import Array, Game, Step
from optgap.observation import Observation, Policy
from optgap.plugins import TRACKS
from optgap.rollout import Move, best_move, plain_move, play
from optgap.seeding import globals_restored

VALIDATION_STEPS = 250_000
_LEAST_OVERRUN = 16_384


class Task:
    """One seed's view of a game.

    seed, budget: the seed to use, and the training steps allowed over all environments.
    steps, horizon: an episode's number of steps, and its length in the units of `time`.
    fields: the names of an observation's columns, with `time` first.
    observation_space, action_space: Gymnasium boxes, in the game's own units.
    observation_centre, observation_scale, action_scale: finite typical figures, to normalise by.
    directory: where to put files that are to be kept with the result.
    """

    def __init__(
        self, game: Game, access: str, seed: int, budget: int, directory: Path, progress: Path | None = None
    ) -> None:
        self._game, self._access, self._environments = game, access, 0
        self._used, self._allowed = 0, budget + max(budget // 100, _LEAST_OVERRUN)
        self._validation_steps, self._progress, self._next_report = 0, progress, 0
        self._curve: list[tuple[int, str, float]] = []
        self._reported: dict[str, float] = {}
        self.seed, self.budget, self.directory = seed, budget, directory
        self.steps, self.horizon, self.fields = game.steps, game.horizon, ("time", *game.fields)
        self.observation_space, self.action_space = spaces(game)
        model = game.model  # the true model's scales would give away how it differs
        self.observation_centre = np.append(0.0, _each(model.field_centre, len(game.fields)))
        self.observation_scale = np.append(game.horizon, _each(model.field_scale, len(game.fields)))
        self.action_scale = _each(model.action_scale, len(game.bounds[0]))

    @property
    def remaining(self) -> int:
        """The steps left. A rollout may finish after this is 0, by max(1%, 16,384) steps at most."""
        return max(0, self.budget - self._used)

    @property
    def model(self) -> Game:
        """The solved nominal model."""
        self._require("nominal", "task.model")
        return self._game.model

    @property
    def true_model(self) -> Game:
        """The solved game that is really played."""
        self._require("oracle", "task.true_model")
        return self._game

    def env(self, *, reward: str | None = None) -> Env:
        """A Gymnasium environment on training noise. `reward` names one of the game's other rewards."""
        return Env(self._game, self._terms(), reward)

    def vector_env(
        self,
        n: int,
        *,
        stagger: bool = False,
        reward: str | None = None,
        warm_up: Callable[[Step, Array], Array] | None = None,
    ) -> VectorEnv:
        """`n` environments in one batch, which is far faster than `n` single ones. See `VectorEnv`."""
        if warm_up:
            self._require("nominal", "a warm-up that reads the hidden state")
        return VectorEnv(self._game, n, self._terms(), reward, stagger, warm_up)

    def observation(self, matrix: ArrayLike) -> Observation:
        """An environment's (paths, fields) array as the batch that a policy takes."""
        matrix = np.array(matrix, float, ndmin=2)
        if matrix.shape[1:] != (len(self.fields),):
            raise ValueError(f"observations need a column for each of {', '.join(self.fields)}")
        return Observation(matrix, self.fields, np.rint(matrix[:, 0] / self.horizon * self.steps).astype(int))

    def validate(self, policy: Policy) -> float:
        """The policy's mean payoff on the validation paths, the same at every call. Not charged."""
        game, paths = self._game, max(1, VALIDATION_STEPS // self.steps)
        move, anchor = plain_move(game), 0.0
        if self._access != "transitions" and game.model.gives("lookahead"):
            move, anchor = (_controlled_move(game), 0.0) if game.nominal else (best_move(game), game.optimum or 0.0)
        with globals_restored():
            batches = play(game, policy, "validation", paths, self.seed, self._access == "oracle", move)
        self._validation_steps += paths * self.steps
        return anchor - float(sum(batch.per_path["loss"].sum() for batch in batches)) / paths

    def log(self, **figures: float) -> None:
        """Add points to the learning curves at the steps used so far: `task.log(validation=score)`."""
        self._curve += [(self._used, name, float(figure)) for name, figure in figures.items()]

    def report(self, **figures: float) -> None:
        """Add figures of the fit to the board's row, which shows their mean over the seeds."""
        self._reported |= {name: float(figure) for name, figure in figures.items()}

    def _require(self, track: str, what: str) -> None:
        if TRACKS.index(self._access) < TRACKS.index(track):
            raise AccessError.needing(track, what)

    def _terms(self) -> Terms:
        self._environments += 1
        return Terms((self.seed, self._environments), self._charge, self._access != "transitions")

    def _charge(self, steps: int) -> None:
        self._used += steps
        if self._progress and self._used > self._next_report:
            self._next_report += max(self.budget // 50, _LEAST_OVERRUN)
            self._progress.write_text(str(self._used))
        if self._used > self._allowed:
            raise BudgetError(
                f"took {self._used:,} training steps on a budget of {self.budget:,}; stop when task.remaining is 0"
            )


def _each(figures: ArrayLike, count: int) -> Array:
    return np.broadcast_to(np.asarray(figures, float), count).copy()


def _controlled_move(game: Game) -> Move:
    """Counts the true reward, less the surprise that the nominal model would have had from the same noise.

    That surprise has mean zero however wrong the model is, so the estimate stays unbiased.
    """
    model, plain = game.model, plain_move(game)

    def move(step: int, state: Array, action: Array, noise: Array) -> tuple[Array, Array, Array, Array]:
        after, realised, loss, _ = plain(step, state, action, noise)
        believed, reward, *_ = model.step(step, state, action, noise)
        expected_reward, expected_value = model.lookahead(step, state, action)
        surprise = reward + model.value(step + 1, believed) - expected_reward - expected_value
        return after, realised, loss + surprise, action

    return move
