"""A real Dask cluster on loopback."""

import subprocess
from contextlib import ExitStack
from pathlib import Path

from support import ON_SMALL, OPTGAP, UNWIND, cli, plugin, processes_in, rows, wait_for
from support.cluster import start_cluster

SLOW_TO_SHOW = """
import os
from pathlib import Path
import helper

class Loaded(Jitter):
    name = "loaded"
    checkpoint: Path

    def fit(self, task):
        Path("working").touch()
        self.rate = helper.RATE + float(self.checkpoint.read_text())
        return super().fit(task)

class Crash(Unwind):
    name = "crash"
    def fit(self, task):
        os.abort()
"""


def test_a_cluster_that_loses_a_worker_gives_the_local_board(tmp_path):
    flags = plugin(UNWIND + SLOW_TO_SHOW, "own/mine.py")
    Path("own/helper.py").write_text("RATE = 3")
    Path("own/weights").write_text("4")
    run = ["run", *ON_SMALL, *flags, "-c", "loaded:checkpoint=own/weights,pause=1", "-c", "crash", "-c", "idle"]
    cli(*run, "--seeds", 4, "--out", "local", status=1)
    with ExitStack() as stack:
        address, _ = start_cluster(stack, ["first", "second"])
        client = subprocess.Popen([*OPTGAP, *run, "--seeds", "4", "--scheduler", address], stderr=subprocess.PIPE)
        stack.callback(client.kill)
        wait_for(lambda: Path("first/working").exists() and Path("second/working").exists())
        Path("own").rename("gone")  # from here on, a worker has only what it was sent
        for process in processes_in(tmp_path / "first"):
            process.kill()
        assert b"Traceback" not in client.communicate(timeout=120)[1]
        assert client.returncode == 1
        wait_for(
            lambda: not [p for p in processes_in(tmp_path / "second") if "inside.server" in " ".join(p.info["cmdline"])]
        )
    assert rows() == rows("local")
    assert len(list(Path("optgap-results").glob("jobs/*.files/seed.txt"))) == 4
