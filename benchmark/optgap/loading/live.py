"""Objects that the user passes from Python, pickled by value: a job scores them as they are now.

cloudpickle does most of it. Here the user's own modules count as the running script does, a function keeps its
module for its globals, and modules that a function imports when it is called go along too.
"""

import multiprocessing
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

from optgap.hashing import digest
from optgap.loading.imports import imported_names
from optgap.loading.ownership import own_modules
from optgap.loading.pickling import Pickler

_MODULE_FACTS = ("__file__", "__package__", "__path__")
_CODE_FACTS = ("co_code", "co_consts", "co_names", "co_varnames", "co_freevars", "co_flags", "co_exceptiontable")


class Packed(NamedTuple):
    """`digest` is the same in any process for the same code and data. `code_digest` leaves out all data but plain
    constants, and so what a game has cached or counted."""

    pickled: bytes
    digest: str
    code_digest: str


def pack(value: Any) -> Packed:
    own = own_modules()
    imported: dict[str, ModuleType] = {}
    with ExitStack() as undo:
        for name in own.keys() - cloudpickle.list_registry_pickle_by_value():
            if own[name].__name__ == name:
                cloudpickle.register_pickle_by_value(own[name])
                undo.callback(cloudpickle.unregister_pickle_by_value, own[name])
        while True:
            fingerprint = _Fingerprint()
            fingerprinted = fingerprint.bytes_of((value, imported))
            names = {name for each in fingerprint.by_value for name in _imports(each)} & own.keys()
            if names <= imported.keys():
                break
            imported = {name: own[name] for name in sorted(names | imported.keys())}
        pickled = _Sender().bytes_of((value, fingerprint.by_value, imported))
        code = _Fingerprint().bytes_of([_code_and_constants(each) for each in fingerprint.by_value])
        return Packed(pickled, digest([fingerprinted]), digest([code]))


def _code_and_constants(item: Any) -> list[Any]:
    if isinstance(item, type):
        code, values = None, [value for name, value in sorted(vars(item).items()) if not name.startswith("_")]
    else:
        code, values = item.__code__, [item.__globals__.get(name) for name in item.__code__.co_names]
    return [code, *(value for value in values if type(value) in (bool, int, float, str))]


def unpack(pickled: bytes) -> Any:
    """In a job. Functions and classes get their places in their modules, where `multiprocessing` looks for them."""
    value, by_value, _ = pickle.loads(pickled)
    for each in by_value:
        if each.__qualname__.isidentifier() and each.__module__ in sys.modules:
            vars(sys.modules[each.__module__]).setdefault(each.__qualname__, each)
    # A spawned child starts empty, and unpickles its parent's `_config` before its own work.
    multiprocessing.current_process()._config[digest([pickled])] = _ForChildren(pickled)  # type: ignore[attr-defined]
    return value


class _ForChildren:
    """Unpickling it unpacks the same objects in a child process."""

    def __init__(self, pickled: bytes, is_unpacked: bool = True) -> None:
        self._pickled = pickled
        if not is_unpacked:
            unpack(pickled)

    def __reduce__(self) -> tuple[Any, ...]:
        return _ForChildren, (self._pickled, False)


class _Sender(Pickler):
    def __init__(self) -> None:
        super().__init__()
        self._by_value = {*cloudpickle.list_registry_pickle_by_value(), "__main__"}

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, ModuleType) and item.__name__ in self._by_value - {"__main__"}:
            contents = {name: value for name, value in vars(item).items() if not name.startswith("__")}
            return _module, (item.__name__, self.facts(vars(item))), contents
        reduced = super().reducer_override(item)
        if isinstance(item, FunctionType) and reduced is not NotImplemented:
            make, (code, _, *rest), *state = reduced
            if (name := item.__globals__.get("__name__")) in self._by_value:
                return make, (code, _Globals(name, self.facts(item.__globals__)), *rest), *state
        return reduced

    def facts(self, module: dict[str, Any]) -> dict[str, Any]:
        """Where a module lives. Not so for the script, or a job's child processes would run it again."""
        facts = {name: module[name] for name in _MODULE_FACTS if name in module and module["__name__"] != "__main__"}
        return facts | ({"__path__": list(facts["__path__"])} if "__path__" in facts else {})


class _Fingerprint(_Sender):
    """Its bytes are never loaded. They leave out what differs between processes: paths, ids, and the order of sets."""

    def __init__(self) -> None:
        super().__init__()
        self.by_value: list[Any] = []

    def facts(self, module: dict[str, Any]) -> dict[str, Any]:
        return {}

    def persistent_id(self, item: Any) -> int | None:
        """Text as a number, since a pickle otherwise shows which equal texts are one object."""
        if type(item) in (set, frozenset) and all(type(each) in (str, int) for each in item):
            item = repr(sorted(map(repr, item)))
        return int(digest([item]), 16) if type(item) is str else None

    def reducer_override(self, item: Any) -> Any:
        if type(item).__module__.startswith("numba.") and hasattr(item, "py_func"):  # it has an id of its own
            return list, ([item.py_func, getattr(item, "targetoptions", None)],)
        if isinstance(item, CodeType):
            return list, ([getattr(item, name) for name in _CODE_FACTS],)
        reduced = super().reducer_override(item)
        if not isinstance(item, type | FunctionType) or reduced is NotImplemented or len(reduced) < 3:
            return reduced
        self.by_value.append(item)
        if isinstance(item, FunctionType):
            return reduced
        members = {name: value for name, value in reduced[2][0].items() if name != "__slotnames__"}
        enum_values = [member.value for member in getattr(item, "__members__", {}).values()]
        return list, ([item.__qualname__, item.__bases__, enum_values],), members


class _Globals:
    def __init__(self, name: str, facts: dict[str, Any]) -> None:
        self.arguments = (name, facts)

    def __reduce__(self) -> tuple[Any, ...]:
        return _globals_of, self.arguments


def _globals_of(name: str, facts: dict[str, Any]) -> dict[str, Any]:
    return vars(_module(name, facts))


def _module(name: str, facts: dict[str, Any]) -> ModuleType:
    """The job's module of this name. It starts empty, and holds what is sent."""
    module = sys.modules.setdefault(name, ModuleType(name))
    vars(module).update(facts)
    parent, _, last = name.rpartition(".")
    if parent:
        setattr(_module(parent, _parent_facts(facts)), last, module)
    return module


def _parent_facts(facts: dict[str, Any]) -> dict[str, Any]:
    place = facts["__path__"][0] if "__path__" in facts else facts.get("__file__")
    return {"__path__": [os.path.dirname(place)]} if place else {}  # noqa: PTH120


def _imports(item: Any) -> Iterator[str]:
    if isinstance(item, FunctionType):
        yield from imported_names(item.__code__, item.__globals__.get("__package__"))
