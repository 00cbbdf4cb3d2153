"""Exploring: white noise, which shows what an action does, and slow noise, which moves the state.

An unstable game runs away under noise alone. The learner then stops the round, fits the dynamics to what it has
seen, and explores the next round around a policy that holds that model's state.
"""

import numpy as np

import optgap
from optgap import Array
from optgap_controllers.episodes import require_an_episode
from optgap_controllers.sysid.experience import Experience
from optgap_controllers.sysid.policy import History
from optgap_controllers.sysid.steady import holding_gain

# In action scales, and per horizon. Timid exploration leaves an inventory so like a sum of the flows
# that the fit takes one for the other, and the policy then believes that it can steer the flows.
_WHITE = 2.5
_SLOW = 1.5
_SLOW_RATE = 2.0
_MOST_ENVS = 2048
_PILOT_SHARE = 0.1
_RUNAWAY = 1e3  # typical sizes
_MOST_RUNAWAYS = 8


def explore(history: History, by_step: bool) -> Experience:
    """Spend the budget on whole episodes."""
    task = history.task
    require_an_episode(task)
    explorer = _Explorer(history)
    data = Experience.empty(history, task.remaining // task.steps, by_step)
    lessons = Experience.empty(history, 0, by_step=False)
    runaways = 0
    while episodes := task.remaining // task.steps:
        envs = min(_MOST_ENVS, episodes if data.paths else max(1, int(_PILOT_SHARE * episodes)))
        if explorer.play(envs, data, stops_runaway=not data.paths):
            data.paths += envs
            continue
        runaways += 1
        if runaways > _MOST_RUNAWAYS:
            break
        lessons.grams += data.grams.sum(axis=0)
        lessons.paths += envs
        data.grams[:] = 0
        explorer.gain = holding_gain(lessons)
        explorer.size = min(1, 2.0 ** (2 - runaways))  # the noise itself may be what takes an action to its limit
    if not data.paths or not np.isfinite(data.grams).all():
        raise optgap.InputError(
            "sysid-lqr can't fit this game: the state runs away under every linear policy that its budget let it try"
        )
    return data


class _Explorer:
    def __init__(self, history: History) -> None:
        self.history = history
        self.task = history.task
        self.random = np.random.default_rng(self.task.seed)
        self.gain: Array | None = None
        self.size = 1.0

    def play(self, envs: int, data: Experience, stops_runaway: bool) -> bool:
        """Add a batch of episodes to the data. Returns whether they reached their end."""
        task = self.task
        history = self.history
        low = task.action_space.low
        high = task.action_space.high
        margin = np.minimum(task.action_scale, (high - low) / 2)
        centre = np.clip(0, low + margin, high - margin)
        persistence = np.exp(-_SLOW_RATE / task.steps)

        env = task.vector_env(envs, autoreset="disabled")
        slow = self.random.standard_normal((envs, history.actions))
        state = history.after(history.start(envs), np.zeros_like(slow), env.reset()[0])
        for step in range(task.steps):
            white, shock = self.random.standard_normal((2, *slow.shape))
            slow = persistence * slow + np.sqrt(1 - persistence**2) * shock
            wanted = self.size * (_WHITE * white + _SLOW * slow)
            if self.gain is not None:
                wanted += state @ self.gain.T
            action = (centre + task.action_scale * wanted).clip(low, high)
            observations, reward, *_ = env.step(action)
            next_state = history.after(state, action, observations)
            change = next_state[:, history.seen] - state[:, history.seen]
            data.add(step, np.column_stack([state, action / task.action_scale, change, reward]))
            state = next_state
            if stops_runaway and abs(state[:, history.seen]).max() > _RUNAWAY:
                return False
        return True
