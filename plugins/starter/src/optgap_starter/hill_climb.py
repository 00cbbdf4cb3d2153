from typing import Annotated

import numpy as np

import optgap

_EPISODES = 8
_CURVE_POINTS = 20  # a fit may validate 200 times at most


class HillClimb(optgap.Controller):
    """Searches at random for a linear policy."""

    name = "hill-climb"
    candidates: Annotated[optgap.Count, "the gains tried in a round"] = 16
    spread: Annotated[optgap.Positive, "their deviation from the best so far"] = 0.3

    def unsupported(self, scenario: optgap.Scenario) -> str | None:
        return "a linear policy needs continuous actions" if scenario.game.choices else None

    def fit(self, task: optgap.Task) -> optgap.Policy:
        random = np.random.default_rng(task.seed)
        best = np.zeros((len(task.fields), len(task.action_scale)))
        env = task.vector_env(_EPISODES)
        rounds = task.budget // (self.candidates * _EPISODES * task.steps)
        for number in range(rounds):
            noise_seed = int(random.integers(2**31))  # the same for every candidate, so that they compare fairly
            steps = self.spread * random.standard_normal((self.candidates - 1, *best.shape))
            best = max([best, *(best + steps)], key=lambda gain: _play(task, env, gain, noise_seed))
            if number % (1 + rounds // _CURVE_POINTS) == 0:
                task.log(validation=task.validate(_linear(task, best)))
        np.save(task.directory / "gain.npy", best)
        return _linear(task, best)

    def load(self, task: optgap.Task) -> optgap.Policy:
        return _linear(task, np.load(task.directory / "gain.npy"))


def _linear(task: optgap.Task, gain: optgap.Array) -> optgap.Policy:
    return lambda obs: (np.asarray(obs) - task.observation_centre) / task.observation_scale @ gain * task.action_scale


def _play(task: optgap.Task, env: optgap.VectorEnv, gain: optgap.Array, seed: int) -> float:
    policy = _linear(task, gain)
    total = 0.0
    observations, _ = env.reset(seed=seed)
    for _ in range(task.steps):
        observations, rewards, *_ = env.step(policy(task.observation(observations)))
        total += rewards.sum()
    return total
