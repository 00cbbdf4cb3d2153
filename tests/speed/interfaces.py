"""Wall time and memory through each way in, on small and large inputs. Give it both cores."""

import measure  # isort: skip
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import optgap
from support import ROOT

OPTGAP = [sys.executable, "-m", "optgap"]
GAME = "broker-full-xi100"


def timed(*arguments, weighs=True):
    """Seconds, and the peak of the proportional resident memory of the whole process tree."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, arguments)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while True:
        try:
            assert process.wait(0.25 if weighs else None) == 0, arguments
            return time.perf_counter() - started, peak
        except psutil.TimeoutExpired:
            try:
                peak = max(peak, sum(p.memory_full_info().pss for p in (process, *process.children(recursive=True))))
            except psutil.NoSuchProcess:
                continue


def show(label, *arguments):
    seconds, peak = timed(*arguments)
    measure.show(label, f"{seconds:.2f}", f"{peak / 1e6:,.0f}")
    return seconds


def commands():
    show("`optgap --help`", *OPTGAP, "--help")
    show("`optgap list`", *OPTGAP, "list")
    show("`optgap run quick`", *OPTGAP, "run", "quick")
    show("the same, cached", *OPTGAP, "run", "quick")
    show("`optgap report` of it", *OPTGAP, "report", "optgap-results")
    show("`pytest --optgap quick -n 2`", sys.executable, "-m", "pytest", "--optgap", "quick", "--optgap-force", "-n", 2)
    show("`optgap.run`, cached", sys.executable, "-c", "import optgap; optgap.run('quick').rows")
    show("`optgap check ppo-ffnn`", *OPTGAP, "check", "ppo-ffnn")
    show("`optgap compare` of `full`", *OPTGAP, "compare", ROOT / "leaderboards/full")
    show(
        "`--against full`, one rule on every game",
        *OPTGAP,
        "run",
        "--against",
        "full",
        "-c",
        "frozen",
        "--force",
        "--out",
        "against",
    )
    for call in ("evaluate", "explain", "trajectories"):
        show(
            f"`optgap.{call}` on `execution-signal`",
            sys.executable,
            "-c",
            f"import optgap; optgap.{call}('heuristic', 'execution-signal')",
        )


def starting():
    tiny = [
        *OPTGAP,
        "run",
        "-s",
        f"{GAME}:steps=50",
        "-c",
        "ppo-ffnn",
        "--seeds",
        1,
        "--budget",
        2000,
        "--paths",
        50,
        "--force",
    ]
    imports = [sys.executable, "-c", "import torch, tianshou, numba"]
    ours, theirs = np.min([[timed(*each, weighs=False)[0] for each in (tiny, imports)] for _ in range(6)], axis=0)
    measure.show(
        "a tiny `ppo-ffnn` run, and importing torch, Tianshou and numba",
        f"{ours:.2f} / {theirs:.2f} = {ours / theirs:.2f}",
        "",
    )


def page():
    started = time.perf_counter()
    process = subprocess.Popen([*OPTGAP, "report", ROOT / "leaderboards/full", "--out", "page"], stdout=subprocess.PIPE)
    for line in process.stdout:
        measure.show(
            f"`optgap report` of `full`, up to {Path(line.decode().split()[-1]).name}",
            f"{time.perf_counter() - started:.2f}",
            "",
        )


def sizes():
    for steps, paths in [(50, 1), (50, 100_000), (5000, 10_000), (5000, 100_000), (50_000, 100)]:
        run = [*OPTGAP, "run", "-s", f"{GAME}:steps={steps}", "-c", "analytic", "--paths", paths]
        show(f"`analytic`: {steps:,} steps, {paths:,} paths", *run)
    grid = f"scenarios = {{ name = '{GAME}:steps=50', grid = {{ flow_vol = {list(range(1, 201))} }} }}\npaths = 250"
    Path("grid.toml").write_text(
        grid + "\ncontrollers = ['idle', 'analytic', 'optimal', 'frozen', 'certainty-equivalent']"
    )
    show("a board of 1,000 rows", *OPTGAP, "run", "grid.toml", "--out", "wide")
    show("the same, cached", *OPTGAP, "run", "grid.toml", "--out", "wide")
    show("`optgap report` of it", *OPTGAP, "report", "wide")
    show("`analytic` on 50 assets", *OPTGAP, "run", "-s", "portfolio:assets=50", "-c", "analytic")
    for learner in ("ppo-residual-guided", "sysid-lqr", "pathwise"):
        run = [*OPTGAP, "run", "-s", "portfolio:assets=20", "-c", learner, "--seeds", 1, "--paths", 250]
        show(f"`{learner}` on 20 assets, 100,000 transitions", *run, "--budget", 100_000)
    Path("many.toml").write_text(grid + "\ncontrollers = 'ppo-ffnn'\nseeds = 1000")
    show("refusing 200,000 jobs", "sh", "-c", '"$@"; test $? = 2', "-", *OPTGAP, "run", "many.toml")
    for budget in (400_000, 4_000_000):
        run = [*OPTGAP, "run", "-s", GAME, "-c", "ppo-ffnn", "--seeds", 1, "--paths", 250]
        show(f"`ppo-ffnn`: {budget:,} transitions", *run, "--budget", budget)


def solved_games():
    """After a first run, which solves each game and keeps its solution."""
    measure.show("game", "`run`", "`evaluate`", "`explain`", "`check`", "`validate`", "`vector_env(64)`")
    for game in ("signal-band", "signal-limit", "option-hedging", "merton", "avellaneda-stoikov", "american-put"):
        run = [*OPTGAP, "run", "-s", game, "-c", "analytic", "--paths", 2000, "--force"]
        calls = [
            [sys.executable, "-c", f"import optgap; optgap.{call}('analytic', '{game}')"]
            for call in ("evaluate", "explain")
        ]
        _, *seconds = (timed(*each, weighs=False)[0] for each in (run, run, *calls, [*OPTGAP, "check", game]))
        task = optgap.make_task(game, budget=10**9)
        env = task.vector_env(64, stagger=True)
        action = task.idle(task.observation(env.reset()[0]))
        works = (
            lambda task=task: task.validate(task.idle),
            lambda env=env, action=action: [env.step(action) for _ in range(15_625)],
        )
        measure.show(f"`{game}`", *(f"{each:.2g}" for each in (*seconds, *measure.fastest(*works, repeats=2))))


def workers():
    """Weighing memory would take a fifth of a core, which only the run with one worker can spare."""
    for suite in ("quick", f"-s {GAME} -c ppo-ffnn --seeds 8 --paths 250"):
        run = [*OPTGAP, "run", *suite.split(), "--force"]
        one, two = (timed(*run, "-j", jobs, weighs=False)[0] for jobs in (1, 2))
        measure.show(f"`{suite}` at `-j 1` and `-j 2`", f"{one:.1f} / {two:.1f} = {one / two:.2f}", "")


def environments():
    task = optgap.make_task(GAME, budget=10**9)
    for size in (None, 64, 4096):
        env = task.vector_env(size, stagger=True) if size else task.env()
        action = np.zeros((size, 1) if size else 1)
        env.reset()
        (seconds,) = measure.fastest(lambda env=env, action=action: [env.step(action) for _ in range(1500)])
        label = f"`vector_env({size})`" if size else "`env()`"
        measure.show(f"{label}: a million transitions", f"{1e6 * seconds / 1500 / (size or 1):.2f}", "")
    (seconds,) = measure.fastest(lambda: task.validate(lambda obs: -20 * obs["inventory"]))
    measure.show("`task.validate` of a linear policy", f"{seconds:.2f}", "")


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    measure.show("work", "seconds", "peak MB, all processes")
    for part in sys.argv[1:] or ["commands", "starting", "page", "sizes", "workers", "environments", "solved_games"]:
        globals()[part]()
