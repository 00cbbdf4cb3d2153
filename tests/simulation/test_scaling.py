"""Scaled actions reach all that the best policy does, and no policy is silently given another reach."""

import warnings

import gymnasium
import numpy as np
import pytest

import optgap
import optgap.gym
from support import ROOT, SMALL, coarse, scenario


def ends(task, **reach):
    dial = np.outer([-1.0, 1.0], np.ones_like(task.action_scale))
    return task.from_scaled(lambda _: dial, **reach)(task.observation([task.observation_centre] * 2))


@pytest.mark.parametrize(
    "spec",
    [
        *("broker-full-xi100:steps=250", "broker-full-xi0:steps=250", "broker-cost-half:steps=250", "portfolio"),
        *("regulator", "execution-signal:steps=100,cost_shift=0.2", "execution-transient", coarse("market-making")),
    ],
)
def test_the_ends_hold_every_action_of_the_optimal_policy(spec):
    task = optgap.make_task(spec)
    low, high = ends(task, reach=task.reach)
    actions = optgap.trajectories("optimal", spec, paths=1000).filter(regex="^action").to_numpy()
    assert ((low <= actions) & (actions <= high)).all()


def test_steps_stay_fine_where_the_bounds_are_far():
    for spec in ("portfolio", "regulator"):
        assert optgap.make_task(spec).reach.max() <= 10


def test_a_policy_of_unknown_training_gets_a_warning_and_can_have_the_old_reach():
    task = optgap.make_task(SMALL)
    assert ends(task, reach=4) == pytest.approx(np.outer([-4, 4], task.action_scale))
    with pytest.warns(UserWarning, match="reach=4"):
        today = ends(task)
    assert today.ravel().tolist() == [-100, 100]
    env = task.env(scaled=True)
    env.reset()
    env.step([0.0])
    with warnings.catch_warnings(action="error"):
        assert np.array_equal(ends(task), today)


def test_a_gymnasium_id_keeps_its_reach_and_from_scaled_follows_it_in_a_job():
    class Trains(optgap.Controller):
        name = "trains"
        version: int | None

        def fit(self, task):
            import optgap.gym  # noqa: F401

            if self.version is not None:
                env = gymnasium.make(f"optgap/broker-full-xi100-v{self.version}", steps=50, scaled=True)
                env.reset()
                env.step(np.ones(1))
            return self.load(task)

        def load(self, task):
            return task.from_scaled(lambda obs: np.ones(len(obs)))

    found = optgap.run(scenarios=SMALL, controllers=[Trains(version=v) for v in (0, 1, None)], seeds=1, paths=2, jobs=1)
    speeds = [found.policy(SMALL, f"trains:version={version}")(np.zeros((1, 7))).item() for version in (0, 1)]
    assert speeds == pytest.approx([4 * scenario(SMALL).game.action_scale.item(), 100])
    assert " ".join(str(found).split()).count("trains:version=none: from_scaled can't tell") == 1


def test_a_result_of_an_earlier_format_has_the_reach_of_its_time():
    assert {
        tuple(result.reach)
        for row in optgap.load(ROOT / "tests/fixtures/format-2").board.rows
        for result in row.results
    } == {(4,)}


def test_after_training_with_two_reaches_the_policys_must_be_named():
    task = optgap.make_task(SMALL)
    for reach in (2, None):
        env = task.env(scaled=True, reach=reach)
        env.reset()
        env.step([0.0])
    with pytest.raises(optgap.InputError, match="different reaches"):
        ends(task)
