"""The broker with a nonlinear cost or an uncertain impact: the quadratic game plus a correction."""

from typing import TYPE_CHECKING

import numpy as np

import optgap
from optgap import Array, Step

if TYPE_CHECKING:
    from optgap_scenarios.broker_game import BrokerGame


class UnsolvedBrokerGame(optgap.Game):
    """No optimum is known, so the quadratic game's value function serves only to cut the payoff's noise."""

    def __init__(self, quadratic: "BrokerGame", nominal: "BrokerGame") -> None:
        self.quadratic, self.options, self.nominal = quadratic, quadratic.options, nominal
        if self.options.cost_exponent < 2 and np.isinf(self.options.max_speed):
            raise ValueError("the payoff is unbounded; a cost_exponent below 2 needs a finite max_speed")
        if self.options.impact_dispersion and np.isinf(self.options.max_speed):
            raise ValueError(
                "the payoff is unbounded on paths that draw a large impact; "
                "an impact_dispersion above 0 needs a finite max_speed"
            )
        for shared in ("steps", "horizon", "fields", "noises", "action_low", "action_high", "rare_loss", "plotted"):
            setattr(self, shared, getattr(quadratic, shared))
        self._moved_by_impact = [quadratic.states.index(name) for name in ("impact", "price")]
        self.rewards = {"first-order": self._first_order_reward}

    def start(self, noise: Array) -> Array:
        state = self.quadratic.start(noise)
        if spread := self.options.impact_dispersion:
            state[:, -1] = self.options.impact * np.expm1(spread * noise[:, 0] - spread**2 / 2)
        return state

    def observe(self, step: Step, state: Array) -> Array:
        return self.quadratic.observe(step, state)

    def observation(self, step: Step, state: Array) -> Array:
        return self.quadratic.observation(step, state)

    def analytic(self, step: Step, state: Array) -> Array:
        return self.quadratic.analytic(step, state)

    def metrics(self, final_state: Array, action_error: Array) -> dict[str, Array]:
        return self.quadratic.metrics(final_state, action_error)

    def value(self, step: Step, state: Array) -> Array:
        return self.quadratic.value(step, state)

    def step(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, ...]:
        after, reward, realised = self.quadratic.step(step, state, action, noise)
        extra = self._correct(state, action, after)
        return after, reward + extra, realised + extra

    def lookahead(self, step: Step, state: Array, action: Array) -> tuple[Array, Array]:
        reward, next_value = self.quadratic.lookahead(step, state, action)
        extra_reward, extra_value = self._expected_corrections(step, state, action)
        return reward + extra_reward, next_value + extra_value

    def loss(self, step: Step, state: Array, action: Array) -> Array:
        extra_reward, extra_value = self._expected_corrections(step, state, action)
        return self.quadratic.loss(step, state, action) - extra_reward - extra_value

    def assess(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, Array, Array, Array]:
        if self.options.impact_dispersion and self.options.resilience:
            return super().assess(step, state, action, noise)
        # Without resilience the value depends on neither impact nor price, and the next inventory has no noise.
        after, realised, loss, reference = self.quadratic.assess(step, state, action, noise)
        extra = self._correct(state, action, after)
        return after, realised + extra, loss - extra, reference

    def _extra_cost(self, speed: Array) -> Array | float:
        options = self.options
        if options.cost_exponent == 2:
            return 0.0
        # The power is split so that the square-root law takes NumPy's quick path.
        size = abs(speed)
        power = size * size ** (options.cost_exponent - 1) * options.reference_speed ** (2 - options.cost_exponent)
        return self.quadratic.cost * options.dt * (power - size * size)

    def _correct(self, state: Array, action: Array, after: Array) -> Array | float:
        """Move `after` by the impact that the quadratic game leaves out, and return the reward left out."""
        if not self.options.impact_dispersion:
            return -self._extra_cost(action[:, 0])
        push = state[:, -1] * action[:, 0] * self.options.dt
        for column in self._moved_by_impact:
            after[:, column] += push
        return after[:, 0] * push - self._extra_cost(action[:, 0])

    def _expected_corrections(self, step: Step, state: Array, action: Array) -> tuple[Array | float, Array | float]:
        if not self.options.impact_dispersion:
            return -self._extra_cost(action[:, 0]), 0.0
        # The value is quadratic and the noise additive, so a shift is worth as much as it is at the mean.
        mean = self.quadratic.step(step, state, action, np.zeros((self.noises, len(state))).T)[0]
        before = self.value(step + 1, mean)
        return self._correct(state, action, mean), self.value(step + 1, mean) - before

    def _first_order_reward(self, step: Step, state: Array, action: Array) -> Array:
        surprise = state[:, -1] if self.options.impact_dispersion else 0.0
        extra = state[:, 0] * surprise * action[:, 0] * self.options.dt - self._extra_cost(action[:, 0])
        return self.quadratic.first_order_reward(step, state, action) + extra
