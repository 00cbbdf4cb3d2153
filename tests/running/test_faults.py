"""Bad plugins, interruptions and storage faults, with real processes."""

import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import optgap
from support import (
    ON_SMALL,
    OPTGAP,
    PYTEST,
    ROOT,
    SMALL,
    UNWIND,
    cli,
    command,
    plugin,
    processes_in,
    results,
    rows,
    wait_for,
)

BAD = {
    "raises": ("raise KeyError('oops')", "KeyError: 'oops'"),
    "exits": ("sys.exit(0)", "exit(0)"),
    "vanishes": ("os._exit(7)", "status 7"),
    "segfaults": ("ctypes.string_at(0)", "SIGSEGV"),
    "is-killed": ("os.kill(os.getpid(), 9)", "memory"),
    "hangs": ("re.match('(a*)*b', 'a' * 99)", "timed out"),  # and holds the interpreter's lock
    "floods": ("while True: print('x' * 9999)", "flooded"),
    "nan": ("return lambda obs: obs['time'] * np.nan", "not finite"),
    "overflows": ("return lambda obs: obs['time'] + 1e200", "overflowed"),
    "misshapen": ("return lambda obs: np.zeros((1, len(obs)))", "shape (1, 40)"),
    "forgets": ("pass", "fit must return a policy"),
    "trespasses": ("task.model", 'access = "nominal"'),
    "overruns": (
        "env = task.vector_env(20_000); env.reset()\n        with contextlib.suppress(Exception): env.step(np.zeros(20_000))"
        "\n        return lambda obs: obs['time']",
        "budget of 10",
    ),
}
WAYS = {
    "command line": lambda *flags: [*OPTGAP, "run", "suite.toml", "-j", "2", *(f"--{flag}" for flag in flags)],
    "xdist": lambda *flags: [*PYTEST, "--optgap", "suite.toml", "-n", "2", *(f"--optgap-{flag}" for flag in flags)],
}
each_way = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)


def write_suite(controllers, source=UNWIND, seeds=6, budget=10):
    plugin(source)
    Path("suite.toml").write_text(
        f'plugins = ["mine.py"]\nscenarios = ["{SMALL},max_speed=inf"]\ncontrollers = {controllers}\n'
        f"seeds = {seeds}\npaths = 40\nbudget = {budget}"
    )


def heed_ctrl_c():
    """A suite that was started in the background ignores it, and so would its children."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def start(arguments):
    return subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True, preexec_fn=heed_ctrl_c
    )


@each_way
def test_a_bad_plugin_fails_only_its_own_job(way, tmp_path):
    classes = "".join(
        f"\nclass Bad{n}(Unwind):\n    name = {name!r}\n    def fit(self, task):\n        print('last words')\n        {body}\n"
        for n, (name, (body, _)) in enumerate(BAD.items())
    )
    write_suite([*BAD, "jitter", "unwind"], "import contextlib, ctypes, os, re, sys\n" + UNWIND + classes)
    command(*way("timeout=8"), status=1)
    board = rows()
    assert board["jitter"]["status"] == board["unwind"]["status"] == "ok"
    for name, (_, reason) in BAD.items():
        assert board[name]["status"] == "failed"
        assert reason in board[name]["reason"]
    logs = [path.read_bytes() for path in Path("optgap-results").glob("jobs/*.log")]
    assert sum(b"last words" in log and len(log) < 300_000 for log in logs) == len(BAD)
    wait_for(lambda: not processes_in(tmp_path))
    assert "1 of 1 jobs" in cli("run", "suite.toml", "-c", "raises", status=1).stderr


def test_a_scenario_that_crashes_fails_only_its_own_rows():
    flags = plugin("import os\nclass Crash(optgap.Scenario):\n    name = 'crash'\n    def build(self): os.abort()")
    cli("run", *ON_SMALL, "-s", "crash", "-c", "idle", *flags, status=1)
    assert rows()[SMALL, "idle"]["status"] == "ok"
    assert "the scenario failed: its process was killed by SIGABRT" in rows()["crash", "idle"]["reason"]


def test_a_broken_installed_plugin_is_left_out(tmp_path):
    Path("site/broken-1.dist-info").mkdir(parents=True)
    Path("site/broken-1.dist-info/METADATA").write_text("Name: broken\nVersion: 1")
    Path("site/broken-1.dist-info/entry_points.txt").write_text("[optgap]\nbroken = a_broken_plugin")
    Path("site/a_broken_plugin.py").write_text("import a_library_that_is_gone")
    done = cli("run", *ON_SMALL, "-c", "idle", env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})
    assert "a_broken_plugin is left out: ModuleNotFoundError" in done.stderr


@each_way
@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL], ids=lambda blow: blow.name)
def test_an_interrupted_run_leaves_nothing_behind_and_resumes(way, blow, tmp_path, monkeypatch):
    Path("temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    write_suite(["jitter:pause=0.4"])
    process = start(way())
    finished = wait_for(results)
    (os.killpg if blow != signal.SIGKILL else os.kill)(process.pid, blow)  # a terminal's signal hits the group
    printed = process.communicate(timeout=30)[0]
    assert process.returncode != 0
    assert b"Traceback" not in printed or blow == signal.SIGKILL
    wait_for(lambda: not processes_in(tmp_path), 20)
    wait_for(lambda: not list(Path("temporary").glob("optgap*")), 20)
    assert blow != signal.SIGINT or way("resume")[-1].encode() in printed
    command(*way("resume"))
    assert set(finished) < set(results())
    assert len(results()) == 6
    cli("run", "suite.toml", "--out", "undisturbed")
    assert rows() == rows("undisturbed")


def kill_at_random(times, folder):
    """How many of these runs, each killed at a random moment and then resumed, ended as an undisturbed one."""
    write_suite(["jitter:pause=0.05", "unwind", "idle"])
    started = time.monotonic()
    cli("run", "suite.toml", "--out", "undisturbed")
    seconds, chance, sound = time.monotonic() - started, random.Random(0), 0
    for _ in range(times):
        shutil.rmtree("optgap-results", ignore_errors=True)
        process = start(WAYS["command line"]())
        time.sleep(chance.uniform(0, seconds))
        process.kill()
        process.communicate(timeout=30)
        wait_for(lambda: not processes_in(folder), 20)
        cli("run", "suite.toml", "--resume")
        sound += rows() == rows("undisturbed")
    return sound


def test_kills_at_random_moments(tmp_path):
    times = int(os.environ.get("OPTGAP_KILLS", 2))
    assert kill_at_random(times, tmp_path) == times


def test_two_runs_share_a_folder():
    write_suite(["jitter:pause=0.1", "unwind"])
    processes = [start(way()) for way in WAYS.values()]
    assert [(process.communicate(), process.returncode)[1] for process in processes] == [0, 0]
    cli("run", "suite.toml", "--out", "alone")
    assert rows() == rows("alone")


@each_way
def test_a_damaged_result_is_never_used_and_is_made_again(way):
    write_suite(["sysid-lqr"], seeds=3, budget=5000)
    command(*way())
    board, (truncated, flipped, _) = rows(), results()
    truncated.write_bytes(truncated.read_bytes()[:-9])
    flipped.write_bytes(flipped.read_bytes()[:-2000] + b"?" + flipped.read_bytes()[-1999:])
    assert optgap.load().rows[["status", "reason"]].values.tolist() == [["missing", "no result for seed 0, 1"]]
    command(*way())
    assert rows() == board
    assert len(results()) == 5


@each_way
def test_a_full_disk_loses_no_finished_job(way):
    """A limit on the size of files makes writes fail part-way, as a full disk does."""
    write_suite(["jitter"], seeds=2)
    cli("run", "suite.toml", "--paths", 5000, "--seeds", 1)
    (finished,) = results()
    done = command("sh", "-c", 'ulimit -f 200; exec "$@"', "-", *way("paths=5000"), status=1)
    assert "File too large" in done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr
    assert list(Path("optgap-results/jobs").glob("*.[rp]*")) == [finished]
    command(*way("paths=5000", "resume"))
    assert rows()["jitter"]["status"] == "ok"


@each_way
def test_a_read_only_folder_is_refused_before_any_job(way):
    write_suite(["unwind"])
    Path("optgap-results").mkdir(0o555)
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    assert "Permission denied" in command(*unprivileged, *way(), status=2).stderr


@pytest.mark.parametrize("ending", ["SIGKILL", "timeout", "return"])
def test_no_child_outlives_its_job(ending, tmp_path):
    source = f"""
import subprocess, time

class Starts(optgap.Controller):
    name = "starts"
    seeded = False

    def fit(self, task):
        subprocess.Popen("sleep 100 & sleep 100", shell=True, start_new_session=True)
        open("started", "w").close()
        time.sleep({0 if ending == "return" else 100})
        return task.idle
"""
    process = start(
        [*OPTGAP, "run", *ON_SMALL, "-c", "starts", *plugin(source), "--timeout", "3" if ending == "timeout" else "99"]
    )
    wait_for(Path("started").exists)
    if ending == "SIGKILL":
        process.kill()
    process.communicate(timeout=30)
    wait_for(lambda: not processes_in(tmp_path), 5)


def test_it_runs_where_numba_can_write_nowhere(tmp_path):
    for package in ("benchmark/optgap", "scenarios/optgap_scenarios", "controllers/optgap_controllers"):
        shutil.copytree(ROOT / package, Path("site", Path(package).name), ignore=shutil.ignore_patterns("__pycache__"))
    Path("home").mkdir()
    command("chmod", "-R", "a-w", "site", "home")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "XDG"))}
    environment |= {"PYTHONPATH": str(tmp_path / "site"), "HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    command(*unprivileged, *OPTGAP, "run", "-s", "regulator", "-c", "idle", "--paths", 9, "-j", 1, env=environment)
    command("chmod", "-R", "u+w", "site", "home")
    assert rows()["idle"]["status"] == "ok"
    assert not list(Path("site").rglob("*.nbi"))


def test_files_that_a_fit_leaves_open_hold_all_that_it_wrote():
    source = """
import atexit, multiprocessing, time
LOGS = []

class Logs(optgap.Controller):
    name = "logs"
    seeded = False

    def fit(self, task):
        LOGS.extend([open("beside.csv", "w"), open(task.directory / "kept.csv", "w")])
        for log in LOGS:
            log.write("0.5")
        return task.idle

class Later(Logs):
    name = "later"

    def fit(self, task):
        atexit.register((task.directory / "last.txt").write_text, "done")
        multiprocessing.get_context("fork").Process(target=time.sleep, args=[100]).start()
        return task.idle
"""
    cli("run", *ON_SMALL, "-c", "logs", "-c", "later", *plugin(source), "--timeout", 25)
    kept = optgap.load().files(SMALL, "logs")
    assert Path("beside.csv").read_bytes() == (kept / "kept.csv").read_bytes() == b"0.5"
    assert (optgap.load().files(SMALL, "later") / "last.txt").read_text() == "done"
