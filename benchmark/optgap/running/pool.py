"""Several workers, each driven by a thread."""

import queue
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, Self

from optgap.running.worker import Worker


class Pool:
    """By default there is a worker for each core that this process may use, within a container's quota."""

    def __init__(self, size: int | None) -> None:
        from loky import cpu_count  # not at the top, since a run that is all cached has no pool

        self._stop = threading.Event()
        self._workers = [Worker(self._stop) for _ in range(size or cpu_count())]
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        for worker in reversed(self._workers):
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(len(self._workers))

    def prepare(self, preloads: Iterable[Iterable[str]]) -> None:
        """Start a worker for each of the first calls to come, so that all import their libraries side by side."""
        for worker, preload in zip(self._workers, preloads, strict=False):
            worker.prepare(preload)

    def map(self, function: Callable[[Worker, Any], Any], items: Iterable[Any]) -> list[Any]:
        """The function's answers, in the order in which they come. The first error is raised at once."""

        def with_a_worker(item: Any) -> Any:
            worker = self._idle.get()
            try:
                return function(worker, item)
            finally:
                self._idle.put(worker)

        futures = [self._threads.submit(with_a_worker, item) for item in items]
        return [future.result() for future in as_completed(futures)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._stop.set()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.close()
