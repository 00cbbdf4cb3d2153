"""A policy's score, as the arrays that a result stores."""

from dataclasses import dataclass

import numpy as np

from optgap.contracts.game import Array
from optgap.contracts.observation import Policy
from optgap.errors import PolicyError
from optgap.lq.attribution import Attribution, can_attribute, studied_steps
from optgap.scoring.watchers import RegretByPart, SamplePath
from optgap.simulation.offer import Offer
from optgap.simulation.openings import Opening, carries_over, opening_actions
from optgap.simulation.rollout import Watcher, score
from optgap.simulation.sample import Sample

_STUDIED_STEPS = 32


@dataclass(frozen=True)
class Measurement:
    arrays: dict[str, Array]
    noise_digest: str
    mean_loss: float


def measure(game: Offer, policy: Policy, sample: Sample, seed: int = 0, oracle: bool = False) -> Measurement:
    opening = Opening(game)
    sample_path = SamplePath(game)
    watchers: list[Watcher] = [opening, sample_path]
    source = game.source
    attribution = Attribution(source, studied_steps(game.steps, _STUDIED_STEPS)) if can_attribute(source) else None
    if attribution:
        watchers.append(RegretByPart(attribution))
    scored = score(game, policy, sample, seed=seed, oracle=oracle, watchers=watchers)
    first_batch = next(sample.batches())
    if carries_over(opening.actions, lambda: opening_actions(game, policy, first_batch, seed, oracle)):
        raise PolicyError(
            "the policy carries state from one batch of episodes to the next, so its score would depend on what it "
            "played before; give it a reset(paths) method that clears all its memory"
        )

    arrays = {"profile": scored.profile, "sample": sample_path.points}
    for name, figures in scored.per_path.items():
        arrays[f"path.{name}"], stressed = np.split(figures, [sample.paths])
        if sample.stress:
            arrays |= {f"stressed.{name}": stressed, "weights": sample.weights}
    if attribution:
        arrays["regret_by_part"] = attribution.regret_by_part().sum(axis=0)
    return Measurement(arrays, scored.noise_digest, float(scored.per_path["loss"] @ sample.weights))
