"""A result folder. A result is written once, under a name of its own, so that runs can share a folder."""

import re
import shutil
import time
import uuid
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from optgap.errors import InputError
from optgap.hashing import digest
from optgap.privacy import anonymous_path, scrubbed
from optgap.storage.files import own_folder, write_atomically
from optgap.storage.formats import DamagedError, decode, encode, from_json, to_json
from optgap.storage.packs import read_pack
from optgap.storage.records import Manifest, Result, RowPlan

_RESULT_NAME = re.compile(r"([0-9a-f]{20})-(\d{1,4})-([0-9a-f]{16})[0-9a-f]{6}\.result")
_MANIFEST_NAME = re.compile(r"[0-9a-f]{20}\.run")


@dataclass(frozen=True)
class StoredResult:
    """`path` is where it is or, if it is packed or only in memory, would be."""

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

    @property
    def failed(self) -> bool:
        return self.result.status == "failed"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._decoded: dict[str, StoredResult | None] = {}
        self._pack = read_pack(folder)
        self.refresh()

    def refresh(self) -> None:
        """Notice the results that other processes have written."""
        self._names: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        for name in sorted(self._listing("jobs"), reverse=True):
            if parts := _RESULT_NAME.fullmatch(name):
                self._names[parts[1]][int(parts[2])].append(name)

    def _listing(self, part: str) -> set[str]:
        loose = {path.name for path in (self.folder / part).glob("*")}
        return loose | {name.removeprefix(f"{part}/") for name in self._pack if name.startswith(f"{part}/")}

    def _read(self, part: str, name: str) -> bytes:
        """A file's bytes, or none if it can't be had."""
        path = self.folder / part / name
        if path.is_file():
            return path.read_bytes()
        return self._pack.get(f"{part}/{name}", b"")

    def history(self, row: RowPlan) -> dict[int, list[StoredResult]]:
        """Each seed's whole results, the newest first. A damaged one is as good as absent."""
        for name in {name for names in self._names[row.key].values() for name in names} - self._decoded.keys():
            path = self.folder / "jobs" / name
            self._decoded[name] = None
            with suppress(DamagedError):
                self._decoded[name] = StoredResult(decode(self._read("jobs", name), str(path), row.paths), path)
        return {
            seed: [stored for name in names if (stored := self._decoded[name])]
            for seed, names in self._names[row.key].items()
        }

    def save(
        self, row: RowPlan, seed: int, result: Result, log: bytes, files: Mapping[str, bytes], made: int | None = None
    ) -> StoredResult:
        """`made` is the moment of a result that is copied."""
        result, log = _fit_to_share(result, log)
        content = encode(result)
        earlier = self._names[row.key][seed]
        # Later than any result already here, even one from a machine whose clock runs ahead.
        moment = max([made or time.time_ns(), *(_moment(name) + 1 for name in earlier[:1])])
        path = own_folder(self.folder / "jobs") / result_name(row, seed, moment)
        stored = StoredResult(decode(content, str(path), row.paths), path)
        try:
            write_files(stored, files)
            if log:
                write_atomically(stored.log, log)
            write_atomically(path, content)  # last, so that a result never lacks its files
        except OSError:
            shutil.rmtree(stored.files, ignore_errors=True)
            raise
        self._decoded[path.name] = stored
        earlier.insert(0, path.name)
        return stored

    def next_start(self) -> int:
        """Now, or just after the latest run here if that one's clock ran ahead."""
        starts = [manifest.started_ns + 1 for manifest in self._manifests().values() if manifest]
        return max([time.time_ns(), *starts])

    def record(self, manifest: Manifest, shard: str = "") -> None:
        """Note that these rows are now the latest asked for. `shard` tells a run's shards apart."""
        self.folder.mkdir(parents=True, exist_ok=True)
        own_folder(self.folder / "jobs")
        path = own_folder(self.folder / "runs") / _manifest_name(manifest.rows, shard)
        write_atomically(path, to_json(manifest).encode())

    def last_time(self, rows: list[RowPlan], shard: str) -> Manifest | None:
        """The record of the last run that asked for just this."""
        return self._manifest(_manifest_name(rows, shard))

    @property
    def has_runs(self) -> bool:
        return any(map(_MANIFEST_NAME.fullmatch, self._listing("runs")))

    def runs(self) -> list[Manifest]:
        """Every run's record, the earliest first."""
        manifests = self._manifests()
        if damaged := [self.folder / "runs" / name for name, manifest in manifests.items() if manifest is None]:
            # Passing over it could bring back an older run's rows as if they were the latest.
            raise InputError(f"{str(damaged[0])!r} is damaged; repeat the run that wrote it, or remove the file")
        return sorted(filter(None, manifests.values()), key=lambda manifest: manifest.started_ns)

    def _manifests(self) -> dict[str, Manifest | None]:
        return {name: self._manifest(name) for name in sorted(self._listing("runs")) if _MANIFEST_NAME.fullmatch(name)}

    def _manifest(self, name: str) -> Manifest | None:
        with suppress(DamagedError):
            return from_json(Manifest, self._read("runs", name), str(self.folder / "runs" / name))
        return None


def write_files(stored: StoredResult, files: Mapping[str, bytes]) -> None:
    if files:
        own_folder(own_folder(stored.files.parent) / stored.files.name)
    for name, content in files.items():
        (stored.files / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(stored.files / name, content)


def _fit_to_share(result: Result, log: bytes) -> tuple[Result, bytes]:
    printed = log.decode(errors="backslashreplace")
    modules = {anonymous_path(file): text for file, text in result.dependencies.modules.items()}
    shared = replace(
        result,
        reason=result.reason and scrubbed(result.reason, printed),
        remarks=[scrubbed(remark) for remark in result.remarks],
        reported={anonymous_path(name): figure for name, figure in result.reported.items()},
        curve_names=list(map(anonymous_path, result.curve_names)),
        dependencies=replace(result.dependencies, modules=modules),
    )
    return shared, scrubbed(printed, printed).encode() if log else b""


def result_name(row: RowPlan, seed: int, moment: int) -> str:
    return f"{row.key}-{seed}-{moment:016x}{uuid.uuid4().hex[:6]}.result"


def _manifest_name(rows: list[RowPlan], shard: str) -> str:
    return digest([shard, *(f"{row.key} {row.seeds} {row.scenario} {row.controller}" for row in rows)]) + ".run"


def _moment(name: str) -> int:
    return int(name.split("-")[2][:16], 16)
