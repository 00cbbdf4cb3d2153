"""A batch of running episodes. Gymnasium's single and vector environments are both thin views of it."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from optgap.contracts.game import Array, Step
from optgap.contracts.tracks import Grant, allows, needs
from optgap.contracts.utility import utility
from optgap.errors import InputError
from optgap.simulation.offer import Offer, Rule
from optgap.simulation.scaling import Scaling
from optgap.simulation.streams import Streams, seeded_generator
from optgap.wording import resolve


class Episodes:
    """`clock` is the index of the step to come: one number while all are in step, and else an array.

    `streams` ties the episodes to a fit, which is charged for them. Without it they are free, and an unseeded
    reset is not repeatable. With a `reach` they are scaled. Where a method takes `envs`, they are indices, and None
    stands for all. Each `group` of neighbours meets the same noise, unless each has a seed of its own.
    """

    def __init__(
        self, game: Offer, size: int, streams: Streams | None, reward: str | None, reach: Array | None, group: int = 1
    ) -> None:
        self.game = game
        self.size = size
        self.group = group
        self.streams = streams
        self.scaling = None if reach is None else Scaling(game)
        self.clock: Any = None
        self.state: Array = np.empty(0)
        self.generators = [self._new_generator()]
        """One for the whole batch, or one for each environment."""
        self._lineage = streams.lineage if streams else ""
        self._clipped = np.zeros(size, bool)
        self._ends = None if reach is None else game.actions.scaled_ends(reach)
        self._unnoted_reach = reach
        self._reward_name = reward and resolve("reward", reward, game.source.reward_names())
        self._other_reward = game.source.rewards.get(self._reward_name or "")

    def _new_generator(self) -> np.random.Generator:
        return self.streams.generator() if self.streams else np.random.default_rng()

    def seed(self, seed: int | Sequence[int | None] | None, envs: Array | None = None) -> None:
        """Take one seed for the batch, or one for each environment, where None keeps the noise running."""
        self._follow_copy()
        if seed is None:
            return
        if isinstance(seed, numbers.Integral) and envs is None:
            self.generators = [self._seeded(seed)]
            return
        seeds: Any = np.arange(self.size) + seed if isinstance(seed, numbers.Integral) else seed
        if np.ndim(seeds) != 1 or len(seeds) != self.size:
            raise InputError(f"seed must be a whole number, or a list of {self.size}: one for each environment")
        if len(self.generators) < self.size:
            self.generators = self.generators[0].spawn(self.size)
        for env in range(self.size) if envs is None else envs:
            if seeds[env] is not None:
                self.generators[env] = self._seeded(seeds[env])

    def _seeded(self, seed: Any) -> np.random.Generator:
        if not isinstance(seed, numbers.Integral) or int(seed) < 0:
            raise InputError(f"a seed must be a whole number from 0, not {seed!r}")
        return seeded_generator(self.streams.seed if self.streams else 0, int(seed))

    def _follow_copy(self) -> None:
        """In a copy, or in a forked process, go on with noise of one's own."""
        if self.streams and self.streams.lineage != self._lineage:
            self._lineage = self.streams.lineage
            self.generators = [self._new_generator() for _ in self.generators]

    def noise(self, envs: Array | None = None) -> Array:
        if len(self.generators) == 1:
            count = self.size if envs is None else len(envs)
            if self.group == 1:
                return self.generators[0].standard_normal((self.game.noises, count)).T
            drawn = self.generators[0].standard_normal((self.game.noises, self.size // self.group))
            return (drawn.repeat(self.group, axis=1) if envs is None else drawn[:, envs // self.group]).T
        generators = self.generators if envs is None else [self.generators[env] for env in envs]
        return np.array([generator.standard_normal(self.game.noises) for generator in generators])

    def restart(self, envs: Array | None = None) -> None:
        if envs is None or len(envs) == self.size:
            self.clock = 0
            self.state = self.game.source.start(self.noise())
        else:
            self._replace(envs, 0, self.game.source.start(self.noise(envs)))

    def _replace(self, envs: Array, clock: Step, state: Array) -> None:
        self.clock = np.broadcast_to(self.clock, self.size).copy()
        self.clock[envs] = clock
        self.state = np.array(self.state, float, order="F")  # a copy, since the last reward may be a view of it
        self.state[envs] = state

    def spread_clocks(self, warm_up: Rule | None) -> None:
        """Play each episode up to a clock of its own, free of charge."""
        self.clock = np.arange(self.size) // self.group * self.group * self.game.steps // self.size
        self.state = np.array(self.state, float, order="F")
        idle = np.zeros((self.size, len(self.game.actions)))
        envs = np.arange(self.size)
        for step, first in enumerate(self.clock.searchsorted(np.arange(self.clock[-1]), "right")):
            behind = self.state[first:]
            wanted = warm_up(step, behind.copy()) if warm_up else idle[first:]
            action = self.game.actions.executed(wanted, self._clipped[first:], step)
            behind[:] = self.game.step(step, behind, action, self.noise(envs[first:])).state

    def advance(self, chosen: object, envs: Array | None = None) -> Array:
        """Take a step, and return the rewards. They are 0 for the environments that don't step."""
        if self._ends is not None:
            chosen = self.game.actions.from_scaled(chosen, self._ends, self.size)
        action = self.game.actions.executed(chosen, self._clipped, self.clock)
        if envs is None:
            self.state, reward = self.transition(self.clock, self.state, action, None)
            self.clock = self.clock + 1
            return reward
        rewards = np.zeros(self.size)
        if len(envs):
            clock = np.broadcast_to(self.clock, self.size)[envs]
            state, rewards[envs] = self.transition(clock, self.state[envs], action[envs], envs)
            self._replace(envs, clock + 1, state)
        return rewards

    def transition(self, clock: Step, state: Array, action: Array, envs: Array | None) -> tuple[Array, Array]:
        """Pay for a step, and return the next state and the reward."""
        self.charge(len(state))
        outcome = self.game.step(clock, state, action, self.noise(envs))
        if self._other_reward:
            return outcome.state, self._other_reward(clock, state, action)
        if self.game.risk_aversion and not self._reward_name:
            return outcome.state, utility(outcome.reward, self.game.risk_aversion)
        return outcome.state, outcome.realised if self._reward_name else outcome.reward

    def charge(self, steps: int) -> None:
        if self.streams:
            self._follow_copy()
            self.streams.ledger.charge(steps)
            if self._unnoted_reach is not None:
                self.streams.ledger.note_reach(self._unnoted_reach.tolist())
                self._unnoted_reach = None

    def observe(self) -> Array:
        observations = self.game.observation(self.clock, self.state)
        return self.scaling.scaled(observations) if self.scaling else np.ascontiguousarray(observations)

    def hidden_state(self) -> Array:
        if self.streams and not allows(self.streams.ledger.terms.access, Grant.MODEL):
            raise needs(Grant.MODEL, "reading the hidden state while training")
        return self.state.copy(order="K")
