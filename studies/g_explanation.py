"""What the learners get wrong on the paper's main game, by `optgap.explain`, as means over the seeds."""

import pandas as pd
from common import Study

import optgap

study = Study("g-explanation", __doc__)
GAME = study.scenario("broker-full-xi100")
results = study.run([GAME], ["heuristic", "ppo-ffnn", "sac", "fitted-q"])

tables = {
    (controller, seed): optgap.explain(results.policy(GAME, controller, seed), GAME, paths=500)
    for controller, seed in results.per_seed[["controller", "seed"]].itertuples(index=False)
}
lines = pd.concat(tables, names=["controller", "seed", "state"]).reset_index()
study.table("The share of regret", lines.pivot_table("regret_share", "state", "controller").reset_index())
gains = lines.pivot_table("gain@0.5", "state", "controller").assign(optimal=tables["heuristic", 0]["optimal_gain@0.5"])
study.table("The gains at half time", gains.reset_index())
