"""The general learners at their defaults, beside the rule of thumb and Stable-Baselines3. Needs plugins/sb3."""

from common import Study, with_intervals

study = Study("h-fair-contest", __doc__, suite="full")
TUNED_ON = ["execution-signal", "market-making", "portfolio", "regulator"]
NOT_TUNED_ON = [
    "execution-transient:steps=200,initial_inventory=30",
    "market-making:arrival_rate=50,fill_decay=3,running_penalty=0.1,steps=400",
    "portfolio:assets=5,trading_cost=5,steps=100",
    "regulator:size=2,growth=1.04,state_cost=0.1",
]
if study.fast:
    TUNED_ON, NOT_TUNED_ON = TUNED_ON[-1:], NOT_TUNED_ON[-1:]
PPO = ["heuristic", "idle", "ppo-ffnn", "ppo-lstm", "sb3-ppo:normalize=true"]

study.table("PPO after 1M transitions", with_intervals(study.run(TUNED_ON, PPO, budget=1e6)))
study.table("The same on options that no tuning saw", with_intervals(study.run(NOT_TUNED_ON, PPO, budget=1e6)))
study.table(
    "SAC after 1M transitions, with one update for each 64",
    with_intervals(study.run(TUNED_ON, ["sac", "sb3-sac"], budget=1e6)),
)
study.table("PPO after 4M transitions", with_intervals(study.run(TUNED_ON, ["heuristic", "ppo-ffnn", "ppo-lstm"])))
