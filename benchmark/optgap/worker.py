"""A child process that runs plugin code, one call at a time. Whatever that code does, only its call fails."""

import ctypes
import faulthandler
import os
import re
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from loky import BrokenProcessPool, ProcessPoolExecutor

from optgap import limits
from optgap.errors import one_line

_ENVIRONMENT = {
    **dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"),
    **dict.fromkeys(["NUMBA_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"),
    # Otherwise glibc hands every large array back to the system, and the next one faults in page by page.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(256 * 2**20),
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # loky takes importing torch for a leak, and would restart us
    "PYTHONHASHSEED": "0",
}
_POLL_SECONDS = 0.1
_KEPT_LOG_BYTES = 100_000
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Reply:
    value: Any = None
    failure: str | None = None
    log: bytes = b""


class Worker:
    """Starts its process on first use, keeps it between calls, and replaces it after a crash.

    On Linux the process dies with the thread that started it, so use a worker from one long-lived thread.
    """

    def __init__(self, stop: threading.Event | None = None, idle_seconds: float | None = None) -> None:
        self._executor: ProcessPoolExecutor | None = None
        self._stop, self._idle_seconds = stop or threading.Event(), idle_seconds

    def call(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        timeout: float | None = None,
        watch: Callable[[Path], None] = lambda scratch: None,
    ) -> Reply:
        """Run function(scratch folder, *arguments) there. `watch` is given the folder while it runs."""
        with tempfile.TemporaryDirectory(prefix="optgap-", ignore_cleanup_errors=True) as folder:
            scratch = Path(folder)
            (log := scratch / "log").touch()
            self._executor = self._executor or ProcessPoolExecutor(
                1, timeout=self._idle_seconds, env=_ENVIRONMENT, initializer=_start, initargs=(os.getpid(),)
            )
            try:
                future = self._executor.submit(_captured, scratch, Path.cwd(), function, arguments)
                value, failure = self._await(future, scratch, timeout, watch)
            except BrokenProcessPool as error:
                self.close()
                value, failure = None, _cause_of_death(str(error))
            return Reply(value, failure, _ends_of(log))

    def _await(
        self, future: Future, scratch: Path, timeout: float | None, watch: Callable[[Path], None]
    ) -> tuple[Any, str | None]:
        started = time.monotonic()
        while True:
            finished = wait([future], _POLL_SECONDS).done
            if self._stop.is_set():
                self.close()
                raise KeyboardInterrupt
            if (scratch / "log").stat().st_size > limits.JOB_OUTPUT_BYTES:
                self.close()
                return None, f"it flooded its output with more than {limits.JOB_OUTPUT_BYTES // 10**6} MB"
            if finished:
                return future.result()
            if timeout and time.monotonic() - started > timeout:
                self.close()
                return None, f"it timed out after {timeout:g} seconds (--timeout)"
            watch(scratch)

    def close(self) -> None:
        executor, self._executor = self._executor, None
        if executor:
            executor.shutdown(kill_workers=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _start(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    os.environ.pop("PYTHONSAFEPATH", None)  # it was for this process alone; see cli.main
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _captured(scratch: Path, cwd: Path, function: Callable[..., Any], arguments: tuple) -> tuple[Any, str | None]:
    with (scratch / "log").open("ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    sys.stdout, sys.stderr = (open(fd, "w", 1, "utf-8", "backslashreplace", closefd=False) for fd in (1, 2))  # noqa: SIM115
    output = sys.stdout
    faulthandler.enable(2)
    try:
        os.chdir(cwd)
        return function(scratch, *arguments), None
    except BaseException as error:
        os.write(2, traceback.format_exc().encode(errors="backslashreplace"))
        return None, f"it called exit({error.code!r})" if isinstance(error, SystemExit) else one_line(error)
    finally:
        if not output.closed:
            output.flush()


def _cause_of_death(message: str) -> str:
    code = re.search(r"(SIG\w+)\(-\d+\)|\w+\((\d+)\)", message.rpartition("exit codes")[2])
    if code is None:
        return "its process died"
    if code[2]:
        return f"its process exited with status {code[2]}"
    known = {"SIGKILL": ", perhaps for lack of memory", "SIGSEGV": ", a segmentation fault"}
    return f"its process was killed by {code[1]}{known.get(code[1], '')}"


def _ends_of(log: Path) -> bytes:
    with log.open("rb") as stream:
        head = stream.read(_KEPT_LOG_BYTES)
        skipped = max(0, log.stat().st_size - 2 * _KEPT_LOG_BYTES)
        stream.seek(skipped, os.SEEK_CUR)
        return head + (f"\n[{skipped:,} bytes left out]\n".encode() if skipped else b"") + stream.read()
