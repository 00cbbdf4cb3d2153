"""Shards, and a real Dask cluster on loopback."""

import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from support import ON_SMALL, OPTGAP, UNWIND, cli, plugin, processes_in, rows, wait_for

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


def start_cluster(stack, folders):
    """A scheduler, and a worker in each folder. Returns the address and the workers."""

    def dask(*arguments, cwd="."):
        line = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        process = subprocess.Popen([*line, "--dashboard-address", "127.0.0.1:0"], cwd=cwd, stderr=subprocess.DEVNULL)
        stack.callback(lambda: (process.kill(), process.wait()))
        return process

    dask("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
    contact = wait_for(lambda: Path("scheduler.json").is_file() and Path("scheduler.json").read_text())
    address = json.loads(contact)["address"]
    for folder in folders:
        Path(folder).mkdir()
    return address, [dask("worker", address, "--nthreads", "1", cwd=folder) for folder in folders]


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
