"""A stored result is served only if all that its job read is unchanged."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import optgap
from optgap.running import reuse
from support import ON_SMALL, SMALL, UNWIND, cli, command, plugin, results, rows


@pytest.fixture
def slow_jobs(monkeypatch):
    """As if every job were too slow to be simply redone, so that only its record can show a change."""
    monkeypatch.setattr(reuse, "_QUICK_FIT_SECONDS", 0)


def test_a_rerun_does_only_what_is_missing_and_says_what_it_reused():
    again = ["run", *ON_SMALL, "-c", "sysid-lqr", "--budget", 5000]
    cli(*again, "--seeds", 2)
    first, board = results(), rows()
    said = cli(*again, "--seeds", 3).stderr
    assert "1 of 3 jobs" in said
    assert "sysid-lqr (2 of 3 seeds)" in said
    shutil.copytree(".", "../moved", dirs_exist_ok=True)
    assert "0 of 2 jobs" in cli(*again, "--seeds", 2, cwd="../moved").stderr
    assert rows("../moved/optgap-results") == board
    assert "2 of 2 jobs" in cli(*again, "--seeds", 2, "--force").stderr
    assert set(first) < set(results())


READERS = {
    "file": "Path('rate.txt').read_text()",
    "optional-file": "50 if Path('fast').exists() else 5",
    "listing": "5 + 45 * len(os.listdir('folder'))",
    "newest-file": "Path(max(['saved/5', 'saved/50'], key=os.path.getmtime)).name",
    "newest-of-those-read": "max((p.read_text(), p.stat().st_mtime, p.name) for p in Path('saved').iterdir())[2]",
    "newest-entry": "max(os.scandir('saved'), key=lambda entry: entry.stat().st_mtime).name",
    "file-size": "Path('sized').stat().st_size",
    "variable": "os.environ['RATE']",
    "computed-import": "importlib.import_module('comp' + 'uted').RATE",
    "added-path": "sys.path.insert(0, 'src') or __import__('agent').RATE",
    "library": "__import__('a_library').RATE",
    "safetensors": "__import__('safetensors.numpy').numpy.load_file('rate.safetensors')['rate'][0]",
    "forked-child": "multiprocessing.get_context('fork').Pool(1).apply(Path('rate.txt').read_text)",
}


def set_rate(rate, monkeypatch):
    from safetensors.numpy import save_file

    shutil.rmtree("target", ignore_errors=True)
    metadata = Path(f"target/a_library-{rate}.dist-info")
    for folder in ("src", "folder", "saved", metadata):
        Path(folder).mkdir(parents=True, exist_ok=True)
    for name in ("computed.py", "src/agent.py", "target/a_library.py"):
        Path(name).write_text(f"RATE = {rate}")
    (metadata / "METADATA").write_text(f"Name: a_library\nVersion: {rate}")
    (metadata / "RECORD").write_text("a_library.py,,")
    Path("rate.txt").write_text(str(rate))
    save_file({"rate": np.array([rate])}, "rate.safetensors")
    monkeypatch.setenv("RATE", str(rate))
    Path("sized").write_bytes(bytes(rate))
    for saved in (5, 50):
        Path(f"saved/{saved}").touch()
        os.utime(f"saved/{saved}", (0, saved == rate))
    for name in ("fast", "folder/more") if rate == 50 else ():
        Path(name).touch()


@pytest.mark.usefixtures("slow_jobs")
def test_whatever_a_job_read_is_watched(monkeypatch, tmp_path):
    source = "import importlib, multiprocessing, os, sys\nfrom pathlib import Path\n" + UNWIND
    for place, (name, expression) in enumerate(READERS.items()):
        source += f"class Reader{place}(Unwind):\n    name = {name!r}\n    def fit(self, task):\n"
        source += f"        self.rate = float({expression})\n        return super().fit(task)\n"
    plugin(source)
    set_rate(5, monkeypatch)
    monkeypatch.syspath_prepend(tmp_path / "target")

    def board():
        controllers = [*READERS, "unwind:rate=5", "unwind:rate=50"]
        found = optgap.run(scenarios=SMALL, controllers=controllers, plugins="mine.py", paths=9, jobs=1, quiet=True)
        return found.rows.set_index("controller").regret, sorted(name for _, name in found.reused)

    regret, _ = board()
    assert dict(regret[list(READERS)]) == dict.fromkeys(READERS, regret["unwind:rate=5"])
    assert len(board()[1]) == len(READERS) + 2
    set_rate(50, monkeypatch)
    regret, reused = board()
    assert dict(regret[list(READERS)]) == dict.fromkeys(READERS, regret["unwind:rate=50"])
    assert reused == ["unwind:rate=5", "unwind:rate=50"]


def test_a_quick_job_of_a_users_is_simply_redone():
    plugin(UNWIND)
    for _ in range(2):
        found = optgap.run(scenarios=SMALL, controllers=["unwind", "idle"], plugins="mine.py", paths=9)
    assert found.reused == [(SMALL, "idle")]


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
        found = optgap.run(scenarios=SMALL, controllers="summed:checkpoint=weights", plugins="own/mine.py", paths=20)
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


def test_a_variable_that_a_library_sets_in_the_worker_is_no_change(monkeypatch):
    monkeypatch.delenv("PYGAME_HIDE_SUPPORT_PROMPT", raising=False)  # Gymnasium sets it as it is imported
    source = UNWIND.replace("def fit(self, task):", "def fit(self, task):\n        dict(os.environ), time.sleep(5)")
    again = ["run", *ON_SMALL, "-c", "unwind", "-c", "ppo-ffnn", "--seeds", 1, "--budget", 100, "-j", 1]
    again += plugin("import os, time\n" + source)
    cli(*again)
    assert "0 of 2 jobs" in cli(*again).stderr
