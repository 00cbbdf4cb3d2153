"""The game, without its solution."""

import math

import numpy as np

import optgap
from optgap import Array, Step

_HEURISTIC_SHARE = 0.2  # of the way to the ideal position, in each step
_BOX = 4.5  # deviations of the signal


class SignalGame(optgap.Game):
    """The state is (position, signal), and the action a trade."""

    fields = ("position", "signal")
    noises = 1
    rare_loss = None

    def __init__(self, steps: int, persistence: float, cost: float, risk: float, max_position: float) -> None:
        self.steps = steps
        self.horizon = float(steps)
        self.persistence = persistence
        self.cost = cost
        self.risk = risk
        self.max_position = max_position
        self.action_low = -2 * max_position
        self.action_high = 2 * max_position
        self.signal_size = math.sqrt(sum(persistence ** (2 * age) for age in range(steps)))
        self.action_scale = self._size_of_ideal(1.0)
        self.field_scale = self.state_scale = (self._size_of_ideal(self.signal_size), self.signal_size)

    def _size_of_ideal(self, signal: float) -> float:
        return float(self.ideal(np.array(signal)))

    def box(self) -> Array:
        """The largest position and signal that good play meets."""
        return np.array([self._size_of_ideal(_BOX * self.signal_size), _BOX * self.signal_size])

    def start(self, noise: Array) -> Array:
        return np.zeros((len(noise), 2))

    def observe(self, step: Step, state: Array) -> Array:
        return state

    def infer(self, step: Step, estimate: Array, action: Array, observed: Array) -> Array:
        return observed.copy()

    def step(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, ...]:
        position, signal = state.T
        held = np.clip(position + action[:, 0], -self.max_position, self.max_position)
        reward = held * (signal - self.risk * held) - self.cost * abs(held - position)
        return np.array([held, self.persistence * signal + noise[:, 0]]).T, reward

    def ideal(self, signal: Array) -> Array:
        """The best position if trading were free."""
        wanted = signal / (2 * self.risk) if self.risk else self.max_position * np.sign(signal)
        return np.clip(wanted, -self.max_position, self.max_position)

    def heuristic(self, step: Step, observed: Array) -> Array:
        position, signal = observed.T
        return _HEURISTIC_SHARE * (self.ideal(signal) - position)[:, None]

    def analytic(self, step: Step, state: Array) -> Array:
        """The cube-root law: a no-trade band around the ideal, or with no risk a threshold on the signal."""
        position, signal = state.T
        threshold = (1.5 * self.cost) ** (1 / 3)
        ideal = self.ideal(signal)
        if not self.risk:
            return np.where(abs(signal) > threshold, ideal - position, 0.0)[:, None]
        half_width = threshold / (2 * self.risk)
        return (np.clip(position, ideal - half_width, ideal + half_width) - position)[:, None]
