"""How often the intervals hold the truth under a risk aversion, and by a risk: the tables of docs/risk.md."""

import copy
import itertools
import sys
from pathlib import Path

import numpy as np

import optgap
from optgap.contracts.game import Array
from optgap.contracts.utility import certainty_equivalent, contributions, utility
from optgap.simulation.compounding import Compounding
from optgap.simulation.offer import offer_of
from optgap.simulation.rollout import play, score
from optgap.simulation.sample import plain_sample
from optgap.statistics import intervals, risk
from optgap.statistics.intervals import PathValues

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import exact, scenario

PATHS = 2_000
POOL, SAMPLES = (4_000, 20) if "--fast" in sys.argv else (100_000, 1_000)
WEIGHTS = np.full(PATHS, 1 / PATHS)
RISKS = {"sd": risk.deviation_by_path, "cvar": lambda profits: risk.mean_of_worst_by_path(profits, 0.05)}
random = np.random.default_rng(0)


def plain(values: Array) -> PathValues:
    return PathValues(values[None], np.full(len(values), 1 / len(values)), len(values))


def regret_interval(losses: Array, aversion: float) -> intervals.Interval:
    """As a row's, before the solver's resolution widens it."""
    return intervals.mean_interval(risk.bounded_if_rare(plain(-contributions(-losses, WEIGHTS, aversion)), aversion))


def study(name: str) -> None:
    options = scenario(name)
    game = offer_of(options.game)
    assert game.solution
    assert game.optimum is not None
    aversion = game.risk_aversion
    recursion, noisy_wobble = exact.RECURSIONS[name]
    pool = plain_sample("tune", POOL)
    move = Compounding(game, game.solution, game.optimum).move
    samples = random.integers(POOL, size=(SAMPLES, PATHS))
    profits = {}
    for label, (rule, wobble) in exact.rules_of(options.game, noisy_wobble).items():
        policy = exact.wobbling(rule, wobble)
        truth = game.optimum - recursion(options, rule, wobble)
        losses = np.concatenate([play(game, policy, each, 0, False, move).per_path["loss"] for each in pool.batches()])
        profits[label] = score(game, policy, pool, move=game.plain_move).per_path["realised"]
        found = [regret_interval(losses[paths], aversion) for paths in samples]
        lows = np.array([each.mean if each.high == np.inf else each.low for each in found])  # "at least" must hold too
        misses = np.maximum(lows - truth, truth - np.array([each.high for each in found])) - 1e-9 * abs(game.optimum)
        coverage = f"{np.mean(misses <= (game.solution.resolution or 0)):.2f} | {np.mean(misses <= 0):.2f}"
        bounds = np.mean([each.high == np.inf for each in found])
        from_rewards = [certainty_equivalent(profits[label][paths], WEIGHTS, aversion) for paths in samples]
        narrower = np.std(from_rewards) / np.std([each.mean for each in found])
        print(f"| `{name}` | {label} | {truth:.4g} | {coverage} | {bounds:.2f} | {narrower:.3g}× |", flush=True)
    for by, parts_of in RISKS.items():
        coverages = []
        for first, second in itertools.combinations(profits.values(), 2):
            truth = parts_of(plain(first)).mean - parts_of(plain(second)).mean
            found = [
                intervals.difference(parts_of(plain(first[paths])), parts_of(plain(second[paths])), None)
                for paths in samples
            ]
            coverages.append(np.mean([each.low <= truth <= each.high for each in found]))
        print(f"| `{name}` | by {by} | {min(coverages):.2f} to {max(coverages):.2f} |", flush=True)


def best_for_the_steps_utility(name: str) -> None:
    """The regret of the policy that is best for the sum of an environment's rewards."""
    solved = scenario(name).game
    plain_game = solved.model
    summed = copy.copy(plain_game)
    summed.risk_aversion = 0.0

    def step(*inputs: Array) -> tuple[Array, Array]:
        state, reward = plain_game.step(*inputs)
        return state, utility(reward, plain_game.risk_aversion)

    summed.step = step
    grid = solved.tables.method.grid
    best = optgap.solve(summed, grid.low, grid.high, grid.nodes)
    row = optgap.evaluate(lambda obs: best.optimal(obs.step, np.asarray(obs)[:, 1:]), name, split="tune").rows.iloc[0]
    print(f"| `{name}` | by the step's utility | {row.regret:.2g} [{row.regret_low:.2g}, {row.regret_high:.2g}] |")


for name in ("option-hedging", "merton"):
    best_for_the_steps_utility(name)
for name in exact.RECURSIONS:
    study(name)
