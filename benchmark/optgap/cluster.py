"""Runs jobs on Dask. A job takes its code, files and solved game along, so no file system is shared."""

import multiprocessing
import pickle
import tempfile
import threading
import uuid
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from optgap.choices import Parcel, files_under
from optgap.errors import InputError, one_line
from optgap.job import Order, outcome_of, perform
from optgap.plan import Job
from optgap.store import Outcome
from optgap.worker import Reply, Worker

_CONNECT_SECONDS = 10
_IDLE_SECONDS = 30  # a child process goes by itself if the run that it served was killed

_children: dict[tuple[str, int], Worker] = {}
"""On a Dask worker: the child process of each run and thread."""


def run_on_cluster(
    address: str, orders: list[tuple[Job, Order | Outcome]], timeout: float | None, keep: Callable[[Job, Outcome], None]
) -> None:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError("--scheduler needs Dask; install optgap with the extra [cluster]") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"can't reach a Dask scheduler at {address!r}: {one_line(error)}") from None
    run = uuid.uuid4().hex
    with client:
        contents: dict[str, object] = {}
        jobs = {}
        for job, order in orders:
            if isinstance(order, Outcome):
                keep(job, order)
                continue
            paths = [str(order.solved), *order.scenario.files, *order.controller.files]
            for path in set(paths) - contents.keys():
                # A task and not scattered data, so that the scheduler can send it again if a worker dies.
                files = {name: file.read_bytes() for name, file in files_under(Path(path)).items()}
                contents[path] = client.submit(dict, list(files.items()), pure=False)
            sent = {path: contents[path] for path in paths}
            future = client.submit(
                _perform, run, pickle.dumps(order), sent, timeout, pure=False, priority=job.expected_seconds
            )
            jobs[future] = job
        try:
            for future in as_completed(list(jobs), loop=client.loop):
                try:
                    outcome = future.result()
                except Exception as error:
                    outcome = outcome_of(Reply(failure=f"the cluster failed to run it: {one_line(error)}"))
                keep(jobs.pop(future), outcome)
                future.release()
        finally:
            if client.status == "running":
                client.cancel(list(jobs))
                client.run(_end, run, on_error="ignore")


def _perform(run: str, pickled: bytes, sent: dict[str, dict[str, bytes]], timeout: float | None) -> Outcome:
    order = pickle.loads(pickled)
    multiprocessing.current_process().daemon = False  # Dask's workers are daemons, which may start no child
    key = run, threading.get_ident()
    worker = _children[key] = _children.get(key) or Worker(idle_seconds=_IDLE_SECONDS)
    with tempfile.TemporaryDirectory(prefix="optgap-") as folder:
        moved = {path: Path(folder, str(number), Path(path).name) for number, path in enumerate(sent)}
        for path, files in sent.items():
            for name, content in files.items():
                (moved[path] / name).parent.mkdir(parents=True, exist_ok=True)
                (moved[path] / name).write_bytes(content)

        def here(parcel: Parcel) -> Parcel:
            return replace(parcel, moved={path: str(moved[path]) for path in parcel.files})

        local = Order(order.row, order.seed, here(order.scenario), here(order.controller), moved[str(order.solved)])
        return perform(worker, local, timeout)


def _end(run: str) -> None:
    for key in [key for key in _children if key[0] == run]:
        _children.pop(key).close()
