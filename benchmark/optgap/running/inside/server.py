"""A worker process. It imports the libraries once, and forks a new process for each call.

So calls start at once and share nothing: the server itself never runs a user's code. It reads a request from each
line of its input, and answers "started" and then the call's exit status. When its input closes, because the run
ended or was killed, it kills all that it started. Where there is no fork, it serves one call itself and exits.
"""

import atexit
import ctypes
import errno
import faulthandler
import gc
import importlib
import json
import multiprocessing
import os
import pickle
import pkgutil
import select
import signal
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NoReturn

import psutil

from optgap.running.inside.messages import LEDGER_FOLDER
from optgap.wording import one_line

FULL_DISK = {100 + place: code for place, code in enumerate([errno.ENOSPC, errno.EFBIG, errno.EDQUOT])}
"""The exit statuses by which a call says that it could not write, and the error that each stands for."""
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_SHORTEST_POLL = 0.001
_LONGEST_POLL = 0.05
_CLEAN_UP_SECONDS = 1.0
_EXITING_SECONDS = 30


def serve() -> NoReturn:
    requests = os.fdopen(os.dup(0), "rb", buffering=0)
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    run = os.getppid()
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)  # so that a job's orphans stay within reach
    with suppress(BrokenPipeError):
        for line in requests:
            request = json.loads(line)
            _preload(request["preload"])
            if not request["scratch"]:
                continue
            replies.write(b"started\n")
            scratch = Path(request["scratch"])
            if not hasattr(os, "fork"):
                threading.Thread(target=_exit_with_run, args=(requests,), daemon=True).start()
                _answer(scratch)
            server = os.getpid()
            if (child := os.fork()) == 0:
                requests.close()
                replies.close()
                _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
                if os.getppid() != server:  # it died before that took effect
                    os._exit(1)
                _answer(scratch)
            status = _wait(child, requests, run)
            _kill_descendants()
            replies.write(b"%d\n" % status)
    _exit(0)


def _preload(modules: list[str]) -> None:
    """Collecting garbage is a good part of an import's time, and would later copy the pages that a fork shares."""
    if any(module not in sys.modules for module in modules):
        gc.disable()
        for module in modules:
            importlib.import_module(module)
        gc.freeze()
        gc.enable()


def _answer(scratch: Path) -> NoReturn:
    """Run the call that is pickled in this folder, and end the process.

    If the call left something to flush, the process ends as a script does. That takes as long as a small job.
    """
    try:
        exit_handlers = atexit._ncallbacks()
        status = _call(scratch)
        has_loose_ends = (
            atexit._ncallbacks() > exit_handlers or threading.active_count() > 1 or _has_open_files(scratch)
        )
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    if status or not has_loose_ends:
        _exit(status)
    for child in multiprocessing.active_children():
        if not child.daemon:  # Python would wait for it
            child.kill()
    faulthandler.dump_traceback_later(_EXITING_SECONDS, exit=True, file=2)  # a thread of the user's may never end
    sys.exit(0)


def _has_open_files(scratch: Path) -> bool:
    ours = (scratch / "log", scratch / LEDGER_FOLDER)
    return any(not any(map(Path(file.path).is_relative_to, ours)) for file in psutil.Process().open_files())


def _call(scratch: Path) -> int:
    """Leave the call's reply in the scratch folder, and return the exit status."""
    with (scratch / "log").open("ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    sys.stdout = output = open(1, "w", 1, "utf-8", "backslashreplace", closefd=False)  # noqa: SIM115
    sys.stderr = output
    faulthandler.enable(2)
    tempfile.tempdir = str(scratch)
    process = os.getpid()
    try:
        try:
            folder, function, arguments = pickle.loads((scratch / "call").read_bytes())
            os.chdir(folder)
            reply = {"value": pkgutil.resolve_name(function)(scratch, *arguments)}
        except BaseException as error:
            if os.getpid() != process:  # a child that the plugin forked by hand has called exit
                os._exit(0)
            if isinstance(error, OSError) and error.errno in FULL_DISK.values():
                raise
            os.write(2, traceback.format_exc().encode(errors="backslashreplace"))
            reply = {"failure": f"it called exit({error.code!r})" if isinstance(error, SystemExit) else one_line(error)}
        if not output.closed:
            output.flush()
        (scratch / "draft").write_bytes(pickle.dumps(reply | {"used_torch": "torch" in sys.modules}))
        (scratch / "draft").rename(scratch / "reply")
    except OSError as error:
        return next((status for status, code in FULL_DISK.items() if code == error.errno), 1)
    return 0


def _wait(child: int, requests: BinaryIO, run: int) -> int:
    started = time.monotonic()
    while True:
        finished, status = os.waitpid(child, os.WNOHANG)
        if finished:
            return os.waitstatus_to_exitcode(status)
        poll = min(_LONGEST_POLL, _SHORTEST_POLL + (time.monotonic() - started) / 100)
        if select.select([requests], [], [], poll)[0] or os.getppid() != run:
            _exit(0)


def _exit_with_run(requests: BinaryIO) -> None:
    requests.read()
    _exit(1)


def _exit(status: int) -> NoReturn:
    _kill_descendants()
    os._exit(status)


def _kill_descendants() -> None:
    """multiprocessing's resource tracker gets a moment to free what the others left, and then goes by itself."""
    deadline = time.monotonic() + _CLEAN_UP_SECONDS
    while _has_children():
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if time.monotonic() > deadline or "resource_tracker" not in " ".join(process.cmdline()):
                    process.kill()
        if time.monotonic() > deadline + _CLEAN_UP_SECONDS:  # one may belong to another user, or be stuck
            return
        time.sleep(_SHORTEST_POLL)


def _has_children() -> bool:
    if not hasattr(os, "WNOHANG"):
        return bool(psutil.Process().children())
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)
