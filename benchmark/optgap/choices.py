"""A scenario or controller with its options: named, fingerprinted, and ready to send to a worker."""

import fnmatch
import hashlib
import pickle
import sys
import uuid
from collections.abc import Iterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle

from optgap import session, sources
from optgap.errors import InputError, one_line, unknown
from optgap.options import (
    RESERVED,
    Configurable,
    canonical_spec,
    convert_options,
    format_value,
    given_options,
    parse_spec,
    resolved_options,
    typed_path,
)
from optgap.registry import Registry, check_class
from optgap.sources import Sources

CONTENTS = "contents "
"""Stands before a path's digest, in place of the path."""


@dataclass(frozen=True)
class Wanted:
    """What the user asked for: a spec, a class or an instance. Its paths are relative to `folder`."""

    what: Any
    options: Mapping[str, Any] = field(default_factory=dict)
    label: str | None = None
    folder: Path = Path()


@dataclass(frozen=True)
class Parcel:
    """A choice in transit. Its pickle is made by the run itself, and is never stored."""

    pickled: bytes
    sources: Sources
    files: dict[str, str]
    """The digest of each path among the options."""
    moved: dict[str, str] = field(default_factory=dict)
    """Where those paths are on this machine, if it is another."""

    def verify(self) -> None:
        for path, digest in self.files.items():
            if content_digest(Path(self.moved.get(path, path))) != digest:
                raise RuntimeError(f"{Path(path).name} changed during the run; run again")

    def open(self) -> Any:
        self.verify()
        cls, settings, *options = pickle.loads(self.pickled)
        session.apply(settings)
        return _make(cls, *_map_paths(options, lambda path: Path(self.moved.get(str(path), str(path)))))


def _make(cls: Any, given: dict[str, Any], values: dict[str, Any]) -> Any:
    instance = cls(**given)
    vars(instance).update(values | vars(instance))  # the defaults as they were keyed
    return instance


class Choice:
    """With `live`, the class was passed as an object, and counts as it is now and not as its files say."""

    def __init__(self, cls: Any, given: dict[str, Any], wanted: Wanted, captured: Sources, live: bool = False):
        self.cls, self.spec, self.sources = cls, canonical_spec(cls, given), captured
        self.name = wanted.label or self.spec
        self._given = _map_paths(given, lambda path: (wanted.folder / typed_path(path)).absolute())
        self._values = _map_paths(resolved_options(cls, given), Path.absolute) | self._given
        self.files = {str(path): content_digest(path) for path in _paths(self._values)}
        by_content = _map_paths(self._values, lambda path: f"{CONTENTS}{self.files[str(path)]}")
        self.options = {name: format_value(value) for name, value in sorted(by_content.items())}
        self._whole = live and session.runs_other_code(captured)
        self._settings = session.settings(captured) if live and not self._whole else []
        self.source = captured.digest()
        # What has no source, or no faithful text, can't be recognised again: it gets a key of its own.
        if self._whole or not captured.modules or not session.is_plain(self._values):
            self.source = uuid.uuid4().hex[:20]
        reserved = [getattr(cls, name, None) for name in sorted(RESERVED)]
        self.identity = repr([cls.__qualname__, reserved, self.source, self.options, self._settings])

    @cached_property
    def parcel(self) -> Parcel:
        try:
            with session.pickled_whole(self.sources) if self._whole else nullcontext():
                pickled = cloudpickle.dumps((self.cls, self._settings, self._given, self._values))
        except Exception as error:
            raise InputError(f"{self.name} can't be sent to a worker process: {one_line(error)}") from None
        return Parcel(pickled, self.sources, self.files)

    def instance(self) -> Any:
        return _make(self.cls, self._given, self._values)


def choose(registry: Registry, kind: str, wanted: list[Wanted]) -> list[Choice]:
    """The choices that the user's items stand for. A glob adds only what is not there yet."""
    choices: dict[str, Choice] = {}
    named: set[str] = set()
    for item in wanted:
        for choice, by_glob in _expand(registry, kind, item):
            if (choice.name in named and not by_glob) or choices.get(choice.name, choice).spec != choice.spec:
                raise InputError(f"duplicate {kind} {choice.name!r}; drop one, or give each a label of its own")
            if not by_glob:
                named.add(choice.name)
            choices.setdefault(choice.name, choice)
    return list(choices.values())


def _expand(registry: Registry, kind: str, item: Wanted) -> Iterator[tuple[Choice, bool]]:
    if not isinstance(item.what, str):
        yield _from_object(registry, kind, item), False
        return
    name, options = parse_spec(item.what)
    if twice := options.keys() & item.options.keys():
        raise InputError(f"option {min(twice)!r} of {name} is given twice")
    names, by_glob = [name], any(mark in name for mark in "*?[")
    if by_glob:
        names = [known for known in registry.entries[kind] if fnmatch.fnmatchcase(known.casefold(), name.casefold())]
        if not names:
            raise unknown(kind, name, registry.entries[kind], " (the glob matches nothing)")
        if item.label and len(names) > 1:
            raise InputError(f"the label {item.label!r} can't name all that {name!r} matches")
    for each in names:
        entry = registry.find(kind, each)
        given = convert_options(entry.cls, {**options, **item.options})
        yield Choice(entry.cls, given, item, entry.capture()), by_glob


def _from_object(registry: Registry, kind: str, item: Wanted) -> Choice:
    is_instance = isinstance(item.what, Configurable)
    cls = type(item.what) if is_instance else item.what
    check_class(kind, cls)
    given = given_options(item.what) if is_instance else {}
    if is_instance:
        _require_remakeable(item.what, given)
    given = convert_options(cls, {**given, **item.options})
    entry, module = registry.entries[kind].get(cls.name), sys.modules.get(cls.__module__)
    if entry and entry.cls is cls:
        return Choice(cls, given, item, entry.capture())
    file = getattr(module, "__file__", None) or ""
    if cls.__module__ == "__main__" or not file.endswith(".py") or getattr(module, cls.__name__, None) is not cls:
        return Choice(cls, given, item, Sources({}))
    return Choice(cls, given, item, sources.capture({cls.__module__: Path(file)}), live=True)


def _require_remakeable(instance: Any, given: dict[str, Any]) -> None:
    """A worker makes its own instance from the options, which would lose anything else that was set on this one."""
    if not (extras := vars(instance).keys() - given.keys() - {"game"}):
        return
    remade: dict[str, Any] = {}
    with suppress(TypeError):
        remade = vars(type(instance)(**given))
    for name in sorted(extras):
        if name not in remade or cloudpickle.dumps(remade[name]) != cloudpickle.dumps(vars(instance)[name]):
            raise InputError(
                f"{instance.name} holds {name!r}, which its options don't give; make it an annotated option"
            )


def files_under(path: Path) -> dict[str, Path]:
    """A file, or all in a folder, by their names relative to it."""
    found = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    return {file.relative_to(path).as_posix(): file for file in found}


def content_digest(path: Path) -> str:
    parts = []
    try:
        for name, file in files_under(path).items():
            with file.open("rb") as stream:
                parts += [name.encode(), hashlib.file_digest(stream, "sha256").digest()]
    except OSError as error:
        raise InputError(f"can't read {str(path)!r}, which an option names: {error.strerror}") from None
    return sources.digest_of(parts)


def _map_paths(value: Any, change: Any) -> Any:
    if type(value) is dict:
        return {key: _map_paths(item, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_map_paths(item, change) for item in value)
    return change(value) if isinstance(value, Path) else value


def _paths(value: Any) -> list[Path]:
    found: list[Path] = []
    _map_paths(value, found.append)
    return found
