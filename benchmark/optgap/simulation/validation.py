"""Playing the validation paths. The learner gets the payoff that its track allows, and the ledger the exact regret."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optgap import limits
from optgap.contracts.game import Array, Step
from optgap.contracts.observation import Policy
from optgap.contracts.tracks import Grant, allows
from optgap.contracts.utility import contributions
from optgap.errors import DivergedError
from optgap.hashing import digest
from optgap.simulation.compounding import Compounding
from optgap.simulation.episodes import Episodes
from optgap.simulation.ledger import ROUNDS, VALIDATE, VALIDATION_ENV, Ledger
from optgap.simulation.noise import path_noise
from optgap.simulation.offer import Move, Offer
from optgap.simulation.openings import Opening, opening_actions
from optgap.simulation.rollout import score
from optgap.simulation.sample import Sample, plain_sample
from optgap.simulation.seeding import globals_restored
from optgap.simulation.streams import Streams

VALIDATION_STEPS = 250_000
_STEPS_ON_A_GRID = 20_000
_ROUNDS_A_BUDGET = limits.VALIDATION_ROUNDS // limits.VALIDATION_BUDGETS


def validation_sample(game: Offer, budget: int) -> Sample:
    """Every round of a fit has the same paths, or their payoffs could not be compared. A small budget has fewer."""
    return plain_sample("validation", max(1, min(VALIDATION_STEPS, budget // _ROUNDS_A_BUDGET) // game.steps))


def validate(game: Offer, policy: Policy, access: str, seed: int, ledger: Ledger) -> float:
    """One round. A policy that diverges gets −inf, so that training can go on to a better one."""
    sample = validation_sample(game, ledger.terms.budget)
    oracle = allows(access, Grant.TRUTH)
    ledger.add(ROUNDS, 1)
    ledger.add(VALIDATE, sample.paths * game.steps)
    ledger.require_validation(game.steps)
    opening = Opening(game)
    is_costly = (
        game.solution is not None
        and game.solution.kind == "numerical"
        and not (allows(access, Grant.MODEL) and game.model is game)
    )
    move = _move(replace(game, solution=None, shortcut=None, believed=game.model) if is_costly else game, access)
    try:
        with globals_restored():
            scored = score(game, policy, sample, seed=seed, oracle=oracle, move=move, watchers=[opening])
            losses = _losses_on_a_part(game, policy, sample, seed, oracle) if is_costly else scored.per_path["loss"]
    except DivergedError:
        if not len(opening.actions):  # the game has not moved yet, so the fault is the policy's own
            raise
        return -np.inf
    payoff = float(contributions(scored.per_path["realised"], sample.weights, game.risk_aversion).mean())
    ledger.note("round", payoff=payoff, opening=digest([opening.actions.tobytes()]))
    if game.optimum is not None:
        ledger.note("round_regret", value=float(losses.mean()))
    return payoff


def _losses_on_a_part(game: Offer, policy: Policy, sample: Sample, seed: int, oracle: bool) -> Array:
    """On a grid, a step's regret takes dozens of steps to find. It has little noise, so the first paths will do."""
    part = plain_sample("validation", min(sample.paths, max(1, _STEPS_ON_A_GRID // game.steps)))
    move = _untilted_move(game) if game.risk_aversion else game.best_move
    return score(game, policy, part, seed=seed, oracle=oracle, move=move).per_path["loss"]


def chosen_checkpoint(game: Offer, policy: Policy, ledger: Ledger) -> int | None:
    """The training steps at which this very policy was validated, if it was."""
    rounds = list(ledger.notes("round"))
    if not rounds:
        return None
    terms = ledger.terms
    batch = next(validation_sample(game, terms.budget).batches())
    try:
        actions = opening_actions(game, policy, batch, terms.seed, allows(terms.access, Grant.TRUTH))
    except ValueError:  # as when it is no policy for a batch of that size
        return None
    matching = [each for each in rounds if each["opening"] == digest([actions.tobytes()])]
    return max(matching, key=lambda each: each["payoff"])["transitions"] if matching else None


def _move(game: Offer, access: str) -> Move:
    """A move whose `realised` is the learner's estimate of the payoff, and whose loss is the exact regret.

    From `nominal` up the estimate has less noise: it takes off a control variate, what the same noise would have
    brought the nominal model beyond its expectation. That has mean zero however wrong the model is.
    """
    if game.risk_aversion:
        return _untilted_move(game)
    model = game.model
    known = model.solution if allows(access, Grant.MODEL) else None
    loss_of = _regret_of(game)
    optimum_a_step = (game.optimum or 0.0) / game.steps

    def with_true_value(step: int, state: Array, action: Array, noise: Array) -> tuple[Array, Array, Array, Array]:
        next_state, _, loss, _ = game.best_move(step, state, action, noise)
        return next_state, optimum_a_step - loss, loss, action

    def with_rewards(step: int, state: Array, action: Array, noise: Array) -> tuple[Array, Array, Array, Array]:
        next_state, reward, _ = game.step(step, state, action, noise)
        if known:
            believed = model.step(step, state, action, noise)
            action_value = np.add(*known.lookahead(step, state, action))
            control_variate = believed.reward + known.value(step + 1, believed.state) - action_value
            reward = reward - control_variate
        return next_state, reward, loss_of(step, state, action, noise) if loss_of else -reward, action

    return with_true_value if known and model is game else with_rewards


def _untilted_move(game: Offer) -> Move:
    """Under a risk aversion. The learner gets the rewards themselves, so its noise must be the plain one."""
    if game.solution is None:
        return game.plain_move
    return Compounding(game, game.solution, game.optimum or 0.0, is_tilted=False).move


def _regret_of(game: Offer) -> Callable[[int, Array, Array, Array], Array] | None:
    return game.solution.loss if game.solution and game.optimum is not None else None


class ValidationEpisodes(Episodes):
    """One episode at a time, on each validation path in turn. Its steps count as validation."""

    def __init__(self, game: Offer, streams: Streams, reward: str | None, reach: Array | None) -> None:
        super().__init__(game, 1, streams, reward, reach)
        self._ledger = streams.ledger
        self._paths = max(1, VALIDATION_STEPS // game.steps)
        self._next_path = 0

    def seed(self, seed: int | Sequence[int | None] | None, envs: Array | None = None) -> None:
        """A seed only says which path comes next."""
        given: Any = seed
        if given is not None:
            self._next_path = int(given) % self._paths

    def restart(self, envs: Array | None = None) -> None:
        self._draws = list(path_noise("validation", self._next_path, 1, self.game.noises, self.game.steps + 1))[::-1]
        self._next_path = (self._next_path + 1) % self._paths
        self._regret = 0.0
        self._move = _untilted_move(self.game) if self.game.risk_aversion else self.game.best_move
        super().restart()

    def noise(self, envs: Array | None = None) -> Array:
        return self._draws.pop()

    def charge(self, steps: int) -> None:
        self._ledger.add(VALIDATION_ENV, steps)
        self._ledger.require_validation(self.game.steps)

    def transition(self, clock: Step, state: Array, action: Array, envs: Array | None) -> tuple[Array, Array]:
        noise = self._draws[-1]
        outcome = super().transition(clock, state, action, envs)
        if self.game.optimum is not None:
            self._regret += self._move(int(clock), state, action, noise)[2].item()
            if not self._draws:
                self._ledger.note("episode_regret", value=self._regret, risk_aversion=self.game.risk_aversion)
        return outcome
