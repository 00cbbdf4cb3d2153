"""Block A: grid refinement, the one-step identity, and the chance of clipping."""

import numpy as np
import pandas as pd
from common import Study
from matplotlib.figure import Figure
from scipy.special import ndtr

import optgap

study = Study("a-simulator", __doc__)
COST, FEE, LIMIT = 0.0012, 0.001, 100


def solved(spec):
    return optgap.make_task(spec, access="oracle").true_model


def refinement(steps):
    """Exact figures on the analytic policy's paths, from the state's second moment."""
    game = solved(f"broker-full-xi0:steps={steps}")
    second, squares, tails = np.zeros((6, 6)), 0.0, 0.0
    for k, (analytic, best) in enumerate(zip(game.analytic_gain[:, 0], game.solution.gain[:, 0], strict=True)):
        squares += (analytic - best) @ second @ (analytic - best) / steps
        tails += 2 * ndtr(-LIMIT / np.sqrt(analytic @ second @ analytic)) if k else 0
        closed_loop = game.dynamics[k] @ np.vstack([np.eye(6), analytic])
        second = closed_loop @ second @ closed_loop.T + game.noise[k] @ game.noise[k].T
    return {"steps": steps, "action RMSE": squares**0.5, "LQ loss": COST * squares, "bound on clipping": tails}


def identity_error(spec):
    """The largest gap between a step's change in wealth, kept in cash, and its reward plus the price's noise."""
    game, random = solved(study.scenario(spec)), np.random.default_rng(0)
    state, cash, wealth, worst, dt = game.start(np.zeros((500, 3))), 0.0, 0.0, 0.0, 1 / game.steps
    for k in range(game.steps):
        action, noise = game.analytic(k, state).clip(-LIMIT, LIMIT), random.standard_normal((500, 3))
        after, reward, _ = game.step(k, state, action, noise)
        speed, informed, flow, price = action[:, 0], (after[:, 1] - state[:, 1]) / dt, state[:, 4], state[:, 5]
        cash += (
            informed * (price + FEE * informed) + flow * (price + FEE * flow) - speed * (price + COST * speed)
        ) * dt
        before, wealth, state = wealth, cash + after[:, 0] * (after[:, 5] - after[:, 0]), after
        worst = max(worst, abs(wealth - before - reward - after[:, 0] * dt**0.5 * noise[:, 2]).max())
    return worst


grids = pd.DataFrame(map(refinement, (50, 100) if study.fast else (250, 500, 1000, 2500, 5000)))
study.table("The analytic action against the grid's best, without uninformed flow", grids)
figure = Figure(figsize=(5, 3.2), layout="constrained")
axes = figure.subplots()
axes.loglog(grids.steps, grids["action RMSE"], "o-")
axes.set(xlabel="steps", ylabel="action RMSE")
study.save(figure)

games = ["broker-full-xi0", "broker-full-xi100"]
simulated = study.run(games, ["analytic"], paths=500).per_path.groupby("scenario").clipped.agg(["size", "sum"])
study.table(
    "Simulation",
    simulated.set_axis(["paths", "clipped"], axis=1)
    .assign(identity_error=list(map(identity_error, games)))
    .reset_index(),
)
