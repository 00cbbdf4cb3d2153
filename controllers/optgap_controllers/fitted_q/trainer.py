"""Rounds of exploring around the best policy so far, and fitting on all that was seen."""

import numpy as np
from safetensors.numpy import save_file

import optgap
from optgap_controllers.checkpoints import WEIGHTS_FILE
from optgap_controllers.episodes import require_an_episode
from optgap_controllers.fitted_q.iteration import Experience, greedy_gains, windows_of
from optgap_controllers.fitted_q.policy import GainPolicy

_SLOW_NOISE = 0.5  # in action scales; it moves the state off the policy's own track
_SLOW_MEMORY = 0.1  # of the horizon
_MOST_ENVS = 4096
_RUNAWAY = 1e3  # typical sizes


@np.errstate(over="ignore", invalid="ignore")  # a fit on little data may overflow, and validation then passes it over
def train(task: optgap.Task, rounds: int, exploration: float, window: float) -> GainPolicy:
    require_an_episode(task)
    random = np.random.default_rng(task.seed)
    best = GainPolicy(task)
    candidate = GainPolicy(task)
    experience = Experience(windows_of(task.steps, window), len(task.fields), len(task.action_scale))
    best_payoff = task.validate(best)
    task.log(validation=best_payoff)
    for rounds_left in range(min(rounds, task.remaining // task.steps), 0, -1):
        episodes = task.remaining // task.steps // rounds_left
        for first in range(0, episodes, _MOST_ENVS):
            _explore(best, min(_MOST_ENVS, episodes - first), exploration, experience, random)
        candidate.gain = greedy_gains(experience, best.gain)
        payoff = task.validate(candidate) if np.isfinite(candidate.gain).all() else -np.inf
        task.log(validation=payoff)
        if payoff > best_payoff:
            best_payoff = payoff
            best.gain = candidate.gain
    save_file({"gain": best.gain}, task.directory / WEIGHTS_FILE)
    return best


def _explore(policy: GainPolicy, envs: int, jump: float, experience: Experience, random: np.random.Generator) -> None:
    """Jumps of −1, 0 or 1 tell a parabola best. States that have run away are left out."""
    task = policy.task
    low = task.action_space.low / task.action_scale
    high = task.action_space.high / task.action_scale
    persistence = 1 - 1 / max(1, _SLOW_MEMORY * task.steps)
    env = task.vector_env(envs, autoreset="disabled")
    state = policy.state(env.reset()[0])
    slow = random.standard_normal((envs, len(low)))
    for step in range(task.steps):
        slow = persistence * slow + np.sqrt(1 - persistence**2) * random.standard_normal(slow.shape)
        intended = (state @ policy.gain[step].T + _SLOW_NOISE * slow).clip(low, high)
        action = (intended + jump * random.integers(-1, 2, slow.shape)).clip(low, high)
        observations, reward, *_ = env.step(action * task.action_scale)
        next_state = policy.state(observations)
        is_sound = abs(next_state).max(axis=1) < _RUNAWAY
        experience.add(step, state[is_sound], action[is_sound], reward[is_sound], next_state[is_sound])
        state = next_state
