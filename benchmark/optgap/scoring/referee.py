"""What every policy on a game is measured with. It is made once for a run."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from optgap.contracts.game import Array
from optgap.contracts.observation import Policy
from optgap.errors import DivergedError
from optgap.lq.attribution import can_attribute
from optgap.scoring.measuring import Measurement, measure
from optgap.scoring.probing import grows_exponentially, probe
from optgap.scoring.watchers import AtLimit, LargestState, SamplePath
from optgap.simulation.grids import OnAnotherGrid
from optgap.simulation.offer import Offer
from optgap.simulation.policies import Idle, idle, on_state
from optgap.simulation.rollout import play, score
from optgap.simulation.sample import BATCH, Sample, draw_sample, plain_sample, probe_batch
from optgap.simulation.seeding import globals_untouched
from optgap.storage.records import Fingerprint, GameFacts, Result

# Idling diverges if it loses this many times the optimum's size, with a state this many times the best rule's.
_DIVERGED_LOSS = 1_000
_DIVERGED_STATE = 30
_SIZED_PATHS = 16
_STORM = 4.0  # times the usual noise
_STORM_PATHS = 256


@dataclass(frozen=True)
class Referee:
    """reference_path: the first path under the game's best rule, if it has one.
    of_idle: the idle policy's measurement, if finding `facts.idle_loss` took the whole sample.
    """

    sample: Sample
    facts: GameFacts
    reference_path: Array | None
    of_idle: Measurement | None

    def result(self, game: Offer, policy: Policy, seed: int, oracle: bool) -> Result:
        """A policy's figures, with nothing yet of how it was fitted."""
        measured = self.of_idle if type(policy) is Idle and policy == idle(game) else None
        measured = measured or measure(game, policy, self.sample, seed, oracle)
        reference = {} if self.reference_path is None else {"analytic_sample": self.reference_path}
        remarks = [policy.remark] if isinstance(policy, OnAnotherGrid) and policy.remark else []
        arrays = measured.arrays | reference
        return Result("ok", game=self.facts, noise_digest=measured.noise_digest, arrays=arrays, remarks=remarks)


@np.errstate(all="ignore")  # a policy played here may diverge, which only leaves a figure out
def referee_of(game: Offer, split: str, paths: int) -> Referee:
    source = game.source
    sample = draw_sample(game, split, paths)
    first_paths = sample if paths <= BATCH else draw_sample(game, split, BATCH)
    answers = probe(game)
    noise = np.ones((_SIZED_PATHS, game.noises))
    if not np.array_equal(source.start(noise.copy()), source.start(noise), equal_nan=True):
        raise RuntimeError(
            "the game's start gives two states for one noise, so no two controllers share a path; use `noise`"
        )
    if not globals_untouched():
        raise RuntimeError("the game draws from np.random or random, so no two controllers share a path; use `noise`")
    of_idle = _unless_diverged(lambda: measure(game, idle(game), first_paths)) if game.optimum is not None else None
    best = on_state(game.rules[game.best_rule]) if game.best_rule else None
    reference_path, reference_is_clipped = _reference(game, best, split) if best else (None, False)
    is_bound = game.solution is not None and game.solution.kind == "bound"
    facts = GameFacts(
        optimum=game.optimum,
        floor=None if source.floor is None else float(source.floor),
        rare_loss=None if source.rare_loss is None else float(source.rare_loss),
        nominal_regret=_unless_diverged(lambda: _nominal_regret(game, sample)),
        idle_loss=of_idle.mean_loss if of_idle and not _idling_diverges(game, of_idle.mean_loss, best) else None,
        probe=answers.moderate,
        horizon=float(source.horizon),
        plotted=source.plotted or source.fields[0],
        limit_binds=is_bound and (sample.stress is not None or reference_is_clipped),
        parts=[*source.states, "other"] if can_attribute(source) else [],
        reference=game.best_rule or "",
        fingerprint=Fingerprint(game.steps, list(game.fields), game.actions.described(), answers.extreme),
        resolution=game.solution.resolution if game.solution else None,
        risk_aversion=game.risk_aversion,
        choices=list(game.actions.choices),
        runs_away=_runs_away(game, answers.idle_spread, best),
    )
    return Referee(sample, facts, reference_path, of_idle if first_paths is sample else None)


def _unless_diverged[Answer](attempt: Callable[[], Answer]) -> Answer | None:
    try:
        return attempt()
    except DivergedError:
        return None


def _reference(game: Offer, best: Policy, split: str) -> tuple[Array | None, bool]:
    path = SamplePath(game)
    scored = _unless_diverged(lambda: score(game, best, plain_sample(split, 1), oracle=True, watchers=[path]))
    return (path.points, bool(scored.per_path["clipped"][0])) if scored else (None, False)


def _nominal_regret(game: Offer, sample: Sample) -> float | None:
    if game.source.nominal is None or game.optimum is None or "analytic" not in game.model.rules:
        return None
    trusting = on_state(game.model.rules["analytic"])
    return float(score(game, trusting, sample, oracle=True).per_path["loss"] @ sample.weights)


def _idling_diverges(game: Offer, idle_loss: float, best: Policy | None) -> bool:
    """If so, any policy that merely holds the state would look optimal beside it."""
    if best is None or idle_loss <= _DIVERGED_LOSS * abs(game.optimum or 0):
        return False
    idling = LargestState(game)
    steered = LargestState(game)
    sample = plain_sample("probe", _SIZED_PATHS)
    _unless_diverged(lambda: score(game, idle(game), sample, watchers=[idling]))
    _unless_diverged(lambda: score(game, best, sample, oracle=True, watchers=[steered]))
    return bool((idling.sizes > _DIVERGED_STATE * steered.sizes).any())


def _runs_away(game: Offer, idle_spread: Array | None, best: Policy | None) -> bool:
    """Whether a state grows exponentially if left alone, and rare noise can take it past what an action can hold."""
    if not game.actions.is_limited or not grows_exponentially(idle_spread):
        return False
    if best is None:
        return True
    held = AtLimit(game)
    _unless_diverged(lambda: play(game, best, probe_batch(_STORM_PATHS, _STORM), 0, True, game.plain_move, [held]))
    return held.was_seen
