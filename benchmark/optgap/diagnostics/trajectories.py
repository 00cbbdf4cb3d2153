"""A policy's paths, step by step, as a table."""

from collections import defaultdict

import numpy as np
import pandas as pd

from optgap.contracts.game import Array
from optgap.contracts.observation import Policy
from optgap.simulation.offer import Offer
from optgap.simulation.rollout import Transition, score
from optgap.simulation.sample import plain_sample


def trajectories_of(game: Offer, policy: Policy, split: str, paths: int, oracle: bool) -> pd.DataFrame:
    recorder = _Recorder(game)
    score(game, policy, plain_sample(split, paths), oracle=oracle, watchers=[recorder])
    columns = {name: np.concatenate(parts) for name, parts in recorder.columns.items()}
    order = np.lexsort([columns["step"], columns["path"]])
    return pd.DataFrame({name: column[order] for name, column in columns.items()})


class _Recorder:
    def __init__(self, game: Offer) -> None:
        self.steps = range(game.steps)
        self.columns: dict[str, list[Array]] = defaultdict(list)
        self._game = game
        self._has_realised = "realised" in game.source.reward_names()

    def see(self, transition: Transition) -> None:
        game = self._game
        batch = transition.batch
        step = transition.step
        state = transition.state
        index = {"path": np.arange(batch.first, batch.first + batch.size), "step": np.full(batch.size, step)}
        outcome = game.actions.columns("action", transition.action)
        if "optimal" in game.rules:
            outcome |= game.actions.columns("optimal_action", game.actions.clip(game.rules["optimal"](step, state)))
        outcome["reward"] = game.step(step, state, transition.action, transition.noise).reward
        if game.optimum is not None:
            outcome["regret"] = transition.loss
        if self._has_realised:
            outcome["realised"] = transition.realised
        fields = {
            f"field.{name}" if name in index or name in outcome else name: column
            for name, column in zip(game.fields, game.observation(step, state).T, strict=True)
        }
        for name, column in (index | fields | outcome).items():
            self.columns[name].append(column.copy())  # a view would keep the whole step's arrays alive
