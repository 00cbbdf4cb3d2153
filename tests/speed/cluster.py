"""What a job costs on a Dask cluster on loopback, over what it costs locally."""

import os
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))
from support import SMALL, UNWIND, cli, plugin
from support.cluster import start_cluster


def seconds(jobs, *flags):
    started = time.perf_counter()
    cli("run", "-s", SMALL, "-c", "jitter", "--paths", 250, "--seeds", jobs, "--force", *plugin(UNWIND), *flags)
    return time.perf_counter() - started


with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
    os.chdir(folder)
    address, _ = start_cluster(stack, ["worker"])
    for name, flags in {"local": ["-j", 1], "Dask": ["--scheduler", address]}.items():
        _, few, many = (seconds(jobs, *flags) for jobs in (1, 20, 420))
        print(f"{name}: {1000 * (many - few) / 400:.1f} ms a job, after {few:.1f} s for the first 20")
