"""The broker with a nonlinear cost or an uncertain impact: the quadratic game plus a correction."""

import numpy as np

import optgap
from optgap import Array, Step
from optgap_scenarios.broker.game import PRICE, BrokerGame
from optgap_scenarios.broker.nash import IMPACT, INVENTORY

_IMPACT_SURPRISE = -1  # the last state: this path's impact, less the nominal


class UnsolvedBrokerGame(optgap.Game):
    """No optimum is known, so the quadratic game's value function serves only to cut the payoff's noise."""

    rare_loss = None  # the quadratic game's stress finds them

    def __init__(self, quadratic: BrokerGame, nominal: BrokerGame) -> None:
        self.quadratic = quadratic
        self.nominal = nominal
        self.parameters = parameters = quadratic.parameters
        if parameters.cost_exponent < 2 and np.isinf(parameters.max_speed):
            raise optgap.UnboundedError("the payoff is unbounded; a cost_exponent below 2 needs a finite max_speed")
        if parameters.impact_dispersion and np.isinf(parameters.max_speed):
            raise optgap.UnboundedError(
                "the payoff is unbounded on paths that draw a large impact; "
                "an impact_dispersion above 0 needs a finite max_speed"
            )
        for shared in ("steps", "horizon", "fields", "noises", "action_low", "action_high", "plotted"):
            setattr(self, shared, getattr(quadratic, shared))
        self.rewards = {"first-order": self._first_order_reward}

    def gives(self, method: str) -> bool:
        if method == "assess" and self.parameters.impact_dispersion and self.parameters.resilience:
            return False
        return super().gives(method)

    def start(self, noise: Array) -> Array:
        state = self.quadratic.start(noise)
        if spread := self.parameters.impact_dispersion:
            state[:, _IMPACT_SURPRISE] = self.parameters.impact * np.expm1(spread * noise[:, 0] - spread**2 / 2)
        return state

    def observe(self, step: Step, state: Array) -> Array:
        return self.quadratic.observe(step, state)

    def observation(self, step: Step, state: Array) -> Array:
        return self.quadratic.observation(step, state)

    def heuristic(self, step: Step, observed: Array) -> Array:
        return self.quadratic.heuristic(step, observed)

    def analytic(self, step: Step, state: Array) -> Array:
        return self.quadratic.analytic(step, state)

    def metrics(self, final_state: Array, action_error: Array) -> dict[str, Array]:
        return self.quadratic.metrics(final_state, action_error)

    def stress(self) -> optgap.Stress | None:
        return self.quadratic.stress()

    def value(self, step: Step, state: Array) -> Array:
        return self.quadratic.value(step, state)

    def step(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, ...]:
        next_state, reward, realised = self.quadratic.step(step, state, action, noise)
        extra_reward = self._correct(state, action, next_state)
        return next_state, reward + extra_reward, realised + extra_reward

    def lookahead(self, step: Step, state: Array, action: Array) -> tuple[Array, Array]:
        reward, next_value = self.quadratic.lookahead(step, state, action)
        extra_reward, extra_value = self._expected_corrections(step, state, action)
        return reward + extra_reward, next_value + extra_value

    def loss(self, step: Step, state: Array, action: Array) -> Array:
        extra_reward, extra_value = self._expected_corrections(step, state, action)
        return self.quadratic.loss(step, state, action) - extra_reward - extra_value

    def assess(self, step: Step, state: Array, action: Array, noise: Array) -> tuple[Array, Array, Array, Array]:
        # Without resilience the value depends on neither impact nor price, and the next inventory has no noise.
        next_state, realised, loss, analytic = self.quadratic.assess(step, state, action, noise)
        extra_reward = self._correct(state, action, next_state)
        return next_state, realised + extra_reward, loss - extra_reward, analytic

    def _extra_cost(self, action: Array) -> Array | float:
        """The true cost of a step, less the quadratic one."""
        exponent = self.parameters.cost_exponent
        if exponent == 2:
            return 0.0
        size = abs(action[:, 0])
        # The power is split so that the square-root law takes NumPy's quick path.
        power = size * size ** (exponent - 1) * self.parameters.reference_speed ** (2 - exponent)
        return self.quadratic.cost * self.parameters.dt * (power - size * size)

    def _extra_impact(self, state: Array, action: Array) -> Array:
        return state[:, _IMPACT_SURPRISE] * action[:, 0] * self.parameters.dt

    def _correct(self, state: Array, action: Array, next_state: Array) -> Array | float:
        """Move `next_state` by the impact that the quadratic game leaves out, and return the reward left out."""
        if not self.parameters.impact_dispersion:
            return -self._extra_cost(action)
        extra_impact = self._extra_impact(state, action)
        next_state[:, IMPACT] += extra_impact
        next_state[:, PRICE] += extra_impact
        return next_state[:, INVENTORY] * extra_impact - self._extra_cost(action)

    def _expected_corrections(self, step: Step, state: Array, action: Array) -> tuple[Array | float, Array | float]:
        if not self.parameters.impact_dispersion:
            return -self._extra_cost(action), 0.0
        # The value is quadratic and the noise additive, so a shift is worth as much as it is at the mean.
        mean = self.quadratic.step(step, state, action, np.zeros((self.noises, len(state))).T)[0]
        value_before = self.value(step + 1, mean)
        extra_reward = self._correct(state, action, mean)
        return extra_reward, self.value(step + 1, mean) - value_before

    def _first_order_reward(self, step: Step, state: Array, action: Array) -> Array:
        reward = self.quadratic.first_order_reward(step, state, action) - self._extra_cost(action)
        if self.parameters.impact_dispersion:
            reward += state[:, INVENTORY] * self._extra_impact(state, action)
        return reward
