from __future__ import annotations

import numpy as np

import optgap


class HillClimb(optgap.Controller):
    """Searches at random for a linear policy."""

    name = "hill-climb"
    candidates: optgap.Count = 16
    spread: optgap.Positive = 0.3

    def fit(self, task: optgap.Task) -> optgap.Policy:
        random = np.random.default_rng(task.seed)
        best = np.zeros((len(task.fields), len(task.action_scale)))
        episodes = 8
        env = task.vector_env(episodes)
        while task.remaining >= self.candidates * episodes * task.steps:
            noise_seed = int(random.integers(2**31))  # the same for every candidate, so that they compare fairly
            tried = [best] + [
                best + self.spread * random.standard_normal(best.shape) for _ in range(self.candidates - 1)
            ]
            best = max(tried, key=lambda gain: _play(task, env, gain, noise_seed))
            task.log(validation=task.validate(_linear(task, best)))
        np.save(task.directory / "gain.npy", best)
        return _linear(task, best)

    def load(self, task: optgap.Task) -> optgap.Policy:
        return _linear(task, np.load(task.directory / "gain.npy"))


def _linear(task: optgap.Task, gain: optgap.Array) -> optgap.Policy:
    return lambda obs: (np.asarray(obs) - task.observation_centre) / task.observation_scale @ gain * task.action_scale


def _play(task: optgap.Task, env: optgap.VectorEnv, gain: optgap.Array, seed: int) -> float:
    policy, total = _linear(task, gain), 0.0
    observations, _ = env.reset(seed=seed)
    for _ in range(task.steps):
        observations, rewards, *_ = env.step(policy(task.observation(observations)))
        total += rewards.sum()
    return total
