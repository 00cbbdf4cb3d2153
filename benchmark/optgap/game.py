"""What a game must give, and what it may."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Step: TypeAlias = int | NDArray[np.int64]
"""A step's index from 0: one for the batch, or one for each path where clocks are staggered."""


class Game:
    """A finite-horizon game, as pure functions of batches. The payoff is the expected sum of rewards.

    Shapes: a state is (paths, states), an action (paths, actions) and already within its bounds, noise is
    (paths, noises) of independent standard normals, and a reward or value is (paths,).

    A subclass sets the first five attributes and writes `start`, `observe` and `step`. The rest is optional.
    """

    steps: int
    fields: Sequence[str]
    """The names of `observe`'s columns. optgap puts `time` before them."""
    noises: int
    action_low: ArrayLike
    action_high: ArrayLike

    horizon: float = 1.0
    field_centre: ArrayLike = 0.0
    field_scale: ArrayLike = 1.0
    """With `field_centre`, the typical size of each field, for learners to normalise by."""
    state_centre: ArrayLike = 0.0
    state_scale: ArrayLike = 1.0
    action_scale: ArrayLike = 1.0
    optimum: float | None = None
    """The best expected payoff. Giving it claims that `value` is exact, so that regret can be measured."""
    floor: float | None = None
    """The least regret that the observations allow."""
    rare_loss: float = 0.0
    """The size of a loss so rare that a sample of paths may hold none. Intervals allow for it."""
    hidden: bool = False
    """Whether `infer` can only estimate the state."""
    plotted: str | None = None
    """The field that a report draws beside the action; by default the first."""
    rewards: Mapping[str, Callable[[Step, Array, Array], Array]] = MappingProxyType({})
    """Other training rewards by name, as functions of (step, state, action). Scoring ignores them."""
    nominal: "Game | None" = None
    """The model that controllers believe in, where it is not the truth. It has the same state and noise."""

    def start(self, noise: Array) -> Array:
        """The first state."""
        raise NotImplementedError

    def observe(self, step: Step, state: Array) -> Array:
        """What the controller sees before it acts: (paths, fields)."""
        raise NotImplementedError

    def step(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, ...]:
        """(next state, reward). Where the reward omits noise of mean zero, add the objective's own change."""
        raise NotImplementedError

    def analytic(self, step: Step, state: Array) -> Array:
        """The published policy's action."""
        raise NotImplementedError

    def optimal(self, step: Step, state: Array) -> Array:
        """The best action on this time grid."""
        raise NotImplementedError

    def value(self, step: Step, state: Array) -> Array:
        """The expected rewards to come, exact or approximate; 0 at `steps`. Give `lookahead` with it."""
        raise NotImplementedError

    def lookahead(self, step: Step, state: Array, action: Array) -> tuple[Array, Array]:
        """The expected reward, and the expected `value` of the next state."""
        raise NotImplementedError

    def loss(self, step: Step, state: Array, action: Array) -> Array:
        """How far the action falls short of `value`: the step's regret, where `value` is exact."""
        reward, next_value = self.lookahead(step, state, action)
        return self.value(step, state) - reward - next_value

    def assess(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, Array, Array, Array]:
        """All that scoring needs of a step: the next state, the objective's change, the loss, the analytic action.

        A game writes this only to be quicker, where the four share work.
        """
        outcome = self.step(step, state, action, noise)
        loss = self.loss(step, state, action) if self.gives("lookahead") else -outcome[1]
        return outcome[0], outcome[-1], loss, self.analytic(step, state) if self.gives("analytic") else action

    def infer(self, step: Step, estimate: Array, action: Array, observed: Array) -> Array:
        """The state's expectation, from the last estimate and action (ignored at step 0) and the fields."""
        raise NotImplementedError

    def metrics(self, final_state: Array, action_error: Array) -> dict[str, Array]:
        """Own figures for each path. `action_error` sums the squared distances to the analytic action."""
        return {}

    def observation(self, step: Step, state: Array) -> Array:
        """A new array of time and the fields, so that no policy can reach the state through it."""
        columns = self._below_a_spare_row(step, state)
        columns[0] = step / self.steps * self.horizon
        return columns.T

    def _below_a_spare_row(self, step: Step, state: Array) -> Array:
        seen, columns = self.observe(step, state).T, np.empty((1 + len(self.fields), len(state)))
        if seen.shape != columns[1:].shape:
            raise ValueError(
                f"observe gives shape {seen.T.shape}; it needs a row for each path, a column for each field"
            )
        columns[1:] = seen
        return columns

    def gives(self, method: str) -> bool:
        """Whether the game has written this optional method."""
        return getattr(type(self), method) is not getattr(Game, method)

    @property
    def model(self) -> "Game":
        """The game as controllers believe it to be."""
        return self.nominal or self

    @property
    def bounds(self) -> tuple[Array, Array]:
        low, high = np.broadcast_arrays(np.atleast_1d(self.action_low), np.atleast_1d(self.action_high))
        return low.astype(float), high.astype(float)
