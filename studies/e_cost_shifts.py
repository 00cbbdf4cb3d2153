"""The paper's section 5: the replay of the frozen policy, and residual PPO at three costs."""

import numpy as np
import pandas as pd
from common import Study, over_seeds, student

import optgap

study = Study("e-cost-shifts", __doc__)
PATHS, controllers = 100, ["analytic", "frozen", "ppo-residual", "ppo-residual-guided"]
shifted = study.run(["broker-cost-half", "broker-cost-up"], controllers, paths=PATHS)
# The paper suite scores the unchanged cost on 250 paths. Its first 100 are the same paths as above.
unchanged = study.run(["broker-full-xi100"], controllers)


def replay(spec):
    """The frozen controller in the environment, beside its gains applied directly to the same signal and flow."""
    task, policy = optgap.make_task(spec, access="nominal"), shifted.policy(spec, "frozen")
    model, env, squares = task.model, task.vector_env(PATHS), np.zeros(2)
    observations, direct = env.reset(seed=0)[0], env.state
    for k in range(task.steps):
        direct[:, 3:5] = env.state[:, 3:5]
        speed, played = (direct @ model.analytic_gain[k].T).clip(-100, 100), policy(observations).clip(-100, 100)
        squares += np.mean((played - speed) ** 2), np.mean((env.state[:, 0] - direct[:, 0]) ** 2)
        observations, direct = env.step(played)[0], np.hstack([direct, speed]) @ model.dynamics[k].T
    return dict(zip(["speed RMSE", "inventory RMSE"], np.sqrt(squares / task.steps), strict=True))


study.table("Replay of the frozen policy", pd.DataFrame([replay(study.scenario("broker-cost-half"))]))

paths = pd.concat([shifted.per_path, unchanged.per_path]).query("path < @PATHS")
regret, lines = paths.groupby(["scenario", "controller", "seed"]).regret.mean(), []
for scenario in paths.scenario.unique():
    frozen, analytic = regret[scenario, "frozen", 0], regret[scenario, "analytic", 0]
    for controller in controllers[2:]:
        gain, gap = frozen - regret[scenario, controller], frozen - analytic
        ratio = student(100 * gain / gap) if abs(gap) > 1e-12 else ""
        lines.append((scenario, controller, gap, student(gain), ratio, f"{(gain > 1e-12).sum()} of {len(gain)}"))
columns = ["scenario", "controller", "gap to analytic", "gain on frozen", "the paper's ratio, %", "seeds better"]
study.table("Residual PPO", pd.DataFrame(lines, columns=columns))
study.table(
    "The share of the gap to the optimum that is closed, with the weights", over_seeds(shifted.per_seed, ["gap_closed"])
)
study.plot_seeds(shifted, "regret", "regret")
