"""How modules that this process has loaded differ from their files.

A worker imports a class's modules afresh. So that it scores the class that the user passed, what she has
changed since importing them, or has not yet reloaded, must go along.
"""

import enum
import importlib
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import cloudpickle

from optgap.sources import Sources, is_local

Setting = tuple[str, str, str, Any]
"""A module, a class in it or "", an attribute, and its value."""


def is_plain(value: Any, also: tuple[type, ...] = (Path, enum.Enum)) -> bool:
    """Whether a value's text says all there is to say of it."""
    if type(value) in (list, tuple, dict):
        return all(is_plain(item, also) for item in (value.items() if isinstance(value, dict) else value))
    return value is None or isinstance(value, (str, int, float, *also))


def _attributes(captured: Sources) -> Iterator[Setting]:
    for name in sorted(captured.modules.keys() & sys.modules.keys()):
        for attribute, value in vars(sys.modules[name]).items():
            yield name, "", attribute, value
            if isinstance(value, type) and value.__module__ == name and not issubclass(value, enum.Enum):
                yield from ((name, attribute, *member) for member in vars(value).items())


def settings(captured: Sources) -> list[Setting]:
    """The numbers and texts that the modules and their classes hold now."""
    return [s for s in _attributes(captured) if s[2].isidentifier() and s[2][:2] != "__" and is_plain(s[3], ())]


def apply(chosen: list[Setting]) -> None:
    for name, cls, attribute, value in chosen:
        module = importlib.import_module(name)
        if owner := getattr(module, cls, None) if cls else module:
            setattr(owner, attribute, value)


def runs_other_code(captured: Sources) -> bool:
    """Whether a function was replaced, or its file edited, since it was imported."""

    def within(code: CodeType) -> Iterator[CodeType]:
        yield code
        yield from (inner for part in code.co_consts if isinstance(part, CodeType) for inner in within(part))

    try:
        compiled = [compile(m.text or b"", m.path, "exec", dont_inherit=True) for m in captured.modules.values()]
    except SyntaxError:
        return True
    on_disk = {code for module in compiled for code in within(module)}
    functions = [s[3] for s in _attributes(captured) if isinstance(s[3], FunctionType)]
    return any(_is_users(function) and function.__code__ not in on_disk for function in functions)


def _is_users(function: FunctionType) -> bool:
    file, package = function.__code__.co_filename, (function.__module__ or "").partition(".")[0]
    return package == "__main__" or (package != "optgap" and Path(file).is_file() and is_local(file))


@contextmanager
def pickled_whole(captured: Sources) -> Iterator[None]:
    """Make cloudpickle send what these modules hold, and not just their names."""
    with ExitStack() as stack:
        for module in (sys.modules[name] for name in captured.modules if name in sys.modules):
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield
