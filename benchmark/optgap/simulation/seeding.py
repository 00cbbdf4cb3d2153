"""The global random generators, which plugins may use without seeding them."""

import random
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import numpy as np


class _SeedTorchOnImport:
    """Seeds torch when a plugin imports it late. Importing it for every job would cost seconds."""

    seed = 0

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "torch" else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_seed(module: ModuleType) -> None:
                execute(module)
                module.manual_seed(self.seed)

            spec.loader.exec_module = execute_and_seed  # type: ignore[method-assign]
        return spec


_late_torch = _SeedTorchOnImport()


def seed_globals(*key: int | str) -> None:
    """Seed Python, NumPy, and torch on every device."""
    seed = zlib.crc32(repr(key).encode())
    _late_torch.seed = seed
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
    elif _late_torch not in sys.meta_path:
        sys.meta_path.insert(0, _late_torch)


def globals_untouched() -> bool:
    """Whether nothing has drawn from Python's or NumPy's global generator since `seed_globals`. It spends a draw."""
    seed = _late_torch.seed
    return random.random() == random.Random(seed).random() and np.random.rand() == np.random.RandomState(seed).rand()


@contextmanager
def globals_restored() -> Iterator[None]:
    """Put the generators back afterwards, so that validating does not make training repeat its draws."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        if _late_torch not in sys.meta_path:
            undo.callback(_stop_seeding_torch)
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_rng_state, torch.get_rng_state())
            if torch.cuda.is_initialized():
                undo.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
            if torch.backends.mps.is_available():
                undo.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
        yield


def _stop_seeding_torch() -> None:
    if _late_torch in sys.meta_path:
        sys.meta_path.remove(_late_torch)
