"""What the benchmarks share. Importing this restarts Python with a worker's settings, such as one thread."""

import os
import sys
import time
from pathlib import Path

from optgap.running.worker import ENVIRONMENT

if any(os.environ.get(name) != value for name, value in ENVIRONMENT.items()):
    os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | ENVIRONMENT)
sys.path.append(str(Path(__file__).parents[1]))  # for the tests' helpers


def on_one_core():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def fastest(*works, repeats=3):
    """The least processor time of each piece of work, taken in turns so that all meet the same machine."""
    times = [[] for _ in works]
    for _ in range(repeats):
        for work, taken in zip(works, times, strict=True):
            started = time.process_time()
            work()
            taken.append(time.process_time() - started)
    return [min(taken) for taken in times]


def show(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
