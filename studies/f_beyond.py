"""Beyond the paper: what other learners reach on its games, and on those where no optimum is known."""

import pandas as pd
from common import Study, with_intervals

import optgap

study = Study("f-beyond", __doc__)
learners = ["ppo-ffnn", "ppo-ffnn-defaults", "sac", "ppo-guided", "fitted-q", "sysid-lqr"]
full = study.run(["broker-full-xi100"], ["heuristic", "analytic", *learners])
study.table("Regret with full information", with_intervals(full))
study.table("Each learner's worst seed", full.per_seed.groupby("controller", sort=False).regret.max().reset_index())
study.plot_seeds(full, "regret", "regret (lower is better); a dot for each seed")

hidden = ["broker-partial-xi100", "broker-aggregate-xi100"]
study.table(
    "With part hidden",
    with_intervals(study.run(hidden, ["certainty-equivalent", "ppo-filtered", "fitted-q", "sysid-lqr"])),
)

limited = study.run(
    ["broker-cost-half:steps=" + ("50" if study.fast else "250")], ["frozen", "optimal", "pathwise"], 2_000, 3e7
)
study.table("Under a limit that binds, after 3e7 transitions", with_intervals(limited))

gains = []
for game in ("broker-cost-nonlinear", "broker-impact-uncertain"):
    coarse = study.scenario(game) if study.fast else f"{game}:steps=250"
    rows = optgap.merge(
        study.run([game], ["frozen", "ppo-residual-guided"], 1_000),
        study.run([game], ["pathwise"], 1_000, train_on=coarse),
    )
    gains += [optgap.compare(rows, [learner, "frozen"]) for learner in ("ppo-residual-guided", "pathwise")]
study.table("The gain in payoff on frozen", pd.concat(gains)[["scenario", "first", "difference", "low", "high"]])
