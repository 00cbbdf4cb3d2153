"""Backward induction, and the policy that is greedy on its tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from optgap.contracts.game import Array
from optgap.contracts.utility import certainty_equivalent
from optgap.errors import InputError
from optgap.grid.method import Method
from optgap.grid.quadrature import Lattice
from optgap.simulation.offer import Offer

_MOST_SCORING_NODES = 32
_ROWS_A_CALL = 2**15  # so that the step's arrays stay in the processor's cache
_PAIRS_A_SEARCH = 2**14
_MOST_PAIRS = 2**22  # of a state and an action, at a time
_STARTS = 2**18
_START_PROBES = 2 * np.random.default_rng(0).standard_normal((1024, 3))


@dataclass(frozen=True)
class Tables:
    """`values` has a table for each step, and one of zeros after the last. Its methods take one step for all paths."""

    game: Offer
    method: Method
    values: Array

    def value(self, step: int, state: Array) -> Array:
        return self.method.grid.add_values(self.values[step], state, np.zeros(len(state)))

    def start_value(self) -> float:
        """The mean value of the first state."""
        middle = self.game.source.start(np.zeros((1, self.game.noises)))
        if (self.game.source.start(_START_PROBES[:, : self.game.noises].copy()) == middle).all():
            return float(self.value(0, middle)[0])
        from scipy.stats.qmc import MultivariateNormalQMC  # not at the top: most games have one start

        noise = MultivariateNormalQMC(np.zeros(self.game.noises), rng=0).random(_STARTS)
        return float(self.value(0, self.game.source.start(noise)).mean())

    def action_value(self, step: int, state: Array, action: Array, noise: Array | None = None) -> Array:
        """The certainty equivalent of reward + next value. Each path's own `noise` takes the lattice's bias away."""
        if noise is None:
            return self._backed_up(step, state.T, action.T, *self._lattice(step).at_step(step))
        return self._through(step, state, action, noise, self._scoring_lattice(step))

    def beyond_lattice(self, step: int, state: Array, action: Array, noise: Array) -> Array:
        """What the noise's far tails add to `action_value`. A large risk aversion gives them weight."""
        lattice = self._scoring_lattice(step)
        return np.subtract(*(self._through(step, state, action, noise, each) for each in (lattice.wider(), lattice)))

    def _through(self, step: int, state: Array, action: Array, noise: Array, lattice: Lattice) -> Array:
        parts = _slices(len(state), _ROWS_A_CALL // lattice.size)
        return np.concatenate(
            [self._backed_up(step, state[p].T, action[p].T, *lattice.through(noise[p])) for p in parts]
        )

    def expected_reward(self, step: int, state: Array, action: Array) -> Array:
        nodes, weights = self._lattice(step).at_step(step)
        parts = self._sums(step, state.T, action.T, nodes, self.values[-1])
        return np.concatenate([weights[:, 0] @ rewards for rewards in parts])

    def tilt(self, step: int, state: Array, action: Array) -> Array:
        """The noise's mean under the weights exp(−γ(reward + next value))."""
        nodes, weights = self._scoring_lattice(step).at_step(step)
        means = []
        for sums in self._sums(step, state.T, action.T, nodes, self.values[step + 1]):
            tilted = weights * np.exp(self.game.risk_aversion * (sums.min(axis=0) - sums))
            means.append((nodes[:, :, 0] @ (tilted / tilted.sum(axis=0) - weights)).T)
        return np.concatenate(means)

    def greedy(self, step: int, state: Array) -> tuple[Array, Array]:
        """The best actions on the next step's table, and their values."""
        nodes, weights = self._lattice(step).at_step(step)

        def best(part: Array) -> tuple[Array, Array]:
            def value_of(candidates: Array) -> Array:
                actions, count, paths = candidates.shape
                pairs = (np.tile(part.T, count), candidates.reshape(actions, -1))
                return self._backed_up(step, *pairs, nodes, weights).reshape(count, paths)

            return self.method.search.best(value_of, part)

        parts = _slices(len(state), min(_PAIRS_A_SEARCH, _MOST_PAIRS // self.method.search.size(state.shape[1])))
        actions, values = zip(*(best(state[part]) for part in parts), strict=True)
        return np.concatenate(actions), np.concatenate(values)

    def _lattice(self, step: int) -> Lattice:
        return self.method.last_lattice if step == self.game.steps - 1 else self.method.lattice

    def _scoring_lattice(self, step: int) -> Lattice:
        """Choices cost the solver little, so it gave them far more nodes than an unbiased estimate needs."""
        lattice = self._lattice(step)
        if self.game.actions.choices:
            lattice = Lattice.of(min(count, _MOST_SCORING_NODES) for count in lattice.counts)
        return lattice.for_scoring

    def _backed_up(self, step: int, states: Array, actions: Array, nodes: Array, weights: Array) -> Array:
        """For each column of `states` and `actions`. Nodes and weights have a last axis for those, or one of 1."""
        parts = self._sums(step, states, actions, nodes, self.values[step + 1])
        return np.concatenate([certainty_equivalent(sums, weights, self.game.risk_aversion) for sums in parts])

    def _sums(self, step: int, states: Array, actions: Array, nodes: Array, table: Array) -> Iterator[Array]:
        """The reward plus the `table`'s value of the next state, as (nodes, some columns) arrays."""
        count = nodes.shape[1]
        for part in _slices(states.shape[1], _ROWS_A_CALL // count):
            shape = (count, states[:, part].shape[1])
            inputs = (_rows(each, shape) for each in (states[:, None, part], actions[:, None, part], nodes))
            outcome = self.game.step(step, *inputs)
            yield self.method.grid.add_values(table, outcome.state, outcome.reward).reshape(shape)


def induct(game: Offer, method: Method, advance: Callable[[int], None]) -> Tables:
    """`advance` is told of the states that are done, at each step."""
    grid = method.grid
    points = grid.points()
    # Once glibc has freed an array this large, it keeps the step's arrays, and spares their page faults.
    np.empty(2**21)
    tables = Tables(game, method, np.zeros((game.steps + 1, *grid.table_shape)))
    for step in reversed(range(game.steps)):
        values = tables.greedy(step, points)[1]
        if not np.isfinite(values).all():
            state = points[np.isfinite(values).argmin()].round(6).tolist()
            raise InputError(f"solve found no finite value at step {step} in the state {state}; mend step, or the box")
        tables.values[step] = grid.table(values)
        advance(len(points))
    return tables


def _rows(columns: Array, shape: tuple[int, int]) -> Array:
    """(rows, columns), with each column contiguous."""
    rows = np.empty((len(columns), *shape), columns.dtype)
    rows[:] = columns
    return rows.reshape(len(columns), -1).T


def _slices(count: int, most: int) -> list[slice]:
    """Parts of equal size, of at most this many."""
    size = -(-count // -(-count // max(1, most)))
    return [slice(first, first + size) for first in range(0, count, size)]
