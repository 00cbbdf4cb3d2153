"""What a controller is handed: no more than its access track allows, and no way to the test paths."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from optgap.contracts.conversion import convert
from optgap.contracts.game import Array, Game, Step, lacks_gradient
from optgap.contracts.observation import Observation, Policy
from optgap.contracts.options import Count
from optgap.contracts.tracks import Grant, allows, needs
from optgap.errors import InputError
from optgap.simulation.environments import Env, VectorEnv, batch_size
from optgap.simulation.episodes import Episodes
from optgap.simulation.ledger import TRAINING
from optgap.simulation.offer import Offer
from optgap.simulation.policies import idle
from optgap.simulation.scaling import FromScaled, Scaling, observation_space
from optgap.simulation.streams import Streams
from optgap.simulation.validation import ValidationEpisodes, validate

if TYPE_CHECKING:  # it imports torch
    from optgap.simulation.simulator import Simulator


class Task:
    """One seed's view of a game. `optgap.make_task` makes one outside a run.

    Args:
        game: the game that the environments play.
        handed: a copy of it for the controller to keep, so that nothing done to it changes a score.
        streams: the training noise, and the ledger that counts the steps.
        directory: where to put files that are to be kept with the result.

    Attributes:
        seed: the seed to use.
        budget: the training steps allowed, over all environments.
        access: the track.
        steps: an episode's number of steps.
        horizon: its length, in the units of `time`.
        risk_aversion: γ. Above 0 the payoff is a certainty equivalent, and an environment's reward the step's utility.
        fields: the names of an observation's columns, with `time` first.
        choices: the names of a discrete action's values; empty where actions are real numbers.
        observation_space, action_space: Gymnasium's, in the game's own units.
        observation_centre, observation_scale, action_scale: finite typical figures, to normalise by.
        idle: the policy that always takes the action nearest to zero.
    """

    def __init__(self, game: Offer, handed: Game, streams: Streams, directory: Path) -> None:
        self._game = game
        self._handed = handed
        self._streams = streams
        self._ledger = streams.ledger
        self.directory = directory
        self.seed = streams.seed
        self.budget = self._ledger.terms.budget
        self.steps = game.steps
        self.horizon = game.source.horizon
        self.risk_aversion = game.risk_aversion
        self.fields = game.fields
        self.choices = game.actions.choices
        self.observation_space = observation_space(game)
        self.action_space: Any = game.actions.for_gymnasium(scaled=False)
        self._scaling = Scaling(game)
        scaling = Scaling(game)  # another, whose arrays the controller may change
        self.observation_centre = scaling.observation_centre
        self.observation_scale = scaling.observation_scale
        self.action_scale = game.actions.scale
        self.idle = idle(game)

    @property
    def access(self) -> str:
        """The track."""
        return self._ledger.terms.access

    @property
    def remaining(self) -> int:
        """The steps left. A rollout may finish after this is 0, by max(1%, 16,384) steps at most."""
        return max(0, self._ledger.terms.budget - self._ledger.total(TRAINING))

    @property
    def reach(self) -> Array:
        """For each action, how many action scales either side of idling a scaled environment's [−1, 1] spans."""
        return self._scaling.reach.copy()

    @property
    def model(self) -> Game:
        """The solved nominal model."""
        self._require(Grant.MODEL, "task.model")
        return self._handed.model

    @cached_property
    def simulator(self) -> Simulator:
        """The true game's step on torch tensors, with gradients."""
        from optgap.simulation.simulator import Simulator

        self._require(Grant.SIMULATOR, "task.simulator")
        if reason := lacks_gradient(self._game.source):
            raise InputError(reason)
        return Simulator(self._game, self._streams)

    @property
    def true_model(self) -> Game:
        """The solved game that is really played."""
        self._require(Grant.TRUTH, "task.true_model")
        return self._handed

    def env(self, *, scaled: bool = False, reward: str | None = None, reach: ArrayLike | None = None) -> Env:
        """A Gymnasium environment on training noise.

        Args:
            scaled: give float32 observations of unit size, and take actions in [−1, 1].
            reward: another training reward of the game's, such as "realised".
            reach: the action scales that [−1, 1] spans either side of idling; by default the task's.
        """
        return Env(Episodes(self._game, 1, self._streams, reward, self._reach_if(scaled, reach)))

    def vector_env(
        self,
        n: int,
        *,
        scaled: bool = False,
        reward: str | None = None,
        reach: ArrayLike | None = None,
        autoreset: str = "same-step",
        stagger: bool = False,
        warm_up: Callable[[Step, Array], Array] | None = None,
        group: int = 1,
    ) -> VectorEnv:
        """Many environments in one batch, which is far faster than single ones.

        Args:
            n: how many.
            scaled: give float32 observations of unit size, and take actions in [−1, 1].
            reward: another training reward of the game's, such as "realised".
            reach: the action scales that [−1, 1] spans either side of idling; by default the task's.
            autoreset: "same-step", Gymnasium's default "next-step", or "disabled".
            stagger: let a reset spread the clocks evenly over the horizon, free of charge.
            warm_up: the action, from (step, state), that plays each episode up to its clock; by default the idle one.
            group: how many neighbours share their noise and their clock, as equal seeds would make them.
        """
        n = batch_size(n)
        if n % (group := convert(group, Count, "group")):
            raise InputError(f"{n} environments can't be split into groups of {group}")
        if warm_up:
            self._require(Grant.MODEL, "a warm-up that reads the hidden state")
        return VectorEnv(
            Episodes(self._game, n, self._streams, reward, self._reach_if(scaled, reach), group),
            stagger,
            warm_up,
            autoreset,
        )

    def validation_env(self, *, scaled: bool = False, reward: str | None = None, reach: ArrayLike | None = None) -> Env:
        """An environment for a library's own evaluation loop, which cycles through the validation paths.

        Its steps count as validation: a quarter of the budget is allowed, or ten episodes if that is more.

        Args:
            scaled: give float32 observations of unit size, and take actions in [−1, 1].
            reward: another training reward of the game's, such as "realised".
            reach: the action scales that [−1, 1] spans either side of idling; by default the task's.
        """
        return Env(ValidationEpisodes(self._game, self._streams, reward, self._reach_if(scaled, reach)))

    def from_scaled(self, act: Callable[[Array], Any], reach: ArrayLike | None = None) -> Policy:
        """The policy of a function that was learned in a scaled environment.

        Args:
            act: from a batch of scaled observations to scaled actions.
            reach: that of the environment. It is needed only if the training was not on this task.
        """
        return FromScaled(act, self._scaling, reach, self._ledger)

    def observation(self, matrix: ArrayLike) -> Observation:
        """An environment's (paths, fields) `matrix` as the batch that a policy takes."""
        matrix = np.array(matrix, float, ndmin=2)
        if matrix.shape[1:] != (len(self.fields),):
            raise InputError(f"observations need a column for each of {', '.join(self.fields)}")
        return Observation(matrix, self.fields, np.rint(matrix[:, 0] / self.horizon * self.steps).astype(int))

    def validate(self, policy: Policy) -> float:
        """The `policy`'s payoff on the validation paths, which are the same in each of the 200 rounds allowed.

        A round takes a quarter of the budget, but at least one episode and at most 250,000 steps.
        """
        return validate(self._game, policy, self.access, self._streams.seed, self._ledger)

    def log(self, **figures: float) -> None:
        """Add the `figures` to the learning curves of those names, at the steps used so far."""
        for name, figure in figures.items():
            self._ledger.note("curve", name=name, value=float(figure))

    def report(self, **figures: float) -> None:
        """Add the `figures` to the board's row, which shows their mean over the seeds."""
        for name, figure in figures.items():
            self._ledger.note("figure", name=name, value=float(figure))

    def remark(self, text: str) -> None:
        """Add the `text` to the row's notes, to say what a reader should know of this fit."""
        self._ledger.note("remark", text=str(text))

    def _reach_if(self, scaled: bool, reach: ArrayLike | None) -> Array | None:
        if reach is not None and not scaled:
            raise InputError("reach is that of scaled actions, so it needs scaled=True")
        return self._scaling.checked_reach(reach) if scaled else None

    def _require(self, grant: Grant, what: str) -> None:
        if not allows(self.access, grant):
            raise needs(grant, what)
