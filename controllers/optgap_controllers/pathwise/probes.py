"""What the nominal model shows of a game's kinks and jumps. It is probed at typical states, and by no field's name."""

import numpy as np

from optgap import Array, Task

_PROBES = 64
_MOST_STEPS = 32
_NUDGE = 1e-4  # of an action scale
_POINTS = 257  # along a line between two states
_ZOOMS = 3
_JUMP = 0.1  # of an action scale


def typical_states(task: Task) -> Array:
    """Where random actions of a typical size lead."""
    model = task.model
    random = np.random.default_rng(0)
    state = model.start(random.standard_normal((_PROBES, model.noises)))
    for step in range(min(task.steps // 2, _MOST_STEPS)):
        state = model.step(
            step, state, _typical_actions(task, random), random.standard_normal((_PROBES, model.noises))
        )[0]
    return state


def _typical_actions(task: Task, random: np.random.Generator) -> Array:
    low, high = task.model.bounds
    idle = np.clip(0.0, low, high)
    least, most = np.clip([idle - task.action_scale, idle + task.action_scale], low, high)
    return random.uniform(least, most, (_PROBES, len(idle)))


def reward_has_noise(task: Task) -> bool:
    model = task.model
    states = typical_states(task)
    actions = _typical_actions(task, np.random.default_rng(1))
    up, down = (model.step(0, states, actions, np.full((_PROBES, model.noises), sign))[1] for sign in (1.0, -1.0))
    return not np.array_equal(up, down)


def resting_places(task: Task) -> list[int | None]:
    """For each action, where the reward has a kink, as under a proportional cost: at a field, or at 0 for None.

    The list is empty if no action has a kink.
    """
    states = typical_states(task)
    places: dict[int | None, Array] = {None: np.zeros(_PROBES), **dict(enumerate(task.model.observe(0, states).T))}
    kinks = [
        [place for place, at in places.items() if _has_kink(task, states, action, at)]
        for action in range(len(task.action_scale))
    ]
    return [found[0] if found else None for found in kinks] if any(kinks) else []


def _has_kink(task: Task, states: Array, action: int, at: Array) -> bool:
    """Over a kink the second difference shrinks as the nudge does, and elsewhere faster."""
    model = task.model
    low, high = model.bounds
    nudges = _NUDGE * task.action_scale[action] * np.array([[0], [-1], [1], [-0.1], [0.1]])
    is_inside = (low[action] < at + nudges[1]) & (at + nudges[2] < high[action])
    actions = np.tile(np.clip(0.0, low, high), (len(nudges) * _PROBES, 1))
    actions[:, action] = (at + nudges).clip(low[action], high[action]).ravel()
    rewards = model.step(0, np.tile(states, (len(nudges), 1)), actions, np.zeros((len(actions), model.noises)))[1]
    middle, *sides = rewards.reshape(len(nudges), _PROBES)
    wide = 2 * middle - sides[0] - sides[1]
    narrow = 2 * middle - sides[2] - sides[3]
    is_kink = (wide > 0) & np.isclose(10 * narrow, wide, rtol=0.05, atol=0)
    return bool((is_kink & is_inside).sum() > _PROBES / 2)


def analytic_jumps(task: Task) -> bool:
    """Whether its action still changes between two states after zooming in on its largest change."""
    first = typical_states(task)
    last = first[::-1]
    lines = np.arange(_PROBES)
    for _ in range(_ZOOMS):
        states = np.linspace(first, last, _POINTS)
        actions = task.model.analytic(0, states.reshape(-1, states.shape[2])).reshape(_POINTS, _PROBES, -1)
        changes = (abs(np.diff(actions, axis=0)) / task.action_scale).max(axis=2)
        largest = changes.argmax(axis=0)
        first = states[largest, lines]
        last = states[largest + 1, lines]
    return bool(changes.max() > _JUMP)
