"""A built-in job is reused by itself. One with the user's code is kept only if she resumes."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import optgap
from support import ON_SMALL, SMALL, cli, command, plugin, results, rows, run


def test_a_rerun_does_only_what_is_missing_and_says_what_it_reused():
    again = ["run", *ON_SMALL, "-c", "sysid-lqr", "--budget", 5000]
    cli(*again, "--seeds", 2)
    first = results()
    said = cli(*again, "--seeds", 3).stderr
    assert "1 of 3 jobs" in said
    assert "sysid-lqr (2 of 3 seeds)" in said
    board = rows()
    shutil.copytree(".", "../moved", dirs_exist_ok=True)
    assert "0 of 2 jobs" in cli(*again, "--seeds", 2, cwd="../moved").stderr
    assert rows("../moved/optgap-results") == board
    assert "2 of 2 jobs" in cli(*again, "--seeds", 2, "--force").stderr
    assert set(first) < set(results())


READER = """
from pathlib import Path

class Reader(optgap.Controller):
    name = "reader"
    extra: float = 0.0

    def fit(self, task):
        import late, a_library
        rate = float(Path("rate.txt").read_text()) + late.RATE + a_library.RATE + self.extra + task.seed
        task.report(rate=rate - task.seed)
        if Path(f"stop-{self.extra:g}-{task.seed}").exists():
            import os, psutil, signal, time
            os.kill(psutil.Process().parent().ppid(), signal.SIGTERM)
            time.sleep(30)
        return lambda obs: -rate * obs["inventory"]
"""


def install(version):
    shutil.rmtree("site", ignore_errors=True)
    metadata = Path(f"site/a_library-{version}.dist-info")
    metadata.mkdir(parents=True)
    (metadata / "RECORD").write_text("a_library.py,,")
    Path("site/a_library.py").write_text(f"RATE = {version}")


@pytest.fixture
def reader(monkeypatch, tmp_path):
    install(0)
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    Path("late.py").write_text("RATE = 0")
    Path("rate.txt").write_text("1")
    return plugin(READER)


@pytest.mark.usefixtures("reader")
def test_her_job_runs_again_unless_she_resumes_and_then_only_if_its_code_is_the_same(capsys):
    def rate_and_reused(**flags):
        found = optgap.run(
            scenarios=SMALL, controllers=["reader", "idle"], plugins="mine.py", seeds=2, paths=9, jobs=1, **flags
        )
        return found.rows.rate.max(), sorted(name for _, name in found.reused)

    assert rate_and_reused() == (1, [])
    Path("rate.txt").write_text("2")
    assert rate_and_reused(resume=True) == (1, ["idle", "reader"])
    assert "would keep" not in capsys.readouterr().err
    assert rate_and_reused() == (2, ["idle"])
    assert "2 finished jobs with code of yours; resume=True would keep them" in capsys.readouterr().err
    Path("late.py").write_text("RATE = 10")
    assert rate_and_reused(resume=True) == (12, ["idle"])
    assert "late.py changed" in capsys.readouterr().err
    install(100)
    assert rate_and_reused(resume=True) == (112, ["idle"])


def test_the_command_that_an_interrupted_run_prints_mixes_in_no_score_of_older_data(reader):
    words = ["run", *ON_SMALL, *reader, "-c", "reader", "-c", "reader:extra=10", "--seeds", "2", "-j", "1"]
    cli(*words)
    Path("rate.txt").write_text("2")
    Path("stop-0-1").touch()
    printed = shlex.split(cli(*words, status=130).stderr.partition("To continue: ")[2])
    assert printed == ["optgap", *words, "--resume"]
    Path("stop-0-1").unlink()
    assert "3 of 4 jobs" in cli(*printed[1:]).stderr
    assert {name: row["rate"] for name, row in rows().items()} == {"reader": 2, "reader:extra=10": 12}


def test_a_kernel_does_not_outlive_an_edit_to_what_it_calls():
    source = """
import numba
from rates import rate

ours = optgap.kernel()(lambda held: -rate() * held)

@numba.njit(cache=True)
def theirs(held):
    return -rate() * held

class Compiled(optgap.Controller):
    name = "compiled"
    seeded = False

    def fit(self, task):
        task.report(ours=ours(-1.0), theirs=theirs(-1.0))
        return lambda obs: theirs(np.array(obs["inventory"]))
"""
    plugin(source)
    for rate in (20, 3):
        Path("rates.py").write_text(f"import numba\nrate = numba.njit(lambda: {rate})")
        row = run([SMALL], ["compiled"], plugins="mine.py").iloc[0]
        assert (row.ours, row.theirs) == (rate, rate)
        assert optgap.load(plugins=["mine.py"]).policy(SMALL, "compiled")(np.ones((1, 7))) == -rate


def test_editing_anything_that_a_plugin_uses_gives_a_fresh_score():
    source = """
import importlib, sys
from pathlib import Path
from package import top
sys.path.append(str(Path(__file__).parents[1] / "elsewhere"))
import far
computed = importlib.import_module("comp" + "uted")

class Summed(optgap.Controller):
    name = "summed"
    seeded = False
    pretrained = True
    checkpoint: Path

    def fit(self, task):
        import late
        rate = 1 + top.RATE + late.RATE + far.RATE + computed.RATE + float(self.checkpoint.read_text()[7:])
        return lambda obs: -rate * obs["inventory"]
"""
    plugin(source, "own/mine.py")
    parts = ["own/package/deep.py", "own/late.py", "own/computed.py", "elsewhere/far.py", "weights"]
    for name, text in {"own/package/top.py": "from .deep import RATE", **dict.fromkeys(parts, "RATE = 1")}.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)

    def regret():
        found = optgap.run(
            scenarios=SMALL, controllers="summed:checkpoint=weights", plugins="own/mine.py", paths=20, resume=True
        )
        assert found.rows.pretrained[0], found
        return found.rows.regret[0]

    regrets = [regret()]
    for name in [*parts, "own/mine.py"]:
        stamp = Path(name).stat()
        Path(name).write_text(Path(name).read_text().replace("= 1", "= 2"))
        os.utime(name, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))  # so that stale bytecode would pass
        regrets.append(regret())
    assert regrets == sorted(set(regrets), reverse=True)
    assert regret() == regrets[-1]


def test_a_checkpoint_counts_however_it_is_named_and_whenever_it_changes():
    source = """
from dataclasses import dataclass, field
from pathlib import Path

@dataclass
class Saved(optgap.Controller):
    name = "saved"
    seeded = False
    checkpoint: Path = "rate.txt"
    overwrites: bool = False
    sizes: list[int] = field(default_factory=lambda: [64])

    def fit(self, task):
        if self.overwrites:
            Path(self.checkpoint).write_text("40")
        return self.load(task)

    def load(self, task):
        rate = float(Path(self.checkpoint).read_text())
        return lambda obs: -rate * obs["inventory"]
"""
    run, regrets = ["run", *ON_SMALL, *plugin(source), "-c"], []
    Path("random.py").write_text("raise SystemExit('this must not be taken for the standard module')")
    installed = Path(sys.executable).with_name("optgap")
    for rate in ("5", "20"):
        Path("rate.txt").write_text(rate)
        command(installed, *run, "saved")
        regrets.append(rows()["saved"]["regret"])
    assert regrets[0] > regrets[1]
    with pytest.raises(optgap.InputError, match="plugins="):
        optgap.load().policy(SMALL, "saved")
    plugin(source + "# edited")
    with pytest.warns(UserWarning, match="source of saved has changed"):
        assert optgap.load(plugins=["mine.py"]).policy(SMALL, "saved")(np.ones((1, 7))) == -20
    assert "changed during the run" in command(installed, *run, "saved:overwrites=true", status=1).stdout
    with pytest.raises(optgap.InputError, match="has changed since it was scored"):
        optgap.load(plugins=["mine.py"]).policy(SMALL, "saved")
