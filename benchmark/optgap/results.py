"""A board in Python: DataFrames, and the trained policies."""

import html
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from optgap import sources, tables
from optgap.board import Board, Row
from optgap.choices import Choice
from optgap.errors import InputError, resolve
from optgap.game import Array
from optgap.observation import Observation, Policy
from optgap.records import RowPlan

_NAMES = ["scenario", "controller", "seed"]


class Results:
    """What `optgap.run` and `optgap.load` return. `directory` is the result folder."""

    def __init__(self, board: Board, directory: Path, find: Callable[[RowPlan], tuple[Choice, Choice]]) -> None:
        self._board, self.directory, self._find = board, directory, find

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The leaderboard, with the fields of leaderboard.json."""
        return pd.DataFrame(self._board.records)

    @cached_property
    def per_seed(self) -> pd.DataFrame:
        """Each seed's means over the paths."""
        records = [
            {"scenario": row.plan.scenario, "controller": row.plan.controller, "seed": seed}
            | {name: means[seed] for name, means in row.per_seed.items()}
            | {"validation_transitions": result.validation_transitions}
            for row in self._finished
            for seed, result in enumerate(row.results)
        ]
        return pd.DataFrame(records) if records else pd.DataFrame(columns=_NAMES)

    @cached_property
    def per_path(self) -> pd.DataFrame:
        """Each seed's figures on each path."""

        def frame(row: Row) -> pd.DataFrame:
            figures = {name: row.figure(name) for name in row.results[0].per_path}
            seed, path = np.indices(figures["loss"].shape)
            loss, realised = figures.pop("loss"), figures.pop("realised")
            named: dict[str, Any] = {"seed": seed, "path": path, "payoff": row.payoff, "realised_payoff": realised}
            named["regret"] = loss if row.game.optimum is not None else np.full(loss.shape, np.nan)
            columns = {name: np.ravel(values) for name, values in (named | figures | named).items()}
            return pd.DataFrame({"scenario": row.plan.scenario, "controller": row.plan.controller} | columns)

        frames = [frame(row) for row in self._finished]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=[*_NAMES, "path"])

    @cached_property
    def curves(self) -> pd.DataFrame:
        """What the learners logged: one line for each point of each named curve."""
        points = [
            (row.plan.scenario, row.plan.controller, seed, name, int(transitions), value)
            for row in self._finished
            for seed, result in enumerate(row.results)
            for name, curve in result.curves.items()
            for transitions, value in curve.tolist()
        ]
        return pd.DataFrame(points, columns=[*_NAMES, "curve", "transitions", "value"])

    def policy(self, scenario: str, controller: str, seed: int = 0) -> Policy:
        """Restore a fitted policy. It also takes a (paths, fields) array, or a dict of columns."""
        from optgap.task import Task

        row = find_row(self._board, scenario, controller)
        stored = row.stored[seed] if 0 <= seed < len(row.stored) else None
        if stored is None or stored.result.status != "ok":
            raise InputError(f"seed {seed} of {controller} on {scenario} has no finished result")
        choices = self._find(row.plan)
        sources.serve(*(choice.sources for choice in choices), afresh=False)
        try:
            task = Task(choices[0].instance().game, row.plan.access, seed, 0, stored.files)
            return _Restored(choices[1].instance().load(task), task)
        finally:
            sources.stop_serving()

    @property
    def _finished(self) -> list[Row]:
        return [row for row in self._board.rows if row.ok]

    def __repr__(self) -> str:
        return tables.terminal(self._board.records)

    def _repr_html_(self) -> str:
        parts = []
        for scenario, group in tables.by_scenario(self._board.records):
            table = pd.DataFrame(tables.cells(group)).assign(notes=["; ".join(tables.notes(r)) for r in group])
            title = f"<p><b>{html.escape(scenario)}</b> ({tables.heading(group)})</p>"
            parts.append(title + table.to_html(index=False))
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


class _Restored:
    """A policy that takes plain arrays too, and starts its memory at the first call."""

    def __init__(self, policy: Any, task: Any) -> None:
        self.policy, self.task, self._paths = policy, task, 0

    def reset(self, paths: int) -> None:
        self._paths = paths
        if hasattr(self.policy, "reset"):
            self.policy.reset(paths)

    def __call__(self, obs: Any) -> Array:
        if isinstance(obs, Mapping):
            if not obs.keys() >= set(self.task.fields):
                raise InputError(f"the policy needs the columns {', '.join(self.task.fields)}")
            obs = np.column_stack(np.broadcast_arrays(*(obs[field] for field in self.task.fields)))
        obs = obs if isinstance(obs, Observation) else self.task.observation(obs)
        if len(obs) != self._paths:
            self.reset(len(obs))
        return self.policy(obs)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("policy"), name)


def find_row(board: Board, scenario: str, controller: str) -> Row:
    scenarios = board.by_scenario()
    rows = {row.plan.controller: row for row, _ in scenarios[resolve("scenario", scenario, scenarios)]}
    return rows[resolve("controller", controller, rows, f" on {scenario}")]
