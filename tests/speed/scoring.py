"""Scoring a linear policy, noise included, beside a plain NumPy loop that gives the same figures."""

import measure  # isort: skip
import sys
from pathlib import Path

import numpy as np

from optgap.loading.registry import Registry
from support import plain_figures

sys.path.append(str(Path(__file__).parents[1]))
from support import plain

GAMES = ["broker-cost-nonlinear", "broker-impact-uncertain", "execution-transient", "portfolio", "market-making"]
CASES = [
    ("broker-full-xi100", 2000),
    *((name, paths) for name in ["broker-full-xi100", *GAMES] for paths in (250, 10_000)),
]


def race(name, paths):
    options = Registry().find("scenario", name).cls()
    game, (loop, rule, policy) = options.game, plain.case(name)
    random = np.random.Generator(np.random.SFC64(0))  # NumPy's fastest
    # The plain market maker draws its orders as uniforms, which is cheaper than through a normal.
    width, extras = (1, [lambda _: random.random(paths)]) if loop is plain.market_making else (game.noises, [])

    def ours():
        plain_figures(game, policy, "tune", paths)

    def peer():
        loop(options, game, rule, (random.standard_normal((width, paths)).T for _ in range(game.steps + 1)), *extras)

    return measure.fastest(ours, peer, repeats=2 if paths * game.steps > 2e7 else 5)


measure.show("game", "paths", "optgap, s", "plain NumPy, s", "ratio")
for name, paths in CASES:
    if name.startswith(tuple(sys.argv[1:]) or ""):
        own, other = race(name, paths)
        measure.show(f"`{name}`", f"{paths:,}", f"{own:.3f}", f"{other:.3f}", f"{other / own:.1f}×")
