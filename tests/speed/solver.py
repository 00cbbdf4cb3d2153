"""The grid solver's time beside the time inside `step`, and its memory at the limits. Give it an idle core."""

import measure  # isort: skip
import multiprocessing
import resource
import time

import numpy as np

import optgap
from optgap_scenarios.signal.game import SignalGame
from support import scenario
from support.small_games import FromZero, LostSales, Shop


class Cube(FromZero):
    """Three states, and a step so cheap that the largest grids can be tried."""

    fields, action_low, action_high = ("x", "y", "z"), -1.0, 1.0

    def __init__(self, steps):
        self.steps = steps

    def step(self, step, state, action, noise):
        return 0.5 * (state + action), -((state[:, 0] - 0.5) ** 2) - action[:, 0] ** 2


def signal(name):
    o = scenario(name)
    game = SignalGame(o.steps, o.persistence, o.cost, o.risk, o.max_position)
    return game, -game.box(), game.box()


CASES = {
    "`signal-band`": lambda: signal("signal-band"),
    "`signal-limit`": lambda: signal("signal-limit"),
    "a newsvendor with a fee": lambda: (Shop(fee=6), 0, 40),
    "Zipkin's lost sales": lambda: (LostSales(45), 0, [24, 12], None, [0, 1]),
    "three states, near both limits": lambda: (Cube(11), -1, 1, 125),
}


def solve_one(label):
    game, *arguments = CASES[label]()
    step, calls = game.step, []

    def timed_step(*inputs):
        started = time.perf_counter()
        outcome = step(*inputs)
        calls.append(time.perf_counter() - started)
        return outcome

    game.step = timed_step  # which also keeps a built-in game's stored solution from being used
    optgap.solve(Cube(1), -1, 1, 3)
    started = time.perf_counter()
    solved = optgap.solve(game, *arguments)
    seconds = time.perf_counter() - started
    nodes = " × ".join(map(str, solved.tables.method.grid.nodes))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    measure.show(label, nodes, f"{seconds:.1f}", f"{seconds / np.sum(calls):.1f}×", f"{len(calls):,}", f"{peak:.0f}")


def score(rule):
    return lambda: optgap.evaluate(rule, "signal-band", paths=2000)


if __name__ == "__main__":
    measure.on_one_core()
    with multiprocessing.Pool(1, maxtasksperchild=1) as pool:  # so that each case has a peak of its own
        pool.map(solve_one, CASES, chunksize=1)
    rules = ("analytic", "optimal")
    for rule, seconds in zip(rules, measure.fastest(*map(score, rules)), strict=True):
        measure.show(f"scoring `{rule}` on 2,000 paths of `signal-band`", f"{seconds:.2f}")
