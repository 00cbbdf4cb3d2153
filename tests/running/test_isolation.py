"""Nothing that a job does reaches its yardstick or another job, and every step of its is counted."""

import os
from pathlib import Path

import pytest

import optgap
from support import ON_SMALL, UNWIND, cli, plugin, processes_in, rows


def test_changing_the_model_in_place_changes_no_score():
    source = """
class Copies(optgap.Controller):
    name = "copies"
    access = "oracle"
    seeded = False

    def fit(self, task):
        gain = task.model.solution.gain * 0.5
        return lambda obs: np.asarray(obs)[:, 1:] @ gain[obs.step].T

class Overwrites(Copies):
    name = "a-overwrites"

    def fit(self, task):
        policy = super().fit(task)
        task.model.solution.gain[:] *= 0.5
        task.true_model.solution.root[:] = 0
        task.true_model.optimum = task.action_space.low[:] = task.action_scale[:] = 0
        return policy
"""
    cli(
        "run",
        "-s",
        "portfolio:steps=20",
        "-c",
        "a-overwrites",
        "-c",
        "copies",
        "-c",
        "frozen",
        *plugin(source),
        "-j",
        1,
    )
    board = rows()
    assert board["a-overwrites"]["regret"] == board["copies"]["regret"] > 3 * board["frozen"]["regret"] > 0


def test_where_there_is_no_fork_each_job_gets_a_new_worker_and_the_same_score():
    source = """
class Witness(Jitter):
    name = "witness"

    def fit(self, task):
        import os
        task.report(can_fork=hasattr(os, "fork"), jobs_before=int(os.environ.get("JOBS_BEFORE", 0)))
        os.environ["JOBS_BEFORE"] = "1"
        return super().fit(task)

class Dies(Unwind):
    name = "dies"

    def fit(self, task):
        import os
        os._exit(3)
"""
    Path("sitecustomize.py").write_text("import os, random, threading\ndel os.fork, os.register_at_fork, os.killpg\n")
    arguments = ["run", *ON_SMALL, "-c", "witness", "-c", "dies", "--seeds", 2, "-j", 1, *plugin(UNWIND + source)]
    cli(*arguments, "--out", "forked", status=1)
    cli(*arguments, "--out", "alone", status=1, env=os.environ | {"PYTHONPATH": str(Path.cwd())})
    forked, alone = rows("forked"), rows("alone")
    assert (forked["witness"]["can_fork"], alone["witness"]["can_fork"]) == (1, 0)
    assert alone["witness"]["jobs_before"] == 0
    assert alone["witness"]["regret"] == forked["witness"]["regret"] > 0
    assert alone["dies"]["reason"] == forked["dies"]["reason"]
    assert "exited with status 3" in alone["dies"]["reason"]
    assert not processes_in(Path.cwd())


STEPPERS = """
import concurrent.futures, multiprocessing, pickle
import gymnasium

def play(env):
    env.reset()
    return [env.step(np.zeros(1))[0][4] for _ in range(10)][-1]

def play_vector(envs):
    envs.reset()
    return [envs.step(np.zeros((2, 1)))[0][:, 4] for _ in range(10)][-1]

class Episodes:
    def __init__(self, task): self.task = task
    def __len__(self): return 2
    def __getitem__(self, index): return play(self.task.env())

def loader(task):
    import torch
    return [batch.item() for batch in torch.utils.data.DataLoader(Episodes(task), num_workers=2)]

def play_made(_):
    import optgap.gym
    return play(gymnasium.make("optgap/broker-full-xi100-v0", steps=50))

def in_pool(method):
    def way(task):
        with multiprocessing.get_context(method).Pool(2) as pool:
            return [pool.apply(play, [task.env()]), pool.apply(play_made, [0])]
    return way

def subproc(task):
    from stable_baselines3.common.vec_env import SubprocVecEnv
    return play_vector(SubprocVecEnv([task.env] * 2))

WAYS = {
    "forked": in_pool("fork"),
    "spawned": in_pool("spawn"),
    "served": in_pool("forkserver"),
    "executor": lambda task: list(concurrent.futures.ProcessPoolExecutor(2).map(play, [task.env()] * 2)),
    "pickled": lambda task: [play(pickle.loads(kept)) for kept in [pickle.dumps(task.env())] * 2],
    "asynchronous": lambda task: play_vector(gymnasium.vector.AsyncVectorEnv([task.env] * 2)),
    "loader": loader,
    "made": lambda task: [play_made(n) for n in range(2)],
    "subproc": subproc,
}

class Steps(optgap.Controller):
    name = "steps"
    way: str

    def fit(self, task):
        task.report(distinct=len(set(WAYS[self.way](task))))
        return task.idle

def overrun(task):
    envs = task.vector_env(20_000)
    envs.reset()
    envs.step(np.zeros(20_000))

class Overruns(optgap.Controller):
    name = "overruns"
    method: str

    def fit(self, task):
        child = multiprocessing.get_context(self.method).Process(target=overrun, args=[task])
        child.start()
        child.join()
        return task.idle
"""


def test_ordinary_parallel_code_works_and_all_its_steps_count(tmp_path):
    ways = ["forked", "spawned", "served", "executor", "pickled", "asynchronous", "loader", "made", "subproc"]
    flags = [word for way in ways for word in ("-c", f"steps:way={way}")]
    overruns = [f"overruns:method={method}" for method in ("fork", "spawn", "forkserver")]
    flags += [f"--controller={spec}" for spec in overruns]
    cli(
        "run",
        *ON_SMALL,
        *flags,
        *plugin(STEPPERS),
        "--seeds",
        1,
        "--budget",
        1000,
        "--timeout",
        120,
        status=1,
    )
    board = rows()
    for spec in overruns:
        assert "budget of 1,000" in board.pop(spec)["reason"]
    found = {name: (row["reason"], row["transitions"], row["distinct"]) for name, row in board.items()}
    assert found == dict.fromkeys(board, (None, 20, 2))
    assert not processes_in(tmp_path)


def test_a_run_catches_a_policy_that_carries_state_between_batches():
    source = """
class Carries(optgap.Controller):
    name = "carries"
    seeded = False
    calls = 0

    def fit(self, task):
        return self.act

    def act(self, obs):
        self.calls += 1
        return obs["time"] + self.calls / 100
"""
    cli("run", *ON_SMALL, "-c", "carries", *plugin(source), status=1)
    assert "reset" in rows()["carries"]["reason"]


def test_validation_is_counted_and_gives_an_exact_curve():
    class Validates(optgap.Controller):
        name = "validates"

        def fit(self, task):
            task.validate(task.idle)
            env = task.validation_env()
            env.reset()
            env.step([0.0])
            return task.idle

    found = optgap.run(scenarios="execution-almgren-chriss", controllers=Validates, seeds=1, paths=9)
    assert found.rows.validation_transitions[0] == 250_001
    assert found.curves.query("curve == 'regret'").value.item() == pytest.approx(found.rows.regret[0])
