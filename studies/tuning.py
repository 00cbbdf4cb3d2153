"""A search around the defaults of ppo-ffnn, ppo-lstm and sac, which gives each the same effort.

Optuna's TPE sampler tries settings on one game of each family, with one seed a trial. The best few are then tried
with two more seeds. All of it is on the tune split, and with seeds from 1,000, which no board uses.
"""

import argparse
import json
import math
from typing import Any

import numpy as np
import optuna

import optgap
from optgap_controllers.neural.controllers import FeedForwardPPO, RecurrentPPO
from optgap_controllers.sac.controller import SAC

GAMES = ("execution-signal", "market-making", "portfolio", "regulator", "broker-full-xi100")
FIRST_SEED = 1_000
TRIALS = 12
RANDOM_TRIALS = 4
FINALISTS = 3
FINAL_SEEDS = 2
PATHS = 250
GOOD_ENOUGH = 0.3  # of the rule of thumb's regret: gains below this count for little, so no one game can win it

type Options = dict[str, Any]
type Space = dict[str, list[Any]]

# The first value of each option is its default, which is the first trial.
PPO_SPACE: Space = {
    "epochs": [5, 4],
    "minibatch": [1024, 512],
    "learning_rate": [2e-3, 3e-3, 1e-3],
    "gae_lambda": [0.4, 0.6, 0.8],
    "critic_lambda": [0.95, 0.85, 1.0],
    "spread": [0.0, 0.5],
    "time_inputs": [False, True],
}
LSTM_SPACE: Space = PPO_SPACE | {
    "epochs": [4, 5],
}
SAC_SPACE: Space = {
    "n_step": [3, 2, 5],
    "buffer": [100_000, 30_000, 200_000],
    "learning_rate": [3e-3, 2e-3],
    "tau": [0.02, 0.05],
    "reward_scale": [0.03, 0.1],
    "temperature": [0.02, 0.003],
}
LEARNERS: dict[str, tuple[type[optgap.Controller], Space]] = {
    "ppo-ffnn": (FeedForwardPPO, PPO_SPACE),
    "ppo-lstm": (RecurrentPPO, LSTM_SPACE),
    "sac": (SAC, SAC_SPACE),
}


def regret(policy: Any, game: str) -> float:
    return float(optgap.evaluate(policy, game, paths=PATHS, split="tune").rows.regret.iloc[0])


class Search:
    def __init__(self, learner: str, games: list[str], budget: float) -> None:
        self.cls, self.space = LEARNERS[learner]
        self.budget = budget
        self.rule_of_thumb = {game: regret("heuristic", game) for game in games}

    def loss(self, options: Options, seed: int) -> float:
        """The mean over the games of log(regret / the rule of thumb's + GOOD_ENOUGH)."""
        regrets = {
            game: regret(self.cls(**options).fit(optgap.make_task(game, seed=seed, budget=self.budget)), game)
            for game in self.rule_of_thumb
        }
        loss = float(
            np.mean([math.log(regrets[game] / rule + GOOD_ENOUGH) for game, rule in self.rule_of_thumb.items()])
        )
        print(json.dumps({"seed": seed, "loss": loss, "options": options, "regrets": regrets}), flush=True)
        return loss

    def best(self, trials: int) -> Options:
        def objective(trial: optuna.Trial) -> float:
            options = {name: trial.suggest_categorical(name, values) for name, values in self.space.items()}
            return self.loss(options, FIRST_SEED + trial.number)

        study = optuna.create_study(sampler=optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=0))
        study.enqueue_trial({name: values[0] for name, values in self.space.items()})
        study.optimize(objective, trials)
        finalists = sorted(study.trials, key=lambda trial: trial.value)[:FINALISTS]
        seeds = range(FIRST_SEED + trials, FIRST_SEED + trials + FINAL_SEEDS)
        totals = [trial.value + sum(self.loss(trial.params, s) for s in seeds) for trial in finalists]
        return finalists[int(np.argmin(totals))].params


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learner", choices=LEARNERS)
    parser.add_argument("--fast", action="store_true", help="a tiny protocol, to see that the script runs")
    arguments = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    search = Search(arguments.learner, list(GAMES[:1] if arguments.fast else GAMES), 5e3 if arguments.fast else 1e6)
    print(json.dumps({"best": search.best(trials=2 if arguments.fast else TRIALS)}))
