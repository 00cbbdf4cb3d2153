"""What a policy mishandles in a linear-quadratic game, as a table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from optgap.contracts.observation import Policy
from optgap.lq.attribution import Attribution, can_attribute, studied_steps
from optgap.scoring.watchers import RegretByPart
from optgap.simulation.actions import by_action
from optgap.simulation.offer import Offer
from optgap.simulation.rollout import score
from optgap.simulation.sample import draw_sample
from optgap.storage.records import rounding_of

_STUDIED_STEPS = 300


def explanation_of(
    offer: Offer, policy: Policy, split: str, paths: int, times: Sequence[float], oracle: bool
) -> pd.DataFrame:
    game = offer.source
    assert can_attribute(game)
    shown = {time: min(round(time * game.steps), game.steps - 1) for time in times}
    attribution = Attribution(
        game, np.union1d(studied_steps(game.steps, _STUDIED_STEPS), list(shown.values())).astype(int)
    )
    sample = draw_sample(offer, split, paths)
    figures = score(offer, policy, sample, oracle=oracle, watchers=[RegretByPart(attribution)]).per_path
    regret = float(figures["loss"] @ sample.weights)
    parts = attribution.regret_by_part().sum(axis=0)
    if regret <= rounding_of(figures["realised"]) or not parts.any():  # rounding is no state's fault
        parts = np.eye(len(parts))[-1]
    shares = parts / parts.sum()

    columns = {"regret_share": shares, "regret": shares * regret}
    for time, step in shown.items():
        own = by_action("gain", attribution.gain(step))
        optimal = by_action("optimal_gain", game.solution.gain[step])
        for pair in zip(own.items(), optimal.items(), strict=True):
            columns |= {f"{name}@{time:g}": np.append(gains, np.nan) for name, gains in pair}
    return pd.DataFrame(columns, index=pd.Index([*game.states, "other"], name="state"))
