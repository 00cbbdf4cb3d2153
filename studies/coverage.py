"""How often the intervals hold the truth, with few seeds and rare large losses together.

Run as a script it prints the table in docs/statistics.md; test_statistics.py runs it on a coarser grid.
"""

import numpy as np
from optgap.job import rule_of
from optgap.rollout import score

from optgap import statistics
from support import scenario

CASES = [
    "broker-full-xi100:max_speed=100",
    "broker-cost-half:max_speed=100",
    "broker-cost-up:max_speed=100",
    "broker-full-xi0:max_speed=50",
    "broker-full-xi100:terminal_penalty=5",
    "broker-cost-half:max_speed=inf",
]


def population(spec, steps, size):
    """The regret on many paths of the analytic policy, and of a timid copy that is seldom clipped."""
    game = scenario(f"{spec},steps={steps}").game
    policies = rule_of(game), lambda obs: 0.7 * game.analytic(obs.step, obs.state)
    figures = [score(game, policy, "probe", size, oracle=True).per_path for policy in policies]
    return game.rare_loss, [f["loss"] for f in figures], figures[0]["clipped"] | figures[1]["clipped"]


def simulate(rare_loss, losses, clipped, seeds, paths, trials, seed=0):
    """The coverage for one controller and for a difference, and the first's width over that with w = 4."""
    random, outcomes = np.random.default_rng(seed), []
    for _ in range(trials):
        drawn = random.integers(len(clipped), size=paths)
        # Each seed scales the regret by a factor of mean 1, and adds noise of its own on each path.
        factors = 1 + (seeds > 1) * (
            0.2 * random.standard_normal((2, seeds, 1)) + 0.2 * random.standard_normal((2, seeds, paths))
        )
        first, second = (loss[drawn] * factor for loss, factor in zip(losses, factors, strict=True))
        rare = rare_loss if rare_loss or clipped[drawn].any() else None
        one, gap = statistics.mean_loss(first, rare), statistics.difference(first, second, rare)
        recipe = statistics.mean_loss(first, None if rare is None else 4.0)
        truth, true_gap = losses[0].mean(), losses[0].mean() - losses[1].mean()
        outcomes.append(
            (
                one.low <= truth <= one.high,
                gap.low <= true_gap <= gap.high,
                one.high - one.low,
                recipe.high - recipe.low,
            )
        )
    covered, gap_covered, width, recipe_width = np.mean(outcomes, axis=0)
    return covered, gap_covered, width / recipe_width


if __name__ == "__main__":
    print("| game | w | coverage: one controller | a difference | width, against w = 4 |\n|---|---|---|---|---|")
    for spec in CASES:
        found = population(spec, 1000, 200_000)
        table = np.array([simulate(*found, seeds, paths, 1000) for seeds in (1, 2, 5) for paths in (250, 2000)])
        least, widths = table.min(axis=0), table[:, 2]
        print(
            f"| `{spec}` | {found[0]:.2g} | {least[0]:.3f} | {least[1]:.3f} | {widths.min():.2f} to {widths.max():.2f} |",
            flush=True,
        )
