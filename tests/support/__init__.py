"""Helpers that drive optgap as a user does."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from functools import cache
from pathlib import Path

import psutil
import pytest

import optgap
from optgap.interfaces.in_process import new_task
from optgap.loading.registry import Registry
from optgap.loading.selection import Selector
from optgap.simulation.ledger import Terms
from optgap.simulation.offer import offer_of
from optgap.simulation.rollout import score
from optgap.simulation.sample import plain_sample

ROOT = Path(__file__).parents[2]
OPTGAP = [sys.executable, "-m", "optgap"]
PYTEST = [sys.executable, "-m", "pytest", "-q"]
SMALL = "broker-full-xi100:steps=50"
ON_SMALL = ["-s", SMALL, "--paths", "40"]
NASTY = [
    "</script><script>document.title='hacked'</script><img src=x><!--",
    "=1+1;@SUM(A1)",
    r"a|b_ *c* $\input{x}$ 50% é [l](u) α \ '\"",
    "Dąbrowski «v2»",
]


def program(name):
    """The path of a program that a test needs. CI installs them all, so there it may not be skipped."""
    found = shutil.which(name)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}")
    return found


def command(*arguments, status=0, **options):
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def cli(*arguments, status=0, **options):
    done = command(*OPTGAP, *arguments, status=status, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def refusal(*arguments, **options):
    """The one line that bad input gets."""
    (line,) = cli(*arguments, status=2, **options).stderr.splitlines()
    return line


def rows(folder="optgap-results", name="leaderboard.json"):
    """A board's rows without their times, by controller, or by scenario and controller if there are several."""
    found = json.loads((Path(folder) / name).read_text(), parse_constant=lambda word: 1 / 0)["rows"]
    several = len({row["scenario"] for row in found}) > 1
    return {(r["scenario"], r["controller"]) if several else r["controller"]: r | {"train_seconds": 0} for r in found}


def results(folder="optgap-results"):
    return sorted(Path(folder).glob("jobs/*.result"))


def plugin(source, path="mine.py"):
    """Write a plugin file that registers every named class in the source."""
    hooks = "".join(
        f"\n\n@optgap.hookimpl\ndef optgap_register_{kind.lower()}s():\n"
        f"    return [c for c in globals().values() if isinstance(c, type) and issubclass(c, optgap.{kind})"
        " and 'name' in vars(c) and c.__module__ == __name__]\n"
        for kind in ("Controller", "Scenario")
    )
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("import numpy as np\nimport optgap\n" + textwrap.dedent(source) + hooks)
    return ["--plugin", str(path)]


UNWIND = """
class Unwind(optgap.Controller):
    name = "unwind"
    seeded = False
    rate: float = 20.0

    def fit(self, task):
        return lambda obs: -self.rate * obs["inventory"]


class Jitter(Unwind):
    name = "jitter"
    seeded = True
    rate = 10.0
    pause: float = 0.0

    def fit(self, task):
        import time
        time.sleep(self.pause)
        (task.directory / "seed.txt").write_text(str(task.seed))
        rate = self.rate + np.random.rand()
        return lambda obs: -rate * obs["inventory"] + np.random.randn(len(obs))
"""


@cache
def scenario(spec):
    return Selector(Registry()).select_one("scenario", spec).instance()


def built_in(kind, package):
    return {
        name: entry.cls for name, entry in Registry().entries[kind].items() if entry.cls.__module__.startswith(package)
    }


PRESETS = list(built_in("scenario", "optgap_scenarios"))
CONTROLLERS = built_in("controller", "optgap_controllers")


def coarse(name):
    return f"{name}:steps={ {'market-making': 300, 'option-hedging': 5}.get(name, 50) }"


def plain_figures(game, policy, split, paths, oracle=False):
    return score(offer_of(game), policy, plain_sample(split, paths), oracle=oracle).per_path


def regret(game, policy, paths=300):
    return plain_figures(game, policy, "tune", paths)["loss"].mean()


def task_and_ledger(game, access="transitions", budget=10**6, seed=0):
    return new_task(game, Terms(access, seed, budget))


def as_scenario(game, name="own"):
    return type("Own", (optgap.Scenario,), {"name": name, "build": lambda self: game})


def run(scenarios, controllers, **options):
    """A quiet run on few paths, and its rows by controller."""
    found = optgap.run(
        scenarios=scenarios, controllers=controllers, **{"paths": 40, "jobs": 1, "quiet": True} | options
    )
    return found.rows.set_index("controller")


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return outcome


def processes_in(folder):
    """The live processes that were started in this folder, but for the test's own."""
    found = psutil.process_iter(["cwd", "status", "ppid", "cmdline"])
    own = psutil.Process().pid
    return [p for p in found if p.info["cwd"] == str(folder) and p.info["status"] != "zombie" and p.pid != own]
