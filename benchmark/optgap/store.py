"""A result folder. A result is written once, under a name of its own, so that runs can share a folder."""

import os
import re
import shutil
import time
import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from optgap.errors import InputError
from optgap.records import DamagedError, Manifest, Result, RowPlan, decode, from_json, to_json
from optgap.sources import digest_of

_RESULT_NAME = re.compile(r"([0-9a-f]{20})-(\d{1,4})-([0-9a-f]{16})[0-9a-f]{6}\.result")
_MANIFEST_NAME = re.compile(r"[0-9a-f]{20}\.run")


@dataclass(frozen=True)
class Stored:
    result: Result
    path: Path

    @property
    def moment(self) -> int:
        return _moment(self.path.name)

    @property
    def files(self) -> Path:
        return self.path.with_suffix(".files")

    @property
    def log(self) -> Path:
        return self.path.with_suffix(".log")


@dataclass(frozen=True)
class Outcome:
    """All that a job sends back."""

    result: bytes
    log: bytes
    files: Mapping[str, bytes]


def write_atomically(path: Path, content: bytes) -> None:
    temporary = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with temporary.open("xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def require_own(path: Path, mark: bytes) -> None:
    """Refuse to replace a file that lacks the mark which optgap puts in what it writes."""
    if os.path.lexists(path) and (path.is_symlink() or not path.is_file() or mark not in path.read_bytes()):
        raise InputError(f"optgap did not write {str(path)!r} and won't replace it; move it, or use another folder")


def own_folder(path: Path) -> Path:
    """Make a folder inside a result folder, refusing a link, which could lead outside it."""
    if path.is_symlink():
        raise InputError(f"{str(path)!r} is a link, and optgap writes nothing outside the result folder")
    path.mkdir(exist_ok=True)
    return path


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self._jobs, self._runs = folder, folder / "jobs", folder / "runs"
        self._read: dict[str, Stored | None] = {}
        self.refresh()

    def refresh(self) -> None:
        """Notice the results that other processes have written."""
        self._names: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        for name in sorted(_listing(self._jobs), reverse=True):
            if parts := _RESULT_NAME.fullmatch(name):
                self._names[parts[1]][int(parts[2])].append(name)

    def latest(self, row: RowPlan, seed: int) -> Stored | None:
        """The job's newest result that is whole. A damaged one is as good as absent."""
        for name in self._names[row.key][seed]:
            if name not in self._read:
                self._read[name], path = None, self._jobs / name
                with suppress(DamagedError):
                    content = path.read_bytes() if path.is_file() else b""
                    self._read[name] = Stored(decode(content, str(path), row.paths), path)
            if self._read[name]:
                return self._read[name]
        return None

    def save(self, row: RowPlan, seed: int, outcome: Outcome, made: int | None = None) -> None:
        earlier = self._names[row.key][seed]
        # Later than any result already here, even one from a machine whose clock runs ahead.
        moment = max([made or time.time_ns(), *(_moment(name) + 1 for name in earlier[:1])])
        path = own_folder(self._jobs) / f"{row.key}-{seed}-{moment:016x}{uuid.uuid4().hex[:6]}.result"
        try:
            for name, content in outcome.files.items():
                file = path.with_suffix(".files") / name
                file.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(file, content)
            if outcome.log:
                write_atomically(path.with_suffix(".log"), outcome.log)
            write_atomically(path, outcome.result)  # last, so that a result never lacks its files
        except OSError:
            shutil.rmtree(path.with_suffix(".files"), ignore_errors=True)
            raise
        earlier.insert(0, path.name)

    def record(self, rows: list[RowPlan]) -> None:
        """Note that these rows are now the latest asked for."""
        self.folder.mkdir(parents=True, exist_ok=True)
        own_folder(self._jobs)
        started = max([time.time_ns(), *(m.started_ns + 1 for m in self._manifests().values() if m)])
        name = digest_of(f"{row.key} {row.seeds} {row.scenario} {row.controller}".encode() for row in rows)
        write_atomically(own_folder(self._runs) / f"{name}.run", to_json(Manifest(started, rows)).encode())

    def rows(self) -> list[RowPlan]:
        """Every row in the folder as its latest run had it, with any further seeds that were finished."""
        manifests = self._manifests()
        if damaged := [path for path, manifest in manifests.items() if manifest is None]:
            # Passing over it could bring back an older run's rows as if they were the latest.
            raise InputError(f"{str(damaged[0])!r} is damaged; repeat the run that wrote it, or remove the file")
        rows = {
            (row.split, row.scenario, row.controller): row
            for manifest in sorted(filter(None, manifests.values()), key=lambda manifest: manifest.started_ns)
            for row in manifest.rows
        }
        if not rows:
            problem = "holds no optgap results" if self.folder.is_dir() else "is not a folder"
            raise InputError(f"{str(self.folder)!r} {problem}")
        return [replace(row, seeds=self._seeds(row)) for row in rows.values()]

    def _seeds(self, row: RowPlan) -> int:
        seeds = row.seeds
        while self.latest(row, seeds):
            seeds += 1
        return seeds

    def _manifests(self) -> dict[Path, Manifest | None]:
        paths = [self._runs / name for name in _listing(self._runs) if _MANIFEST_NAME.fullmatch(name)]
        manifests: dict[Path, Manifest | None] = dict.fromkeys(paths)
        for path in filter(Path.is_file, paths):
            with suppress(DamagedError):
                manifests[path] = from_json(Manifest, path.read_bytes(), str(path))
        return manifests


def _moment(name: str) -> int:
    return int(name.split("-")[2][:16], 16)


def _listing(folder: Path) -> Iterable[str]:
    return (path.name for path in folder.iterdir()) if folder.is_dir() else ()
