"""Drives a worker process, one call at a time. Whatever a plugin's code does there, only its call fails."""

import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Self

from optgap import limits
from optgap.compiling import cache_under
from optgap.hashing import files_under
from optgap.running.inside.messages import FILES_FOLDER
from optgap.running.inside.server import FULL_DISK
from optgap.running.scratch import scratch_folder

ENVIRONMENT = {
    **dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"),
    **dict.fromkeys(["NUMBA_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"),
    # Otherwise glibc hands every large array back to the system, and the next one faults in page by page.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(256 * 2**20),
    "PYTHONHASHSEED": "0",
}
WARM_TORCH = "optgap.running.inside.warm_torch"
_WARM_UP = "optgap.running.inside.warm_up"
_START = "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; import optgap.running.inside.server as s; s.serve()"
_POLL_SECONDS = 0.1
_CLOSING_SECONDS = 5.0
_KEPT_LOG_BYTES = 100_000
_CAUSES = {"SIGKILL": ", perhaps for lack of memory", "SIGSEGV": ", a segmentation fault"}


@dataclass(frozen=True)
class Reply:
    value: Any = None
    failure: str | None = None
    log: bytes = b""
    files: dict[str, bytes] = field(default_factory=dict)


class Worker:
    """Starts its process on first use, keeps it between calls, and replaces it after a timeout."""

    def __init__(self, stop: threading.Event | None = None) -> None:
        self._stop = stop or threading.Event()
        self._process: subprocess.Popen | None = None
        self._is_calling = False
        self._preload = [_WARM_UP]
        self._clean_up = ExitStack()

    @cached_property
    def _folder(self) -> Path:
        return self._clean_up.enter_context(scratch_folder())

    def prepare(self, preload: Iterable[str] = (), scratch: str = "") -> None:
        """Have the process import these modules, without waiting for it. None of them may be the user's."""
        self._preload = list(dict.fromkeys([*self._preload, *preload]))
        if self._process is None or self._process.poll() is not None:
            self._start()
        assert self._process and self._process.stdin
        with suppress(OSError):  # if it has died, waiting for its answer will say so
            self._process.stdin.write(json.dumps({"preload": self._preload, "scratch": scratch}).encode() + b"\n")

    def _start(self) -> None:
        self._end_process()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (close() does)
        self._answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *(os.path.abspath(folder) for folder in sys.path)],  # noqa: PTH100
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=os.environ | ENVIRONMENT | cache_under(self._folder),
            start_new_session=True,  # so that it survives a signal to the run's group, and can clean up
        )
        threading.Thread(target=_relay, args=(self._process.stdout, self._answers), daemon=True).start()

    def call(
        self,
        function: str,
        *arguments: Any,
        preload: Iterable[str] = (),
        timeout: float | None = None,
        watch: Callable[[Path], None] = lambda scratch: None,
    ) -> Reply:
        """Call "module:function" on a scratch folder and the arguments, in a new process.

        `watch` is given the folder while the call runs.
        """
        with tempfile.TemporaryDirectory(dir=self._folder, ignore_cleanup_errors=True) as folder:
            scratch = Path(folder)
            (scratch / "log").touch()
            (scratch / "call").write_bytes(pickle.dumps((Path.cwd(), function, arguments)))
            self.prepare(preload, str(scratch))
            failure = self._await(scratch, timeout, watch)
            reply = {"failure": failure} if failure else pickle.loads((scratch / "reply").read_bytes())
            if reply.get("used_torch"):  # then the next call probably will too
                self._preload.append(WARM_TORCH)
            left = (
                files_under(scratch / FILES_FOLDER) if reply.get("value") and (scratch / FILES_FOLDER).is_dir() else {}
            )
            files = {name: file.read_bytes() for name, file in left.items()}
            return Reply(reply.get("value"), reply.get("failure"), _ends_of(scratch / "log"), files)

    def _await(self, scratch: Path, timeout: float | None, watch: Callable[[Path], None]) -> str | None:
        """Wait until the call ends. Returns the reason if it left no reply."""
        started = None
        while True:
            answer = None
            with suppress(queue.Empty):
                answer = self._answers.get(timeout=_POLL_SECONDS)
            if self._stop.is_set():
                self._end_process()
                raise KeyboardInterrupt
            if (scratch / "log").stat().st_size > limits.JOB_OUTPUT_BYTES:
                self._end_process()
                return f"it flooded its output with more than {limits.JOB_OUTPUT_BYTES // 10**6} MB"
            if timeout and started and time.monotonic() - started > timeout:
                self._end_process()
                return f"it timed out after {timeout:g} seconds (--timeout)"
            if answer == b"started":
                started = time.monotonic()
                self._is_calling = True
            elif answer is not None:
                return self._ending(answer, scratch)
            watch(scratch)

    def _ending(self, answer: bytes, scratch: Path) -> str | None:
        assert self._process
        status = int(answer) if answer else self._process.wait()
        had_started = self._is_calling
        self._is_calling = False
        if not had_started:
            self._errors.seek(0)
            last_words = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            return f"its worker could not start: {last_words or _cause_of_death(status)}"
        if status in FULL_DISK:
            raise OSError(FULL_DISK[status], os.strerror(FULL_DISK[status]), str(scratch.parent))
        return None if (scratch / "reply").exists() else _cause_of_death(status)

    def close(self) -> None:
        self._end_process()
        self._clean_up.close()
        vars(self).pop("_folder", None)

    def _end_process(self) -> None:
        process = self._process
        if process is None:
            return
        self._process = None
        assert process.stdin
        process.stdin.close()
        if self._is_calling:  # the server kills the call and all its descendants
            with suppress(subprocess.TimeoutExpired):
                process.wait(_CLOSING_SECONDS)
        if hasattr(os, "killpg"):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()
        self._errors.close()
        self._is_calling = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _relay(stream: IO[bytes], answers: queue.SimpleQueue[bytes]) -> None:
    """Pass on each line, and an empty one at the end. Only a thread can wait on a pipe on every system."""
    with stream:
        for line in stream:
            answers.put(line.strip())
    answers.put(b"")


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"its process exited with status {status}"
    name = next((each.name for each in signal.Signals if each == -status), f"signal {-status}")
    return f"its process was killed by {name}{_CAUSES.get(name, '')}"


def _ends_of(log: Path) -> bytes:
    with log.open("rb") as stream:
        head = stream.read(_KEPT_LOG_BYTES)
        skipped = max(0, log.stat().st_size - 2 * _KEPT_LOG_BYTES)
        stream.seek(skipped, os.SEEK_CUR)
        return head + (f"\n[{skipped:,} bytes left out]\n".encode() if skipped else b"") + stream.read()
