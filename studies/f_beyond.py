"""Beyond the paper: the guided and the model-based learners beside plain PPO. It draws the README's figure."""

from common import Study, over_seeds

study = Study("f-beyond", __doc__)
guided = study.run(["broker-full-xi100"], ["ppo-ffnn", "ppo-lstm", "ppo-shaped", "ppo-guided", "sysid-lqr", "idle"])
study.table("With the speed limit", over_seeds(guided, ["regret", "action_rmse"]))
study.plot_seeds(guided, "regret", "regret (lower is better); a dot for each seed")

for scenarios, controllers in [
    (["broker-full-xi100"], ["ppo-guided", "ppo-residual-guided", "sysid-lqr"]),
    (["broker-partial-xi100", "broker-aggregate-xi100"], ["certainty-equivalent", "ppo-filtered", "sysid-lqr"]),
    (["broker-cost-half", "broker-cost-up"], ["ppo-residual-guided"]),
]:
    results = study.run([f"{name}:max_speed=inf" for name in scenarios], controllers, paths=500)
    columns = [name for name in ("regret", "action_rmse", "gap_closed") if name in results.per_seed]
    study.table("Without the speed limit", over_seeds(results, columns))
