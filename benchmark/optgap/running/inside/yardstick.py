"""What every policy on a game is measured with. It is made once for a run."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from optgap.contracts.game import Array, Game, require_complete
from optgap.contracts.observation import Policy
from optgap.errors import DivergedError
from optgap.lq.attribution import can_attribute
from optgap.lq.game import LinearQuadraticGame
from optgap.running.inside.measuring import Measurement, measure
from optgap.running.inside.watchers import LargestState, SamplePath
from optgap.simulation.policies import Idle, OnAnotherGrid, best_rule, idle, rule_of, wandering
from optgap.simulation.rollout import score
from optgap.simulation.sample import BATCH, Sample, draw_sample, plain_sample
from optgap.simulation.seeding import globals_untouched
from optgap.storage.records import GameFacts, Result

# Idling diverges if it loses this many times the optimum's size, with a state this many times the best rule's.
_DIVERGED_LOSS = 1_000
_DIVERGED_STATE = 30
_PROBED_PATHS = 2
_SIZED_PATHS = 16


@dataclass(frozen=True)
class Yardstick:
    """reference_path: the first path under the game's best rule, if it has one.
    of_idle: the idle policy's measurement, if finding `facts.idle_loss` took the whole sample.
    """

    sample: Sample
    facts: GameFacts
    reference_path: Array | None
    of_idle: Measurement | None

    def result(self, game: Game, policy: Policy, seed: int, oracle: bool) -> Result:
        """A policy's figures, with nothing yet of how it was fitted."""
        measured = self.of_idle if type(policy) is Idle and policy == idle(game) else None
        measured = measured or measure(game, policy, self.sample, seed, oracle)
        reference = {} if self.reference_path is None else {"analytic_sample": self.reference_path}
        remarks = [policy.remark] if isinstance(policy, OnAnotherGrid) and policy.remark else []
        arrays = measured.arrays | reference
        return Result("ok", game=self.facts, noise_digest=measured.noise_digest, arrays=arrays, remarks=remarks)


@np.errstate(over="ignore", invalid="ignore")  # a policy played here may diverge, which only leaves a figure out
def make_yardstick(game: Game, split: str, paths: int) -> Yardstick:
    require_complete(game)
    sample = draw_sample(game, split, paths)
    first_paths = sample if paths <= BATCH else draw_sample(game, split, BATCH)
    probe = _unless_diverged(lambda: _probe(game)) or []
    if not globals_untouched():
        raise RuntimeError("the game draws from np.random or random, so no two controllers share a path; use `noise`")
    of_idle = _unless_diverged(lambda: measure(game, idle(game), first_paths)) if game.optimum is not None else None
    rule = best_rule(game)
    reference_path, reference_is_clipped = _reference(game, rule, split) if rule else (None, False)
    facts = GameFacts(
        optimum=None if game.optimum is None else float(game.optimum),
        floor=None if game.floor is None else float(game.floor),
        rare_loss=None if game.rare_loss is None else float(game.rare_loss),
        nominal_regret=_unless_diverged(lambda: _nominal_regret(game, sample)),
        idle_loss=of_idle.mean_loss if of_idle and not _idling_diverges(game, of_idle.mean_loss, rule) else None,
        probe=probe,
        horizon=float(game.horizon),
        plotted=game.plotted or game.fields[0],
        limit_binds=isinstance(game, LinearQuadraticGame) and (sample.stress is not None or reference_is_clipped),
        parts=[*game.states, "other"] if can_attribute(game) else [],
        reference=rule or "",
    )
    return Yardstick(sample, facts, reference_path, of_idle if first_paths is sample else None)


def _unless_diverged[Answer](play: Callable[[], Answer]) -> Answer | None:
    try:
        return play()
    except DivergedError:
        return None


def _reference(game: Game, rule: str, split: str) -> tuple[Array | None, bool]:
    path = SamplePath(game)
    scored = _unless_diverged(
        lambda: score(game, rule_of(game, rule), plain_sample(split, 1), oracle=True, watchers=[path])
    )
    return (path.points, bool(scored.per_path["clipped"][0])) if scored else (None, False)


def _nominal_regret(game: Game, sample: Sample) -> float | None:
    if game.nominal is None or game.optimum is None or not game.nominal.gives("analytic"):
        return None
    return float(score(game, rule_of(game.nominal, "analytic"), sample, oracle=True).per_path["loss"] @ sample.weights)


def _probe(game: Game) -> list[float]:
    figures = score(game, wandering(game), plain_sample("probe", _PROBED_PATHS)).per_path
    return [*figures["realised"].tolist(), *figures["loss"].tolist()]


def _idling_diverges(game: Game, idle_loss: float, rule: str | None) -> bool:
    """If so, any policy that merely holds the state would look optimal beside it."""
    if rule is None or idle_loss <= _DIVERGED_LOSS * abs(game.optimum or 0):
        return False
    idling = LargestState(game)
    steered = LargestState(game)
    sample = plain_sample("probe", _SIZED_PATHS)
    _unless_diverged(lambda: score(game, idle(game), sample, watchers=[idling]))
    _unless_diverged(lambda: score(game, rule_of(game, rule), sample, oracle=True, watchers=[steered]))
    return bool((idling.sizes > _DIVERGED_STATE * steered.sizes).any())
