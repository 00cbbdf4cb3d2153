"""Block D: partial information, with the certainty-equivalent controller."""

from common import Study, over_seeds, plain_means

study = Study("d-partial-information", __doc__)
results = study.run(["broker-partial-xi0", "broker-partial-xi100"], ["certainty-equivalent", "ppo-ffnn", "ppo-lstm"])
study.table("Partial information", over_seeds(plain_means(results), ["action_rmse", "payoff", "regret"]))
study.plot_seeds(results, "regret", "regret; the dashed line is the floor")
