"""What the benchmarks share. Importing this restarts Python with a worker's settings: one thread, on one core."""

import os
import sys
import time

from optgap.worker import _ENVIRONMENT

if any(os.environ.get(name) != value for name, value in _ENVIRONMENT.items()):
    os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | _ENVIRONMENT)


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
