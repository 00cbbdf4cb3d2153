"""Telling a policy's memory from its randomness."""

import itertools

import numpy as np
import pytest

import optgap
from optgap.simulation.openings import carries_over

SELLING = "execution-signal:steps=100"


def test_a_policy_that_splits_a_key_is_scored():
    key = np.array([0, 1], np.uint32)

    def policy(obs):
        nonlocal key
        key, used = np.random.SeedSequence(key).generate_state(4).reshape(2, 2)
        return -3.5 * obs["inventory"] + np.random.default_rng(used).normal(size=len(obs))

    assert optgap.evaluate(policy, SELLING, paths=50).rows.status.item() == "ok"


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.normal(size=(8, 40, 1)),
        lambda random: np.full((8, 40, 1), random.normal()),
        lambda random: 1.0 * (random.random((8, 1, 1)) < 0.05),
    ],
    ids=["each path", "each episode", "a rare coin"],
)
def test_randomness_is_not_taken_for_memory(draw):
    random = np.random.default_rng(0)
    assert not any(carries_over(draw(random), lambda: draw(random)) for _ in range(500))


@pytest.mark.parametrize("memory", [lambda n: n, lambda n: 1 - 0.5**n, lambda n: 1], ids=["drifts", "fades", "stays"])
@pytest.mark.parametrize("noise", [0, 0.01])
def test_memory_is_found_beside_randomness(memory, noise):
    random = np.random.default_rng(0)
    plays = (memory(n) + noise * random.normal(size=(8, 40, 1)) for n in itertools.count(1))
    assert carries_over(noise * random.normal(size=(8, 40, 1)), lambda: next(plays))


def test_a_memory_that_clears_itself_keeps_its_pace_on_another_grid():
    class Reckons:
        def __call__(self, obs):
            self.left = 10.0 if obs["time"][0] == 0 else 0.85 * self.left
            return np.full(len(obs), -3 * self.left)

    class Seller(optgap.Controller):
        name = "seller"
        seeded = False
        remembers: bool

        def fit(self, task):
            return Reckons() if self.remembers else lambda obs: np.full(len(obs), -30 * 0.85**obs.step)

    controllers = [Seller(remembers=True), Seller(remembers=False)]
    found = optgap.run(
        scenarios=SELLING, train_on="execution-signal:steps=20", controllers=controllers, paths=9, jobs=1
    )
    assert found.rows.regret[0] == pytest.approx(found.rows.regret[1])
    assert "seller:remembers=true: it has memory" in str(found)
    assert "seller:remembers=false: it" not in str(found)
