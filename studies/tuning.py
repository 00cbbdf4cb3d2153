"""The search for the defaults of ppo-ffnn, ppo-lstm and sac, which gives each the same effort.

Optuna's TPE sampler tries settings on one game of each family, with one seed a trial. The best few are then tried
with two more seeds. All of it is on the tune split, and with seeds from 1,000, which no board uses.
"""

import argparse
import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import optuna

import optgap
from optgap_controllers.neural.controllers import FeedForwardPPO, RecurrentPPO
from optgap_controllers.sac.controller import SAC

GAMES = ("execution-signal", "market-making", "portfolio", "regulator", "broker-full-xi100")
FIRST_SEED = 1_000
FINALISTS = 3
FINAL_SEEDS = 2
PATHS = 250
GOOD_ENOUGH = 0.3  # of the rule of thumb's regret: gains below this count for little, so no one game can win it

Options = dict[str, Any]


def ppo_options(trial: optuna.Trial) -> Options:
    choice = trial.suggest_categorical
    envs, rollout_steps = map(int, choice("rollout", ["64 128", "64 256", "128 64", "128 128"]).split())
    return {
        "envs": envs,
        "rollout_steps": rollout_steps,
        "epochs": trial.suggest_int("epochs", 3, 5),
        "minibatch": choice("minibatch", [256, 512, 1024]),
        "learning_rate": choice("learning_rate", [7e-4, 1e-3, 1.5e-3, 2e-3, 3e-3]),
        "exploration": choice("exploration", [1.0, 1.5, 2.0]),
        "final_exploration": None,
        "gamma": choice("gamma", [0.997, 1.0]),
        "gae_lambda": choice("gae_lambda", [0.5, 0.7, 0.8, 0.9]),
        "critic_lambda": choice("critic_lambda", [0.97, 1.0]),
        "clip": choice("clip", [0.1, 0.2]),
        "time_inputs": choice("time_inputs", [False, True]),
    }


def lstm_options(trial: optuna.Trial) -> Options:
    """An LSTM needs smaller steps, and its minibatches are made of whole chunks."""
    options = ppo_options(trial)
    return options | {
        "network": "lstm+ffnn",
        "chunk_steps": trial.suggest_categorical("chunk_steps", [4, 8, 16]),
        "minibatch": 2 * options["minibatch"],
        "learning_rate": 2 / 3 * options["learning_rate"],
    }


def sac_options(trial: optuna.Trial) -> Options:
    choice = trial.suggest_categorical
    return {
        "learning_rate": choice("learning_rate", [1e-3, 2e-3, 3e-3]),
        "buffer": choice("buffer", [30_000, 100_000, 1_000_000]),
        "gamma": choice("gamma", [0.98, 0.99, 0.997]),
        "n_step": choice("n_step", [1, 3, 8]),
        "tau": choice("tau", [0.005, 0.02, 0.05]),
        "reward_scale": choice("reward_scale", [0.03, 0.1, 0.3]),
        "temperature": choice("temperature", [0.003, 0.02, 0.1]),
        "target_entropy": choice("target_entropy", [-1.5, -1.0, -0.5, 0.0]),
    }


LEARNERS: dict[str, tuple[type[optgap.Controller], Callable[[optuna.Trial], Options]]] = {
    "ppo-ffnn": (FeedForwardPPO, ppo_options),
    "ppo-lstm": (RecurrentPPO, lstm_options),
    "sac": (SAC, sac_options),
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
            trial.set_user_attr("options", options := self.space(trial))
            return self.loss(options, FIRST_SEED + trial.number)

        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
        study.optimize(objective, trials)
        finalists = sorted(study.trials, key=lambda trial: trial.value)[:FINALISTS]
        seeds = range(FIRST_SEED + trials, FIRST_SEED + trials + FINAL_SEEDS)
        totals = [trial.value + sum(self.loss(trial.user_attrs["options"], s) for s in seeds) for trial in finalists]
        return finalists[int(np.argmin(totals))].user_attrs["options"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learner", choices=LEARNERS)
    parser.add_argument("--fast", action="store_true", help="a tiny protocol, to see that the script runs")
    arguments = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    search = Search(arguments.learner, list(GAMES[:1] if arguments.fast else GAMES), 5e3 if arguments.fast else 1e6)
    print(json.dumps({"best": search.best(trials=2 if arguments.fast else 30)}))
