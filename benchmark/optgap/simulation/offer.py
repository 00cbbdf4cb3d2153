"""What a game offers, read once from the members that its author wrote. The core plays this record alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

from optgap.contracts.game import Array, Game, Step
from optgap.simulation.actions import ActionSpace, actions_of

type Rule = Callable[[Step, Array], Array]
type Move = Callable[[int, Array, Array, Array], tuple[Array, Array, Array, Array]]
"""From (step, state, action, noise) to the next state, the objective's change, the loss and the analytic action."""


class Outcome(NamedTuple):
    """A step's result. `realised` is the objective's own change, which is the reward unless the game gives both."""

    state: Array
    reward: Array
    realised: Array


@dataclass(frozen=True)
class Solution:
    """A value function, and what it is known to be.

    exact: the best value, so that `optimum` is the best payoff.
    bound: the same if the actions had no bounds.
    numerical: near the best value, so that `optimum` is within `resolution` of the best payoff.
    approximate: of use only to cut the noise of a payoff. There is then no `optimum`.
    """

    kind: Literal["exact", "bound", "numerical", "approximate"]
    optimum: float | None
    resolution: float | None
    value: Callable[[Step, Array], Array]
    lookahead: Callable[[Step, Array, Array], tuple[Array, Array]]
    shortfall: Callable[[Step, Array, Array, Array], Array]
    """From (step, state, action, noise) to V(x) − E[r + V(x')], or an unbiased estimate of it."""
    tilt: Callable[[Step, Array, Array], Array]
    is_anchored: bool
    """Whether the first step's loss counts from the optimum, and not from the value of the start."""
    start_value: float | None
    """The mean value of the start, to use there in place of each path's own."""

    def loss(self, step: int, state: Array, action: Array, noise: Array) -> Array:
        """A step's share of the path's loss, which is the optimum, if there is one, less the path's payoff."""
        return self.anchored(step, state, self.shortfall(step, state, action, noise))

    def anchored(self, step: int, state: Array, shortfall: Array) -> Array:
        if step == 0 and self.is_anchored:
            start_value = self.value(0, state) if self.start_value is None else self.start_value
            return shortfall + (self.optimum or 0.0) - start_value
        return shortfall


@dataclass(frozen=True, eq=False)
class Offer:
    """source: the author's game, for its plain members such as `start` and `metrics`.
    fields: the names of an observation's columns, with `time` first.
    rules: those of `optimal` and `analytic` that it has, the better first. They act on the state.
    shortcut: the game's own `assess`, if that holds.
    step_gradient: a linear-quadratic game's own, if its step and observations are those of its matrices.
    believed: what controllers are handed, where that is a nominal model or the game without its solution.
    """

    source: Game
    steps: int
    noises: int
    risk_aversion: float
    fields: tuple[str, ...]
    actions: ActionSpace
    observation: Callable[[Step, Array], Array]
    rules: Mapping[str, Rule]
    solution: Solution | None
    shortcut: Move | None
    step_gradient: Callable[[int, Array, Array, Array], Array] | None
    believed: Offer | None

    def __reduce__(self) -> tuple[Any, ...]:
        return offer_of, (self.source,)

    @property
    def model(self) -> Offer:
        return self.believed or self

    @property
    def optimum(self) -> float | None:
        return self.solution.optimum if self.solution else None

    @property
    def best_rule(self) -> str | None:
        return next(iter(self.rules), None)

    @property
    def has_action_error(self) -> bool:
        return "analytic" in self.rules and self.actions.has_distance

    def step(self, step: Step, state: Array, action: Array, noise: Array) -> Outcome:
        given = self.source.step(step, state, action, noise)
        return Outcome(given[0], given[1], given[-1])

    def plain_move(self, step: int, state: Array, action: Array, noise: Array) -> tuple[Array, Array, Array, Array]:
        """The loss is minus the reward."""
        outcome = self.step(step, state, action, noise)
        return outcome.state, outcome.realised, -outcome.reward, action

    def best_move(self, step: int, state: Array, action: Array, noise: Array) -> tuple[Array, Array, Array, Array]:
        """The loss is the shortfall against any value function, which has the rewards' mean and far less noise."""
        if self.shortcut:
            next_state, realised, loss, analytic = self.shortcut(step, state, action, noise)
            return next_state, realised, self.solution.anchored(step, state, loss) if self.solution else loss, analytic
        outcome = self.step(step, state, action, noise)
        loss = self.solution.loss(step, state, action, noise) if self.solution else -outcome.reward
        analytic = self.rules["analytic"](step, state) if self.has_action_error else action
        return outcome.state, outcome.realised, loss, analytic


def offer_of(game: Game) -> Offer:
    return Offer(
        source=game,
        steps=int(game.steps),
        noises=game.noises,
        risk_aversion=float(game.risk_aversion),
        fields=("time", *game.fields),
        actions=actions_of(game),
        observation=_own_or_plain(game, "observation"),
        rules={name: getattr(game, name) for name in ("optimal", "analytic") if game.gives(name)},
        solution=_solution_of(game),
        shortcut=game.assess if game.gives("assess") else None,
        step_gradient=getattr(game, "_step_gradient", None),
        believed=None if game.model is game else offer_of(game.model),
    )


def _solution_of(game: Game) -> Solution | None:
    if not game.gives("lookahead"):
        return None
    loss = _own_or_plain(game, "loss")
    is_sampled = game.gives("action_value")

    def shortfall(step: Step, state: Array, action: Array, noise: Array) -> Array:
        if is_sampled:
            return game.value(step, state) - game.action_value(step, state, action, noise)
        return loss(step, state, action)

    is_anchored = game.optimum is None or game.resolution is not None or game.risk_aversion > 0
    start_value = None if game.risk_aversion else game.start_value  # a random start is then a risk
    functions = (game.value, game.lookahead, shortfall, game.tilt, is_anchored, start_value)
    if game.optimum is None:
        return Solution("approximate", None, None, *functions)
    if game.resolution is not None:
        return Solution("numerical", float(game.optimum), float(game.resolution), *functions)
    return Solution("bound" if game.optimum_ignores_bounds else "exact", float(game.optimum), None, *functions)


def _own_or_plain(game: Game, shortcut: str) -> Any:
    return getattr(game, shortcut) if game.gives(shortcut) else partial(getattr(Game, shortcut), game)
