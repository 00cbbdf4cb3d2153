"""The general learners at their defaults, beside the rule of thumb and the published formula."""

import pandas as pd
from common import Study, with_intervals

import optgap

study = Study("h-fair-contest", __doc__, suite="full")
WITH_KINKS = ["signal-band", "signal-limit", "option-hedging"]
APPROXIMATE = [*WITH_KINKS, "merton", "avellaneda-stoikov", "american-put"]
EXACT = ["execution-signal", "market-making", "portfolio", "regulator", "broker-full-xi100"]
NOT_TUNED_ON = [
    "signal-band:cost=2,persistence=0.8,risk=0.5,steps=60",
    "signal-limit:cost=6,persistence=0.95,max_position=1,steps=60",
    "option-hedging:strike=103,volatility=0.3,cost=0.004,risk_aversion=0.3",
    "merton:drift=0.08,volatility=0.25,cost=0.02,relative_risk_aversion=4,steps=60",
    "avellaneda-stoikov:volatility=3,decay=1,intensity=100,risk_aversion=0.05",
    "american-put:spot=38,volatility=0.35",
    "execution-transient:steps=200,initial_inventory=30",
    "portfolio:assets=5,trading_cost=5,steps=100",
    "regulator:size=5,growth=1.035,state_cost=0.02",
]
if study.fast:
    WITH_KINKS, APPROXIMATE, EXACT, NOT_TUNED_ON = WITH_KINKS[:1], APPROXIMATE[:1], EXACT[:1], NOT_TUNED_ON[-1:]
PPO = ["heuristic", "analytic", "ppo-ffnn", "ppo-paired"]


def contest(title: str, scenarios: list[str], controllers: list[str], paths: int = 1000) -> optgap.Results:
    results = study.run(scenarios, controllers, paths=paths, budget=1e6)
    study.table(title, with_intervals(results))
    return results


def drift(results: optgap.Results, scenario: str) -> pd.DataFrame:
    """The regret on the validation paths of each seed's best checkpoint and of its last, as means over the seeds."""
    curves = results.curves.query("curve == 'regret' and scenario == @scenario").groupby(["controller", "seed"]).value
    return curves.agg(best="min", last="last").groupby("controller").mean().reset_index()


exact = contest("Where the formula is exact", EXACT, [*PPO, "ppo-lstm", "sac"], paths=250)
approximate = contest("Where it is approximate", APPROXIMATE, PPO, paths=500)
band = study.scenario("signal-band")
optgap.explain(approximate.policy(band, "ppo-paired", seed=0), band, paths=500, plot=study.out / "learned-band.png")
study.table("Drift", drift(exact, study.scenario(EXACT[0])))
contest("Gradients through the game", WITH_KINKS, ["analytic", "pathwise"])
contest("Choices", ["american-put"], ["heuristic", "dqn"])
contest("Five levels of a trade", ["signal-limit"], ["heuristic", "dqn:levels=5"])
contest("On options that no tuning saw", NOT_TUNED_ON, [*PPO, "dqn"])
contest("Gradients on those options", NOT_TUNED_ON[:3], ["analytic", "pathwise"])
