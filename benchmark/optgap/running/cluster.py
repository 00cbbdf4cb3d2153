"""Runs jobs on Dask. A job takes its code, files and solved games along, so no file system is shared."""

import pickle
import tempfile
import threading
import uuid
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from optgap.errors import InputError
from optgap.hashing import files_under
from optgap.loading.code import Source
from optgap.running.inside.messages import JobOrder
from optgap.running.orders import Assignment, failed_output
from optgap.running.shipping import mirrored, modules_within_reach, relocated
from optgap.running.worker import Reply, Worker
from optgap.storage.records import JobOutput
from optgap.wording import one_line

_CONNECT_SECONDS = 10
_IDLE_SECONDS = 30  # a worker process goes by itself if the run that it served was killed

_idle_workers: dict[tuple[str, int], Worker] = {}
"""On a Dask worker: the worker process of each run and thread, between its jobs."""
_idle_timers: dict[str, threading.Timer] = {}


def run_on_cluster(
    address: str, assignments: list[Assignment], timeout: float | None, keep: Callable[[Assignment, JobOutput], None]
) -> None:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError("--scheduler needs Dask; install optgap with the extra [cluster]") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"can't reach a Dask scheduler at {address!r}: {one_line(error)}") from None
    with client:
        sender = _Sender(client, timeout)
        running = {}
        for assignment in assignments:
            if isinstance(assignment.order, JobOutput):
                keep(assignment, assignment.order)
            else:
                running[sender.submit(assignment, assignment.order)] = assignment
        try:
            for future in as_completed(list(running), loop=client.loop):
                assignment = running.pop(future)
                keep(assignment, _output_of(future, assignment))
                future.release()
        finally:
            if client.status == "running":
                client.cancel(list(running))
                client.run(_end, sender.run, on_error="ignore")


class _Sender:
    """Sends each file once: as a task and not as scattered data, so that it can be sent again if a worker dies."""

    def __init__(self, client: Any, timeout: float | None) -> None:
        self.run = uuid.uuid4().hex
        self._client = client
        self._timeout = timeout
        self._files: dict[str, Any] = {}
        self._modules: dict[str, dict[str, Source]] = {}

    def submit(self, assignment: Assignment, order: JobOrder) -> Any:
        paths = {str(game.solved) for game in (order.fitted_on, *order.scored_on)}
        for parcel in order.parcels:
            paths.update(parcel.files)
            if parcel.code.root not in self._modules:
                self._modules[parcel.code.root] = modules_within_reach(parcel.code)
        for path in paths - self._files.keys():
            contents = [(name, file.read_bytes()) for name, file in files_under(Path(path)).items()]
            self._files[path] = self._client.submit(dict, contents, pure=False)
        modules = {parcel.code.root: self._modules[parcel.code.root] for parcel in order.parcels}
        pickled = pickle.dumps((assignment, modules))
        files = {path: self._files[path] for path in paths}
        priority = assignment.expected_seconds
        return self._client.submit(_carry_out, self.run, pickled, files, self._timeout, pure=False, priority=priority)


def _output_of(future: Any, assignment: Assignment) -> JobOutput:
    try:
        return future.result()
    except Exception as error:
        assert isinstance(assignment.order, JobOrder)
        reply = Reply(failure=f"the cluster failed to run it: {one_line(error)}")
        return failed_output(reply, len(assignment.rows), assignment.order.origin)


def _carry_out(run: str, pickled: bytes, files: dict[str, dict[str, bytes]], timeout: float | None) -> JobOutput:
    """On a Dask worker."""
    assignment, modules = pickle.loads(pickled)
    key = (run, threading.get_ident())
    worker = _idle_workers.pop(key, None) or Worker()
    try:
        with tempfile.TemporaryDirectory(prefix="optgap-") as folder:
            mirror = Path(folder).resolve()
            for path, contents in files.items():
                for name, content in contents.items():
                    file = mirrored(mirror, path) / name
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(content)
            here = replace(assignment, order=relocated(assignment.order, mirror, modules))
            return here.carry_out(worker, timeout=timeout)
    finally:
        _idle_workers[key] = worker
        _restart_idle_timer(run)


def _restart_idle_timer(run: str) -> None:
    if timer := _idle_timers.get(run):
        timer.cancel()
    _idle_timers[run] = timer = threading.Timer(_IDLE_SECONDS, _end, [run])
    timer.daemon = True
    timer.start()


def _end(run: str) -> None:
    for key in list(_idle_workers):
        if key[0] == run and (worker := _idle_workers.pop(key, None)):
            worker.close()
