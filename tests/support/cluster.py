import json
import subprocess
import sys
from pathlib import Path

from support import wait_for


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
