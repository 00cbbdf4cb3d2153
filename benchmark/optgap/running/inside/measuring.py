"""A policy's score, as the arrays that a result stores."""

from dataclasses import dataclass

import numpy as np

from optgap.contracts.game import Array, Game
from optgap.contracts.observation import Policy
from optgap.lq.attribution import Attribution, can_attribute, studied_steps
from optgap.running.inside.watchers import RegretByPart, SamplePath
from optgap.simulation.openings import Opening, require_no_carry_over
from optgap.simulation.rollout import Watcher, score
from optgap.simulation.sample import Sample

_STUDIED_STEPS = 32


@dataclass(frozen=True)
class Measurement:
    arrays: dict[str, Array]
    noise_digest: str
    mean_loss: float


def measure(game: Game, policy: Policy, sample: Sample, seed: int = 0, oracle: bool = False) -> Measurement:
    opening = Opening(game)
    sample_path = SamplePath(game)
    watchers: list[Watcher] = [opening, sample_path]
    attribution = Attribution(game, studied_steps(game.steps, _STUDIED_STEPS)) if can_attribute(game) else None
    if attribution:
        watchers.append(RegretByPart(attribution))
    scored = score(game, policy, sample, seed=seed, oracle=oracle, watchers=watchers)
    require_no_carry_over(opening.actions, game, policy, next(sample.batches()), seed, oracle)

    arrays = {"profile": scored.profile, "sample": sample_path.points}
    for name, figures in scored.per_path.items():
        arrays[f"path.{name}"], stressed = np.split(figures, [sample.paths])
        if sample.stress:
            arrays |= {f"stressed.{name}": stressed, "weights": sample.weights}
    if attribution:
        arrays["regret_by_part"] = attribution.regret_by_part().sum(axis=0)
    return Measurement(arrays, scored.noise_digest, float(scored.per_path["loss"] @ sample.weights))
