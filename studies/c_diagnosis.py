"""Block C: supervised actors, ablations, shaping, the exploration's width, and the critic."""

import pandas as pd
from common import Study, over_seeds, paired_change, plain_means, student

import optgap

study = Study("c-diagnosis", __doc__)
GAME = "broker-full-xi100"

supervised = study.run([GAME], ["supervised-ffnn", "supervised-lstm"])
study.table("Supervised actors, in control", over_seeds(plain_means(supervised), ["action_rmse", "regret"]))
study.table("The same on their training data", over_seeds(supervised.per_seed, ["training_rmse"]))

ablations = ["ppo-ffnn:reward=first-order", "ppo-ffnn:reward_scale=100", "ppo-ffnn:drop=[price]", "ppo-shaped"]
results = study.run([GAME], ["ppo-ffnn", *ablations])
study.table("Change against plain PPO", paired_change(results, "ppo-ffnn"))
study.plot_seeds(results, "regret", "regret")

deviations = results.curves.query("curve == 'reward_deviation' and controller in ('ppo-ffnn', 'ppo-shaped')")
ends = deviations.groupby(["controller", "seed"]).value.agg(["first", "last"]).groupby("controller").agg(student)
study.table("The training reward's standard deviation, in the first and the last logged rollout", ends.reset_index())

narrow = "ppo-ffnn:exploration=0.5,final_exploration=0.25"
widths = study.run(["broker-full-xi0", GAME], ["ppo-ffnn", narrow])
study.table("Wide exploration against narrow", paired_change(widths, narrow))

diagnoses = []
for seed in results.per_seed.seed.unique():
    policy = results.policy(study.scenario(GAME), "ppo-ffnn", seed)
    diagnoses.append(
        optgap.diagnose_critic(study.scenario(GAME), policy, policy.value, rollouts=4 if study.fast else 16)
    )
correlations = {name: [student([getattr(d, name) for d in diagnoses])] for name in ("across_states", "across_actions")}
study.table("Rank correlation of plain PPO's critic with Monte Carlo returns", pd.DataFrame(correlations))
