"""How often the intervals hold the truth, and how often ranks separate rows: the tables of docs/statistics.md."""

import itertools
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from common import Study

import optgap
from optgap.boards.ranks import Ranking
from optgap.boards.row import Row
from optgap.simulation.offer import offer_of
from optgap.simulation.rollout import score
from optgap.simulation.sample import draw_sample, plain_sample
from optgap.statistics import intervals
from optgap.statistics.intervals import PathValues
from optgap.storage.records import GameFacts, Result, RowPlan
from optgap.storage.store import StoredResult
from optgap_controllers.neural.controllers import FeedForwardPPO, GuidedPPO

study = Study("intervals", __doc__)
PLAIN = 250
SAMPLES = 40 if study.fast else 1_000
LEAST_PLAIN = 50_000 if study.fast else 2_000_000
TRUTH_SHARPER = 1 if study.fast else 4  # how many times smaller the truth's error must be than a sample's
STEPS = 50 if study.fast else 250


class TwoActions(optgap.Scenario):
    """Two limited actions, and a hidden drift."""

    name = "two-actions"

    def build(self) -> optgap.Game:
        x, y, drift, u, v = np.eye(5)
        return optgap.LinearQuadraticGame(
            states=["x", "y", "drift"],
            observed=["x", "y"],
            steps=40,
            dynamics=[x + drift + u, y + 0.5 * x + v, 0.9 * drift],
            noise=np.diag([0.3, 0.3, 0.15]),
            reward=-np.diag([1, 1, 0, 0.5, 0.5]),
            max_action=[1.6, 1.3],
        )


class Steady(optgap.Scenario):
    """One state and one action, whose limit is as likely to bind at any step."""

    name = "steady"

    def build(self) -> optgap.Game:
        return optgap.LinearQuadraticGame(
            states=["x"], steps=200, dynamics=[[1, 1]], noise=[[1]], reward=-np.eye(2), max_action=2.7
        )


def policies(scenario: object, game: optgap.Game) -> dict[str, optgap.Policy]:
    found: dict[str, optgap.Policy] = {
        "good": lambda obs: game.analytic(obs.step, obs.state),
        "timid": lambda obs: 0.9 * game.analytic(obs.step, obs.state),
    }
    for learner in [] if study.fast else [GuidedPPO(), FeedForwardPPO()]:
        found[learner.name] = learner.fit(optgap.make_task(scenario, access=learner.access, seed=1_000, budget=5e5))
    return found


def paths_for_truth(losses: np.ndarray, weights: np.ndarray) -> int:
    """Where rare paths carry the loss, one stressed sample is as exact as a million plain paths."""
    means = np.sum(weights * losses, axis=1)
    path_variance = np.average((losses - means.mean()) ** 2, weights=weights)
    return max(LEAST_PLAIN, round(TRUTH_SHARPER**2 * path_variance / means.var()))


def path_coverage(scenario: object) -> list[dict[str, object]]:
    """Many samples like a board's, against the mean of one very large plain sample."""
    game = optgap.make_task(scenario, access="oracle").true_model
    offer = offer_of(game)
    stressed = len(draw_sample(offer, "tune", PLAIN).weights) - PLAIN
    pool = draw_sample(offer, "tune", SAMPLES * PLAIN, SAMPLES * stressed)

    def by_sample(figures: np.ndarray) -> np.ndarray:
        return np.hstack([part.reshape(SAMPLES, -1) for part in np.split(figures, [pool.paths])])

    weights = by_sample(pool.weights)
    weights /= weights.sum(axis=1, keepdims=True)
    losses = {}
    truths = {}
    for name, policy in policies(scenario, game).items():
        losses[name] = by_sample(score(offer, policy, pool, oracle=True).per_path["loss"])
        large = plain_sample("probe", paths_for_truth(losses[name], weights))
        truths[name] = score(offer, policy, large, oracle=True).per_path["loss"].mean()

    def covered(values: np.ndarray, truth: float) -> tuple[float, float, float, float]:
        samples = [PathValues(each[None], weight, PLAIN) for each, weight in zip(values, weights, strict=True)]
        found = []
        for kind in (samples, [each.without_stress() for each in samples]):
            low, high = np.transpose([(each.low, each.high) for each in map(intervals.mean_interval, kind)])
            found += [np.mean((low <= truth) & (truth <= high)), np.mean(high - low) / 2]
        return tuple(found)

    lines = []
    for name in losses:
        coverage, half_width, plain_coverage, plain_half_width = covered(losses[name], truths[name])
        line = {"game": getattr(scenario, "name", scenario), "policy": name, "mean loss": truths[name]}
        line |= {
            "coverage": coverage,
            "plain paths alone": plain_coverage,
            "width over theirs": half_width / plain_half_width,
        }
        if name != "good":
            line["coverage of its difference"] = covered(losses[name] - losses["good"], truths[name] - truths["good"])[
                0
            ]
        lines.append(line)
    return lines


def row_of(losses: np.ndarray) -> Row:
    seeds, paths = losses.shape
    plan = RowPlan("", "", "", "", "", {}, {}, {}, "transitions", True, False, seeds, 1, paths, "tune")
    facts = GameFacts(0.0, None, None, None, None, [], 1.0, "")
    results = [Result("ok", game=facts, arrays={"path.loss": loss, "path.realised": -loss}) for loss in losses]
    return Row(plan, [StoredResult(result, Path()) for result in results])


def seed_coverage(name: str, law: Callable[[np.random.Generator, tuple], np.ndarray], seeds: int) -> dict[str, object]:
    """`law` draws factors of mean 1. A row's loss is a seed's factor × a path's × noise of each seed and path."""
    random = np.random.default_rng(0)

    def board(sizes: list[float]) -> list[Row]:
        paths = random.gamma(2, 1 / 2, PLAIN)
        return [
            row_of(size * law(random, (seeds, 1)) * paths * random.gamma(9, 1 / 9, (seeds, PLAIN))) for size in sizes
        ]

    def ranks(rows: list[Row]) -> list[int]:
        rank = Ranking(sorted(rows, key=lambda row: row.loss.mean)).rank
        return [rank[row] for row in rows]

    pairs = [board([1, 2]) for _ in range(4 * SAMPLES)]
    alone = [intervals.mean_interval(first.loss) for first, _ in pairs]
    gaps = [intervals.difference(second.loss, first.loss, None) for first, second in pairs]
    false = max(np.mean([max(ranks(board([1] * rows))) > 1 for _ in range(SAMPLES)]) for rows in (2, 8))
    steps = [
        step for _ in range(SAMPLES // 4) for step in itertools.pairwise(ranks(board([10.0**n for n in range(8)])))
    ]
    return {
        "seeds": seeds,
        "a seed's factor": name,
        "coverage": np.mean([each.low <= 1 <= each.high for each in alone]),
        "of a difference": np.mean([each.low <= 1 <= each.high for each in gaps]),
        "equal rows separated": false,
        "neighbours 10× apart tied": np.mean([first == second for first, second in steps]),
    }


LAWS = {
    **{f"log-normal, {s}": lambda random, shape, s=s: random.lognormal(-(s**2) / 2, s, shape) for s in (0.2, 0.5, 1.0)},
    "one in ten is 10× worse": lambda random, shape: (
        random.lognormal(-0.02, 0.2, shape) * np.where(random.random(shape) < 0.1, 10, 1) / 1.9
    ),
}
study.table(
    "Seeds", pd.DataFrame(seed_coverage(name, law, seeds) for seeds in (3, 5, 10) for name, law in LAWS.items())
)
BROKERS = (
    ["broker-cost-half"]
    if study.fast
    else ["broker-full-xi100", "broker-cost-half", "broker-partial-xi100", "broker-cost-nonlinear"]
)
SCENARIOS = [*(f"{name}:steps={STEPS}" for name in BROKERS), TwoActions, Steady]
study.table("Paths", pd.DataFrame([line for scenario in SCENARIOS for line in path_coverage(scenario)]).fillna(""))
