"""Records what a job reads: files, folders, environment variables and libraries.

Python's audit hooks show what is opened or listed. Asking whether a file exists, reading a variable, and
safetensors' native opening raise no such event, so those three are wrapped. The record is a file, which the
job's forked children append to as well.
"""

import fnmatch
import json
import os
import sys
import threading
from collections.abc import Callable, Iterable
from functools import cache, wraps
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

import safetensors.numpy

from optgap.loading.ownership import OPTGAP, PYTHON, file_of, library_version, owners
from optgap.running.inside.inputs import presence_of, stamp_of, state_of, variables_digest
from optgap.storage.records import ABSENT, PRESENT, REWRITTEN, Inputs

_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/")
_CACHE_SUFFIXES = (".pyc", ".nbi", ".nbc")
_ASKS_FOR_A_STAMP = {"watched", "stat", "getmtime", "getctime", "getsize"}
"""The ways to `os.stat` that give a file's time or size. The first is its own wrapper."""
_OWN_STACK = {
    *(OPTGAP, "numba", "llvmlite", "numpy", "scipy", "tianshou", "gymnasium", "pydantic"),
    *("torch", "sympy", "mpmath", "fsspec"),
}
"""The libraries that optgap runs on. What they read from the environment are their own settings."""
_PASSING_VARIABLES = (
    *("_", "OLDPWD", "SHLVL", "TMPDIR", "TEMP", "TMP", "COLUMNS", "LINES", "TERM*", "SSH_*", "TMUX*", "XDG_SESSION*"),
    *("PYTEST_*", "OPTGAP_LEDGER", "SLURM_*JOB_ID", "SLURM_JOBID", "PYTHONHASHSEED", "MALLOC_*", "*_THREADS"),
    "NUMBA_CACHE_DIR",
)
"""Those that describe a terminal or a process, or that a worker sets itself."""
_INHERITED_VARIABLES = dict(os.environ)
"""As the run has them, before the libraries that a worker imports add their own."""


class Recorder:
    """`covered` are the files and folders that need no record: the key has them, or the job itself makes them.

    `mirror` is the folder under which a cluster put copies of the run's files, and `working_folder` the run's.
    """

    def __init__(self, log: Path, covered: Iterable[str], working_folder: str, mirror: str) -> None:
        self._log = log
        self._covered = tuple(f"{path}{os.sep}" for path in covered)
        self._working_folder = working_folder
        self._started_in = str(Path.cwd())
        self._mirror = mirror
        self._seen: set[tuple[str, str]] = set()
        self._thread = threading.local()
        log.touch()

    def start(self) -> None:
        """There is no way back: the process ends with its job."""
        sys.addaudithook(self._audit)
        os.stat = self._watching(os.stat, self._probed)
        for supported in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if os.stat.__wrapped__ in supported:  # type: ignore[attr-defined]
                supported.add(os.stat)
        variables: Any = type(os.environ)
        variables.__getitem__ = self._watching(variables.__getitem__, self._looked_up)
        safe_open = self._watching(safetensors.safe_open, self.read)
        for name in {"safetensors", "safetensors.numpy", "safetensors.torch"} & sys.modules.keys():
            vars(sys.modules[name])["safe_open"] = safe_open

    def _watching(self, function: Callable[..., Any], observer: Callable[..., None]) -> Callable[..., Any]:
        @wraps(function, updated=())
        def watched(*arguments: Any, **keywords: Any) -> Any:
            self._observe(observer, *arguments, *keywords.values())
            return function(*arguments, **keywords)

        return watched

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS:
            self._observe(getattr(self, _EVENTS[event]), *arguments)

    def _observe(self, observer: Callable[..., None], *arguments: Any) -> None:
        if getattr(self._thread, "is_observing", False):  # the record's own reading and writing
            return
        self._thread.is_observing = True
        try:
            observer(*arguments)
        finally:
            self._thread.is_observing = False

    def opened(self, path: Any, mode: Any, flags: int) -> None:
        if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            self.read(path)
        if flags & (os.O_WRONLY | os.O_RDWR):
            self._note_path("wrote", path, lambda file: "")

    def read(self, path: Any, *_: Any) -> None:
        if not _caller().is_importing:
            self._note_path("read", path, state_of)

    def listed(self, path: Any) -> None:
        caller = _caller(stop_at_import=True)
        if not caller.is_importing and OPTGAP not in caller.libraries:
            self._note_path("listed", path or ".", lambda folder: state_of(folder + "/"))

    def scanned(self, path: Any) -> None:
        """An entry's `stat` can't be wrapped, so code that holds the entries counts as asking for all their stamps."""
        self.listed(path)
        caller = _caller(stop_at_import=True)
        if not caller.libraries and caller.called == self._audit.__name__ and not isinstance(path, int):
            folder = Path(os.fsdecode(path or "."))
            for entry in folder.iterdir() if folder.is_dir() else ():
                if entry.name != "__pycache__":
                    self._note_path("stamped", entry, stamp_of)

    def _probed(self, path: Any, *_: Any) -> None:
        caller = _caller(stop_at_import=True)
        if caller.libraries:
            return
        self._note_path("probed", path, presence_of)
        if caller.called in _ASKS_FOR_A_STAMP:
            self._note_path("stamped", path, stamp_of)

    def _looked_up(self, variables: Any, name: Any) -> None:
        name = os.fsdecode(name) if isinstance(name, bytes) else name
        if (
            isinstance(name, str)
            and _OWN_STACK.isdisjoint(_caller(stop_at_import=True).libraries)
            and not _is_passing(name)
        ):
            self._note("variable", name, lambda name: "")

    def _note_path(self, kind: str, path: Any, state: Callable[[str], str]) -> None:
        if not isinstance(path, str | bytes | os.PathLike):
            return
        file = os.path.abspath(os.fsdecode(path))  # noqa: PTH100 (it must not follow links)
        is_the_systems = (file + os.sep).startswith(_SYSTEM_FOLDERS) and not file.startswith("/dev/shm/")
        if is_the_systems or (file + os.sep).startswith(self._covered) or file.endswith(_CACHE_SUFFIXES):
            return
        if not _owners(file) and not Path(file).parent.name.endswith((".dist-info", ".egg-info")):
            self._note(kind, file, state)

    def _note(self, kind: str, name: str, state: Callable[[str], str]) -> None:
        if (kind, name) not in self._seen:
            self._seen.add((kind, name))
            with self._log.open("ab", buffering=0) as log:
                log.write(json.dumps([kind, name, state(name)]).encode() + b"\n")

    def inputs(self, place: str, earlier: list[Inputs]) -> Inputs:
        """All that was read so far, here or `earlier`, in building the games."""
        self._thread.is_observing = True
        libraries, modules = loaded_code()
        for file in modules:  # such as a compiled one, which Python does not open itself
            self._note_path("read", file, state_of)
        notes = [json.loads(line) for line in self._log.read_bytes().splitlines()]
        files, stamps = _files_and_stamps(notes)
        files = {self._relative(file): state for file, state in files.items()}
        stamps = {self._relative(file): stamp for file, stamp in stamps.items()}
        names = {name for kind, name, _ in notes if kind == "variable"}
        versions = {name: str(library_version(name)) for name in sorted(libraries)}
        for each in earlier:
            files |= each.files
            stamps |= each.stamps
            names.update(each.variables)
            versions |= each.libraries
        values = variables_digest(sorted(names), _INHERITED_VARIABLES)
        return Inputs(files, place, sorted(names), values, versions, stamps)

    def _relative(self, file: str) -> str:
        """Without the machine's own folders, which mean nothing elsewhere."""
        base = self._started_in
        name = file
        if self._mirror and file.startswith(self._mirror):
            base = self._working_folder
            name = file.removeprefix(self._mirror)
        if Path(name).drive == Path(base).drive:
            name = os.path.relpath(name, base)
        return Path(name).as_posix() + ("/" if file.endswith("/") else "")


_EVENTS = {
    "open": "opened",
    "os.listdir": "listed",
    "os.scandir": "scanned",
    "sqlite3.connect": "read",
    "ctypes.dlopen": "read",
}


def _files_and_stamps(notes: list[list[str]]) -> tuple[dict[str, str], dict[str, str]]:
    """Each input's state and stamp when the job first met it. What the job wrote before reading it is no input."""
    files: dict[str, str] = {}
    stamps: dict[str, str] = {}
    written: set[str] = set()
    for kind, name, state in notes:
        if kind == "wrote":
            written.add(name)
        elif kind == "listed":
            files.setdefault(name + "/", state)
        elif kind in ("read", "probed") and name not in written and files.get(name, PRESENT) == PRESENT:
            files[name] = state
        elif kind == "stamped" and name not in written and state != ABSENT:
            stamps.setdefault(name, state)
    for name, state in list(files.items()):
        if state == ABSENT and presence_of(name) == PRESENT:  # it was made on the way, and a rerun would find it
            files[name] = REWRITTEN + state_of(name) if Path(name).is_file() else PRESENT
        elif name in written and state not in (ABSENT, PRESENT):
            files[name] = REWRITTEN + state
    return files, stamps


def loaded_code() -> tuple[set[str], list[str]]:
    """The libraries that are loaded, and the files of the user's own modules."""
    libraries = {PYTHON}
    files = []
    settled: set[str] = set()
    for name, module in sorted(sys.modules.items()):
        if name.partition(".")[0] in settled or not (file := file_of(module)):
            continue
        if found := _owners(file):
            libraries.update(found)
            settled.add(name)
        else:
            files.append(file)
    return libraries - {OPTGAP}, files


class _Caller(NamedTuple):
    libraries: tuple[str, ...]
    """Whose code, other than Python's own, is nearest on the stack. There are none for the user's."""
    is_importing: bool
    """Whether a library is being imported."""
    called: str = ""
    """The function that the user's code called."""


def _caller(stop_at_import: bool = False) -> _Caller:
    """With `stop_at_import`, the import system's own searches count as optgap's."""
    frame: FrameType | None = sys._getframe(1)
    nearest = None
    called = ""
    while frame:
        file = frame.f_code.co_filename
        if stop_at_import and nearest is None and "importlib" in file:
            return _Caller((OPTGAP,), True)
        if file != __file__ and not file.startswith("<frozen") and (found := _owners(file)) != (PYTHON,):
            nearest = found if nearest is None else nearest
            if not found:
                break
            if frame.f_code.co_name == "<module>":
                return _Caller(nearest, True)
        called = frame.f_code.co_name
        frame = frame.f_back
    return _Caller((OPTGAP,) if nearest is None else nearest, False, called)


_owners = cache(owners)


@cache
def _is_passing(name: str) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in _PASSING_VARIABLES)
