"""Boards made from given figures, with no game behind them."""

from pathlib import Path

import numpy as np

from optgap.boards.board import draw_up
from optgap.boards.row import Row
from optgap.storage.records import GameFacts, Result, RowPlan
from optgap.storage.store import StoredResult


def made_row(controller, losses, scenario="game", access="transitions", **changes):
    """`losses` are (seeds, paths). `changes` are to each seed's result."""
    losses = np.atleast_2d(losses).astype(float)
    seeds, paths = losses.shape
    plan = RowPlan(
        "0" * 20,
        scenario,
        controller,
        scenario,
        controller,
        {},
        {},
        {},
        access,
        seeds > 1,
        False,
        seeds,
        1000,
        paths,
        "test",
        reference_rule=controller if controller in ("heuristic", "analytic") else "",
    )
    facts = GameFacts(0.0, 0.0, None, None, 100.0, [1.0], 1.0, "x")
    results = []
    for loss in losses:
        arrays = {"path.loss": loss, "path.realised": -loss, "path.clipped": np.zeros(paths, bool)}
        arrays |= {"profile": np.full(10, loss.mean() / 10), "sample": np.ones((2, 3))}
        results.append(Result(**{"status": "ok", "game": facts, "noise_digest": "noise", "arrays": arrays} | changes))
    return Row(plan, [StoredResult(result, Path()) for result in results])


def ranks(rows):
    board = draw_up(rows)
    return [board.records[row]["rank"] for row in rows]
