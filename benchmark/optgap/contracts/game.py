"""What a game must give, and what it may."""

import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from optgap import limits

type Array = NDArray[Any]
type Step = int | NDArray[np.int64]
"""A step's index from 0: one for the batch, or one for each path where clocks are staggered."""

_SHORTCUTS = {
    "observation": ("observe",),
    "loss": ("step", "lookahead", "value"),
    "assess": ("step", "lookahead", "value", "loss", "analytic"),
}
"""The methods that a game writes only to be quicker, and those that each stands for."""


@dataclass(frozen=True)
class Stress:
    """Ways to push a path's noise toward rare, large losses. A stressed path adds shift × direction to its noise.

    Args:
        directions: (directions, steps, noises), each of unit length.
        shifts: (directions, shifts), in standard deviations.
    """

    directions: Array
    shifts: Array


class Game:
    """A finite-horizon game, as pure functions of batches. The payoff is the expected sum of rewards.

    A subclass sets the first five attributes, or `choices` in place of the bounds, and writes `start`, `observe` and
    `step`. The rest is optional.
    The methods share these arguments:

        step: the step's index from 0; one for the batch, or one for each path.
        state: (paths, states).
        action: (paths, actions), already within its bounds. With `choices` it is (paths, 1) integers.
        noise: (paths, noises) of independent standard normals.
        observed: (paths, fields), as `observe` gives it.

    A reward or a value is (paths,).
    """

    steps: int
    fields: Sequence[str]
    """The names of `observe`'s columns. optgap puts `time` before them."""
    noises: int
    action_low: ArrayLike
    action_high: ArrayLike

    choices: Sequence[str] = ()
    """The names of a discrete action's values. An action is then an index into them, and 0 is the idle one."""
    risk_aversion: float = 0.0
    """γ. Above 0 the payoff is −log E[exp(−γ Σ rewards)] / γ, and `optimum` and `value` are such figures too."""
    horizon: float = 1.0
    field_centre: ArrayLike = 0.0
    field_scale: ArrayLike = 1.0
    """With `field_centre`, the typical size of each field, for learners to normalise by."""
    state_centre: ArrayLike = 0.0
    state_scale: ArrayLike = 1.0
    action_scale: ArrayLike | None = None
    """The typical size of each action. Without it learners take 1, and scaled environments the whole bounds."""
    optimum: float | None = None
    """The best expected payoff. Giving it claims that `value` is exact, so that regret can be measured."""
    resolution: float | None = None
    """How far `optimum` may be from the true one, where it and `value` are numerical."""
    start_value: float | None = None
    """With `resolution`, the mean `value` of the first state. It takes a random start's noise out of regret."""
    optimum_ignores_bounds: bool = False
    """Whether `optimum` and `value` are those of the game without its bounds on the actions."""
    floor: float | None = None
    """The least regret that the observations allow."""
    rare_loss: float | None = 0.0
    """The size of a loss so rare that a sample may hold none. None vouches that clipping hides no such loss."""
    hidden: bool = False
    """Whether `infer` can only estimate the state."""
    smooth: bool = True
    """False if the step jumps, so that its gradients would mislead."""
    plotted: str | None = None
    """The field that a report draws beside the action; by default the first."""
    rewards: Mapping[str, Callable[[Step, Array, Array], Array]] = MappingProxyType({})
    """Other training rewards by name, as functions of (step, state, action). Scoring ignores them."""
    nominal: Game | None = None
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

    def heuristic(self, step: Step, observed: Array) -> Array:
        """The action of a rule of thumb, which a learner ought to beat."""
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
        """The expected reward, and the expected `value` of the next state.

        Under a risk aversion the two must sum to the certainty equivalent of the reward plus that value.
        """
        raise NotImplementedError

    def action_value(self, step: Step, state: Array, action: Array, noise: Array) -> Array:
        """Where `lookahead` is not exact: an estimate of its sum that is unbiased over the path's own noise."""
        raise NotImplementedError

    def tilt(self, step: Step, state: Array, action: Array) -> Array:
        """Under a risk aversion, the noise's mean with the weights exp(−γ(r + V(x'))). Scoring looks there."""
        return np.zeros((len(state), self.noises))

    def infer(self, step: Step, estimate: Array, action: Array, observed: Array) -> Array:
        """The state's expectation, from the last `estimate` and action (ignored at step 0) and what is observed."""
        raise NotImplementedError

    def metrics(self, final_state: Array, action_error: Array) -> dict[str, Array]:
        """The game's own figures for each path, by name.

        Args:
            final_state: the state after the last step.
            action_error: (paths,), the summed squared distances to the analytic action.
        """
        return {}

    def stress(self) -> Stress | None:
        """Where to look for rare losses, if there are any. By default, where the nominal model would."""
        return self.nominal.stress() if self.nominal else None

    def loss(self, step: Step, state: Array, action: Array) -> Array:
        """V(x) − E[r + V(x') | x, action]: the step's regret, where `value` is exact."""
        reward, next_value = self.lookahead(step, state, action)
        return self.value(step, state) - reward - next_value

    def assess(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, Array, Array, Array]:
        """All that scoring needs of a step: the next state, the objective's change, the loss, the analytic action.

        A game writes this only to be quicker, where the four share work.
        """
        raise NotImplementedError

    def observation(self, step: Step, state: Array) -> Array:
        """A new array of time and the fields, so that no policy can reach the state through it."""
        observed = self.observe(step, state)
        if observed.shape != (len(state), len(self.fields)):
            raise ValueError(
                f"observe gives shape {observed.shape}; it needs a row for each path, a column for each field"
            )
        columns = np.empty((1 + len(self.fields), len(state)))
        columns[0] = step / self.steps * self.horizon
        columns[1:] = observed.T
        return columns.T

    def reward_names(self) -> list[str]:
        """What an environment's `reward` may name: the other rewards, and "realised" if that is not the usual one."""
        return [*self.rewards, "realised"] if self.risk_aversion or _gives_realised(self) else list(self.rewards)

    def gives(self, method: str) -> bool:
        """Whether the game has written the optional `method`, and no subclass has since outdated it."""
        return overrides(self, Game, [method]) and not outdated(self, method, _SHORTCUTS.get(method, ()))

    @property
    def model(self) -> Game:
        """The game as controllers believe it to be."""
        return self.nominal or self

    @property
    def bounds(self) -> tuple[Array, Array]:
        """New arrays of the lowest and the highest actions, each (actions,). Those of `choices` are indices."""
        if len(self.choices):
            return np.array([0]), np.array([len(self.choices) - 1])
        low, high = np.broadcast_arrays(np.atleast_1d(self.action_low), np.atleast_1d(self.action_high))
        return low.astype(float), high.astype(float)


def _gives_realised(game: Game) -> bool:
    noise = np.zeros((1, game.noises))
    return len(game.step(0, game.start(noise), np.clip(0, *game.bounds)[None], noise)) > 2


def lacks_gradient(game: Game) -> str | None:
    """Why its step can't be differentiated, if it can't."""
    if game.choices:
        return "the game's action is a choice, so it has no gradient to follow"
    return None if game.smooth else "the game's step jumps, so it has no gradient to follow"


def overrides(game: Game, base: type, methods: Iterable[str]) -> bool:
    """Whether the game has any of these methods from elsewhere than the `base` class."""
    return any(name in vars(game) or getattr(type(game), name) is not getattr(base, name) for name in methods)


def outdated(game: Game, method: str, others: Iterable[str]) -> bool:
    """Whether one of the `others` was overridden after `method` was written, which then knows nothing of it."""
    owners = [game, *type(game).__mro__]

    def depth(name: str) -> int:
        return next(place for place, owner in enumerate(owners) if name in vars(owner))

    return any(depth(name) < depth(method) for name in others)


def require_complete(game: object) -> None:
    """Raise TypeError, saying what to add, unless this is a whole game."""
    if isinstance(game, type):
        raise TypeError(f"build must return an optgap.Game, not the class {game.__name__}; add ()")
    if not isinstance(game, Game):
        raise TypeError(f"build must return an optgap.Game, not {game!r:.60}")
    for name in ("steps", "fields", "noises"):
        if not hasattr(game, name):
            raise TypeError(f"the game needs the attribute {name!r}")
    _require_actions(game)
    for name in ("start", "observe", "step"):
        if not game.gives(name):
            raise TypeError(f"the game needs the method {name!r}")
    if game.gives("value") != game.gives("lookahead") or (game.optimum is not None and not game.gives("value")):
        raise TypeError("the game must give value and lookahead together, and both if it gives an optimum")
    for name in ("optimum", "floor", "rare_loss", "resolution", "start_value", "horizon"):
        if not np.isfinite(getattr(game, name) or 0):
            raise TypeError(f"the game's {name} must be finite")
    if not isinstance(game.risk_aversion, numbers.Real) or not 0 <= float(game.risk_aversion) < np.inf:
        raise TypeError(f"the game's risk_aversion must be a finite number from 0, not {game.risk_aversion!r:.60}")
    if game.risk_aversion and (game.gives("assess") or _gives_realised(game)):
        raise TypeError(
            "this game can't honour a risk_aversion: a linear-quadratic solution is that of the mean, and a step must "
            "give one reward that holds all of its noise. Subclass optgap.Game with such a step, and use optgap.solve"
        )


def _require_actions(game: Game) -> None:
    names = game.choices
    if isinstance(names, str) or not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"the game's choices must be a list of names, such as ['hold', 'sell'], not {names!r:.60}")
    for bound in ("action_low", "action_high"):
        if names and hasattr(game, bound):
            raise TypeError(f"the game has both choices and {bound}; an action is either discrete or bounded")
        if not names and not hasattr(game, bound):
            raise TypeError(f"the game needs the attribute {bound!r}, or else `choices`")
    if names and not 2 <= len(names) <= limits.CHOICES:
        raise TypeError(f"the game needs from 2 to {limits.CHOICES:,} choices, and has {len(names):,}")
    if len(set(names)) < len(names):
        raise TypeError("two of the game's choices have the same name")
