"""Playing a policy on another number of steps than it was fitted on."""

import numpy as np

from optgap.contracts.game import Array, Step
from optgap.contracts.observation import Observation, Policy, as_actions, reset, suits_any_grid
from optgap.simulation.offer import Offer
from optgap.simulation.openings import same
from optgap.simulation.rollout import play
from optgap.simulation.sample import probe_batch
from optgap.simulation.seeding import seed_globals

_TRIED_PATHS = 4


class OnAnotherGrid:
    """A policy that was fitted on one game, in an episode of `steps`.

    It may hold tables by step, so it is told the step of its own grid that is as far through the episode. A memory
    moves on with each call, so a policy that has one is called once in each step of its own, and its action is held.
    """

    def __init__(self, policy: Policy, fitted_on: Offer, steps: int, oracle: bool) -> None:
        self.policy = policy
        self.fitted_steps = fitted_on.steps
        self.steps = steps
        declared = suits_any_grid(policy)
        self.has_memory = _shows_memory(policy, fitted_on, oracle) if declared is None else not declared

    @property
    def remark(self) -> str | None:
        fitted = f"was fitted on {self.fitted_steps:,} steps"
        if self.has_memory is None:
            return f"it is random and {fitted}; if it has memory too, give it a reset method, or its pace is wrong"
        if self.has_memory and self.steps > self.fitted_steps:
            return f"it has memory and {fitted}, so it holds each action until its own next step"
        return f"it has memory and {fitted}, so it misses some of its own steps" if self.has_memory else None

    def reset(self, paths: int) -> None:
        reset(self.policy, paths)
        self._last_step: Step = -1

    def __call__(self, obs: Observation) -> Array:
        obs.step = obs.step * self.fitted_steps // self.steps
        if not self.has_memory or not np.array_equal(obs.step, self._last_step):
            self._last_step = obs.step
            self._action = self.policy(obs)
        return self._action


def _shows_memory(policy: Policy, game: Offer, oracle: bool) -> bool | None:
    """Whether it acts otherwise when it is shown only every other step. None if its own randomness hides that."""
    seen: list[tuple[Array, Array]] = []
    actions = []

    def act(step: int) -> Array:
        matrix, state = seen[step]
        seed_globals("memory", step)
        chosen = policy(Observation(matrix.copy(), game.fields, step, state if oracle else None))
        return as_actions(chosen, _TRIED_PATHS, len(game.actions)).copy()

    def recording(obs: Observation) -> Array:
        seen.append((np.array(obs), obs.state))
        actions.append(act(int(obs.step)))
        return actions[-1]

    def repeats(stride: int) -> bool:
        reset(policy, _TRIED_PATHS)
        return same(np.array(actions[::stride]), np.array([act(step) for step in range(0, game.steps, stride)]))

    reset(policy, _TRIED_PATHS)
    play(game, recording, probe_batch(_TRIED_PATHS), 0, True, game.plain_move)
    return not repeats(stride=2) if repeats(stride=1) else None
