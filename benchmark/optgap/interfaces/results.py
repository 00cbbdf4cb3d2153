"""A board in Python: DataFrames, and the trained policies."""

import html
import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from optgap.boards.board import TAKEN_NAMES, Board
from optgap.boards.naming import controller_names, latest, scenario_names
from optgap.boards.row import Row
from optgap.contracts.observation import Policy
from optgap.errors import InputError
from optgap.interfaces.restoring import Restorer
from optgap.rendering import cells
from optgap.rendering.terminal import terminal
from optgap.storage.store import StoredResult


class Results:
    """What `optgap.run`, `load`, `evaluate` and `merge` return.

    Args:
        board: the rows.
        directory: their result folder, or None if they were not written.
        restorer: finds the code behind a row.
        reused: the (scenario, controller) of each row that a run served whole from its folder.
    """

    def __init__(
        self, board: Board, directory: Path | None, restorer: Restorer, reused: Sequence[tuple[str, str]] = ()
    ) -> None:
        self.board = board
        self.directory = directory
        self.restorer = restorer
        self.reused = list(reused)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The leaderboard, with the fields of leaderboard.json."""
        frame = pd.DataFrame(list(self.board.records.values()))
        for name in frame.columns:
            if name.startswith(("scenario.", "controller.")) and frame[name].eq("inf").any():
                frame[name] = frame[name].map(lambda value: np.inf if value == "inf" else value)
        return frame

    @cached_property
    def per_seed(self) -> pd.DataFrame:
        """Each seed's means over the paths."""
        records = []
        for row in self._finished:
            own = {name: means for name, means in row.own_per_seed.items() if name not in TAKEN_NAMES}
            for seed in range(row.plan.seeds):
                figures = {name: means[seed] for name, means in (row.per_seed | own).items()}
                records.append(self._names(row) | {"seed": seed} | figures | self._protocol(row))
        return pd.DataFrame(records) if records else pd.DataFrame(columns=["scenario", "controller", "seed"])

    @cached_property
    def per_path(self) -> pd.DataFrame:
        """Each seed's figures on each plain path: an unweighted sample, from which quantiles can be taken."""
        frames = [self._paths_of(row) for row in self._finished]
        empty = pd.DataFrame(columns=["scenario", "controller", "seed", "path"])
        return pd.concat(frames, ignore_index=True) if frames else empty

    def _paths_of(self, row: Row) -> pd.DataFrame:
        figures = {name: np.stack([each.arrays[f"path.{name}"] for each in row.results]) for name in row.figure_names}
        loss = figures.pop("loss")
        seed, path = np.indices(loss.shape)
        named = {"seed": seed, "path": path, "payoff": (row.game.optimum or 0.0) - loss}
        named["realised_payoff"] = figures.pop("realised")
        named["regret"] = np.full(loss.shape, np.nan) if row.game.optimum is None else loss
        columns = named | {name: values for name, values in figures.items() if name not in named}
        flat = {name: values.ravel() for name, values in columns.items()}
        return pd.DataFrame(self._names(row) | flat | self._protocol(row))

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A line for each point of each curve: what learners logged, and the exact `regret` of what they validated."""
        points = [
            self._names(row)
            | {"seed": seed, "curve": name, "transitions": int(used), "value": value}
            | self._protocol(row)
            for row in self._finished
            for seed, result in enumerate(row.results)
            for name, curve in result.curves.items()
            for used, value in curve.tolist()
        ]
        columns = ["scenario", "controller", "seed", "curve", "transitions", "value", "budget"]
        return pd.DataFrame(points) if points else pd.DataFrame(columns=columns)

    def policy(self, scenario: str, controller: str, seed: int = 0) -> Policy:
        """Restore a fitted policy. It also takes a (paths, fields) array, or a dict of columns.

        Args:
            scenario: its name on the board.
            controller: the same. NAME@1e6 picks a budget; a bare name means the latest run's.
            seed: which seed's.
        """
        row, stored = self._find(scenario, controller, seed)
        return self.restorer.policy(row.plan, int(seed), stored)

    def files(self, scenario: str, controller: str, seed: int = 0) -> Path:
        """The folder of what a job left in `task.directory`, such as its weights or TensorBoard's logs.

        Args:
            scenario: its name on the board.
            controller: the same. NAME@1e6 picks a budget; a bare name means the latest run's.
            seed: which seed's.
        """
        _, stored = self._find(scenario, controller, seed)
        if stored.files.is_dir():
            return stored.files
        if stored.result.has_files:
            raise InputError(f"{controller} on {scenario} was published or merged without its weights and files")
        raise InputError(f"seed {seed} of {controller} on {scenario} left no files here")

    def _find(self, scenario: str, controller: str, seed: int) -> tuple[Row, StoredResult]:
        scenarios = scenario_names(self.board.rows, [scenario])
        rows = [row for row in self.board.rows if row.plan.scenario in scenarios]
        names = controller_names(rows, [controller])
        if len(scenarios) > 1 or len(names) > 1:
            raise InputError(f"{scenario!r} and {controller!r} match several rows; name one")
        row, remark = latest(rows, names[0])
        assert row is not None
        if remark:
            warnings.warn(remark, stacklevel=3)
        stored = row.stored[int(seed)] if seed in range(len(row.stored)) else None
        if stored is None or stored.result.status != "ok":
            why = f": {row.reason}" if row.reason else f"; it has seeds 0 to {row.plan.seeds - 1}"
            raise InputError(f"seed {seed} of {controller} on {scenario} has no finished result{why}")
        return row, stored

    @cached_property
    def _finished(self) -> list[Row]:
        return [row for row in self.board.rows if row.ok]

    def _names(self, row: Row) -> dict[str, Any]:
        return {"scenario": row.plan.scenario, "controller": row.plan.controller}

    def _protocol(self, row: Row) -> dict[str, Any]:
        return {name: getattr(row.plan, name) for name in self._protocol_columns}

    @cached_property
    def _protocol_columns(self) -> list[str]:
        """The budget, and what else tells two rows of one name apart."""
        varied = [
            name for name in ("paths", "train_on") if len({getattr(row.plan, name) for row in self._finished}) > 1
        ]
        return ["budget", *varied]

    def __repr__(self) -> str:
        return terminal(self.board)

    def _repr_html_(self) -> str:
        parts = []
        for table in self.board.tables:
            rows = cells.cells(self.board, table)
            frame = pd.DataFrame(list(rows.values()))
            if any(notes := ["; ".join(cells.notes(self.board, table, row)) for row in rows]):
                frame["notes"] = notes
            about = "; ".join(filter(None, [cells.facts(table), cells.protocol([table], self.board.split)]))
            parts.append(f"<p><b>{html.escape(table.scenario)}</b> ({html.escape(about)})</p>")
            parts += [frame.to_html(index=False), f"<p>{html.escape(cells.leaders(table))}</p>"]
        parts += [f"<p>{html.escape(line)}</p>" for line in cells.left_out(self.board)]
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
