"""Block B: feed-forward and recurrent PPO under full information."""

from common import Study, over_seeds, plain_means

study = Study("b-full-information", __doc__)
results = study.run(["broker-full-xi0", "broker-full-xi100"], ["ppo-ffnn", "ppo-lstm", "idle"])
study.table(
    "PPO under full information", over_seeds(plain_means(results), ["action_rmse", "lq_loss", "payoff", "regret"])
)
study.plot_seeds(results, "action_rmse", "action RMSE", "linear")
