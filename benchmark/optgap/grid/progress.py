"""How far a solve has come. In the user's own process that is a bar, and in a worker a file that the run watches."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

SLOW_SECONDS = 1.5
listener: ContextVar[Callable[[float], object] | None] = ContextVar("listener", default=None)
"""If it is set, it is told the share that is done, in place of the bar."""


@contextmanager
def counting(total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function that takes the work just done. Nothing is shown until the work has proved slow."""
    started = time.monotonic()
    done = 0
    show = listener.get()

    def advance(work: int) -> None:
        nonlocal done, show
        done += work
        if time.monotonic() - started > SLOW_SECONDS:
            show = show or shown.enter_context(_bar())
            show(done / total)

    with ExitStack() as shown:
        yield advance


@contextmanager
def _bar() -> Iterator[Callable[[float], object]]:
    from rich import console, progress

    screen = console.Console(stderr=True)
    with progress.Progress(
        console=screen, transient=True, disable=not (screen.is_jupyter or sys.stderr.isatty())
    ) as bar:
        task = bar.add_task("Solving the game", total=1)
        yield lambda share: bar.update(task, completed=share)
