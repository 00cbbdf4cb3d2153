"""Bad plugins, interruptions and storage faults, with real processes."""

import json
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
    refusal,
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


def write_suite(controllers, source=UNWIND, seeds=6):
    plugin(source)
    Path("suite.toml").write_text(
        f'plugins = ["mine.py"]\nscenarios = ["{SMALL},max_speed=inf"]\ncontrollers = {controllers}\n'
        f"seeds = {seeds}\npaths = 40\nbudget = 10"
    )


def start(arguments):
    return subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True)


@each_way
def test_a_bad_plugin_fails_only_its_own_job(way, tmp_path):
    classes = "".join(
        f"\nclass Bad{n}(Unwind):\n    name = {name!r}\n    def fit(self, task):\n        print('last words')\n        {body}\n"
        for n, (name, (body, _)) in enumerate(BAD.items())
    )
    write_suite([*BAD, "jitter", "unwind"], "import contextlib, ctypes, os, re, sys\n" + UNWIND + classes)
    command(*way("timeout=20"), status=1)
    board = rows()
    assert board["jitter"]["status"] == board["unwind"]["status"] == "ok"
    for name, (_, reason) in BAD.items():
        assert board[name]["status"] == "failed"
        assert reason in board[name]["reason"]
    logs = [path.read_bytes() for path in Path("optgap-results").glob("jobs/*.log")]
    assert sum(b"last words" in log and len(log) < 300_000 for log in logs) == len(BAD)
    wait_for(lambda: not processes_in(tmp_path))
    assert "1 of 2 jobs" in cli("run", "suite.toml", "-c", "raises", "-c", "unwind", status=1).stderr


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
@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL], ids=lambda blow: blow.name)
def test_an_interrupted_run_leaves_no_worker_and_resumes(way, blow, tmp_path):
    write_suite(["jitter:pause=0.4"])
    process = start(way())
    finished = wait_for(results)
    (os.killpg if blow == signal.SIGINT else os.kill)(process.pid, blow)  # a terminal's Ctrl-C hits the group
    printed = process.communicate(timeout=30)[0]
    assert process.returncode != 0
    assert b"Traceback" not in printed or blow == signal.SIGKILL
    wait_for(lambda: not processes_in(tmp_path), 20)
    command(*way())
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
        cli("run", "suite.toml")
        sound += rows() == rows("undisturbed") and len(results()) == 8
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
    write_suite(["jitter"], seeds=3)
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
    command(*way("paths=5000"))
    assert rows()["jitter"]["status"] == "ok"


@each_way
def test_a_read_only_folder_is_refused_before_any_job(way):
    write_suite(["unwind"])
    Path("optgap-results").mkdir(0o555)
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    assert "Permission denied" in command(*unprivileged, *way(), status=2).stderr


def test_files_that_are_not_ours_are_left_alone():
    Path("mine/jobs").mkdir(parents=True)
    for name in ("leaderboard.md", "report.html", "jobs/notes.result"):
        Path("mine", name).write_text("my own")
    run = ["run", *ON_SMALL, "-c", "idle", "--out", "mine"]
    assert "leaderboard.md" in refusal(*run)
    Path("mine/leaderboard.md").rename("mine/old.md")
    cli(*run, "--force")
    assert "report.html" in refusal("report", "mine")
    assert {Path("mine", name).read_text() for name in ("old.md", "report.html", "jobs/notes.result")} == {"my own"}


@pytest.mark.parametrize("pattern", ["jobs/*.result", "runs/*.run", "leaderboard.json"])
def test_a_newer_format_is_refused_by_name(pattern):
    shutil.copytree(ROOT / "tests/fixtures/format-1", "folder")
    for newer in Path("folder").glob(pattern):
        content = newer.read_bytes()
        for spelling in (b'format\\":1', b'format":1', b'format": 1'):
            content = content.replace(spelling, spelling[:-1] + b"2")
        newer.write_bytes(content)
    line = refusal("report", "folder")
    assert "has format 2" in line
    assert any(path.name in line for path in Path("folder").glob(pattern))


def test_the_first_format_opens_whole_and_pairs_with_todays_paths():
    fixture = ROOT / "tests/fixtures/format-1"
    loaded, stored = optgap.load(fixture), json.loads((fixture / "leaderboard.json").read_text())["rows"]
    assert len(stored) == len(loaded.rows) == 3
    for (_, row), expected in zip(loaded.rows.iterrows(), stored, strict=True):
        kept = {name: value for name, value in expected.items() if value is not None}
        assert dict(row[list(kept)]) == pytest.approx(kept)
    learner = loaded.rows.query("seeds == 2").iloc[0]
    policy = loaded.policy(learner.scenario, learner.controller, 1)
    best = loaded.curves.query("seed == 1 and curve == 'validation'").value.max()
    assert optgap.make_task(learner.scenario, access="nominal").validate(policy) == pytest.approx(best, rel=1e-4)
    cli("run", "-s", learner.scenario, "-c", "idle", "--paths", learner.paths)
    assert "identical" in cli("compare", "optgap-results", "--baseline", fixture, "-c", "idle", "--margin", 0).stdout


def test_a_strangers_folder_runs_nothing_and_leads_nowhere_else():
    shutil.copytree(ROOT / "tests/fixtures/format-1", "theirs")
    Path("secret").write_text("private")
    Path("outside").mkdir()
    Path("theirs/figures").symlink_to(Path("outside").absolute())
    (next(Path("theirs/jobs").glob("*.files")) / "link").symlink_to(Path("secret").absolute())
    assert "is a link" in refusal("report", "theirs")
    cli("merge", "theirs", "--out", "ours")
    assert not [*Path("outside").iterdir(), *Path("ours").rglob("link")]
    (manifest,) = Path("theirs/runs").iterdir()
    manifest.write_text(manifest.read_text().replace('"key":"', '"key":"../../'))
    assert "damaged" in refusal("merge", "theirs", "--out", "ours")
