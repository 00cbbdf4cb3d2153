"""How a class declares its options: `rate: Annotated[Positive, "what it means, and its unit"] = 20.0`."""

import annotationlib
import dataclasses
import inspect
import math
import re
import sys
import typing
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, ClassVar, get_args, get_origin

from annotated_types import Ge, Gt, Le, Lt

from optgap import limits
from optgap.contracts.conversion import convert, unaliased
from optgap.contracts.specs import format_value, plain_value
from optgap.errors import InputError
from optgap.wording import resolve

type Positive = Annotated[float, Gt(0), Lt(math.inf)]
type NonNegative = Annotated[float, Ge(0), Lt(math.inf)]
type Count = Annotated[int, Ge(1)]
type Steps = Annotated[int, Ge(1), Le(limits.STEPS)]

RESERVED = ("name", "access", "seeded", "pretrained")
_OPTIONS_HEADING = "\n\nOptions:\n"


class Configurable:
    """A class whose annotated attributes are options. A subclass may change a default by assignment alone.

    Args:
        **options: values for the options, which are converted by their annotations.
    """

    name: ClassVar[str]
    other_options: ClassVar[str | None] = None
    """The name of an option, a dict, that collects the options which the class doesn't declare."""

    def __init__(self, **options: Any) -> None:
        vars(self).update(convert_options(type(self), options))

    def __init_subclass__(cls) -> None:
        """Add the options to the docstring, for `help()`."""
        super().__init_subclass__()
        with suppress(InputError):  # an annotation may name what its module has yet to define
            if lines := [f"    {name}: {meaning}" for name, meaning in meanings(cls).items() if meaning]:
                cls.__doc__ = description(cls) + _OPTIONS_HEADING + "\n".join(lines)

    def __repr__(self) -> str:
        return canonical_spec(type(self), given_options(self))


def description(cls: type) -> str:
    """The class's docstring as its author wrote it."""
    return inspect.cleandoc((cls.__doc__ or "").partition(_OPTIONS_HEADING)[0])


@cache
def option_types(cls: Any) -> dict[str, Any]:
    """Each option's annotation. The class's other annotations may name what only a type checker imports."""
    written = {name: (hint, base) for base in reversed(cls.__mro__) for name, hint in written_annotations(base).items()}
    try:
        return {
            name: evaluated(hint, base)
            for name, (hint, base) in written.items()
            if name not in RESERVED and not name.startswith("_") and not _is_class_variable(hint)
        }
    except NameError as error:
        raise InputError(f"an annotation of {cls.__name__} can't be read: {error}") from None


def written_annotations(owner: Any) -> dict[str, Any]:
    """A class's or a function's own, in which a name that is not defined stays a reference."""
    return annotationlib.get_annotations(owner, format=annotationlib.Format.FORWARDREF)


def _is_class_variable(hint: Any) -> bool:
    if isinstance(hint, str):
        return bool(re.match(r"(\w+\.)?ClassVar\b", hint))
    return ClassVar in (hint, get_origin(hint))


def evaluated(hint: Any, owner: type) -> Any:
    """An annotation of this class, with no text or reference left in it."""
    holder = SimpleNamespace(__annotations__={"hint": hint})
    module = getattr(sys.modules.get(owner.__module__), "__dict__", {})
    # The module's names come before the class's, where an option's default may hide its type: `date: date`.
    return typing.get_type_hints(holder, dict(vars(owner)), module, include_extras=True)["hint"]


def meanings(cls: Any) -> dict[str, str]:
    """What each option means: the last text in its annotation."""
    return {name: _meaning(hint) for name, hint in option_types(cls).items()}


def _meaning(hint: Any) -> str:
    hint = unaliased(hint)
    if get_origin(hint) is not Annotated:
        return ""
    kind, *notes = get_args(hint)
    return next((note for note in reversed(notes) if isinstance(note, str)), None) or _meaning(kind)


def given_options(instance: Any) -> dict[str, Any]:
    """The options that were set on an instance, in its dict or in a dataclass's slots."""
    cls: Any = type(instance)
    held = {*vars(instance), *getattr(cls, "__slots__", ())}
    return {name: getattr(instance, name) for name in option_types(cls) if name in held}


def defaults(cls: Any) -> dict[str, Any]:
    """The defaults of the options that have one. Text stands for a path where the option is one."""
    hints = option_types(cls)
    found = {}
    for field in dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ():
        if field.default_factory is not dataclasses.MISSING:
            found[field.name] = field.default_factory()
        elif field.default is not dataclasses.MISSING:
            found[field.name] = field.default
    for name in hints:
        if hasattr(cls, name) and not inspect.ismemberdescriptor(getattr(cls, name)):
            found[name] = getattr(cls, name)
        if isinstance(found.get(name), str | list | tuple) and _holds_path(hints[name]) and found[name]:
            found[name] = convert(found[name], hints[name], f"the default of {name!r}")
    return {name: found[name] for name in hints if name in found}


def _holds_path(annotation: Any) -> bool:
    annotation = unaliased(annotation)
    return annotation is Path or any(map(_holds_path, get_args(annotation)))


def resolved_options(cls: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Every option's value, defaults included."""
    values = defaults(cls) | dict(given)
    for name in option_types(cls):
        if name not in values:
            raise InputError(f"{cls.name} needs the option {name!r}: write {cls.name}:{name}=VALUE")
    return values


def convert_options(cls: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options under their declared names and types."""
    hints = option_types(cls)
    converted = {}
    others = {}
    for typed, value in options.items():
        if cls.other_options and typed.casefold().replace("-", "_") not in hints:
            others[typed] = value
            continue
        if typed not in hints and typed not in RESERVED and isinstance(getattr(cls, typed, None), str | int | float):
            raise InputError(f"unknown option {typed!r} of {cls.name}; annotate it in the class to make it one")
        name = resolve("option", typed, hints, f" of {cls.name}")
        if name in converted:
            raise InputError(f"option {name!r} of {cls.name} is given twice")
        converted[name] = convert(value, hints[name], f"option {name!r} of {cls.name}")
    if others:
        others = {name: plain_value(value) if isinstance(value, str) else value for name, value in others.items()}
        converted[cls.other_options] = dict(sorted((converted.get(cls.other_options, {}) | others).items()))
    return converted


def canonical_spec(cls: Any, given: Mapping[str, Any]) -> str:
    """The name, and the options that differ from the class's defaults, sorted."""
    usual = defaults(cls)
    changed = {
        name: value
        for name, value in given.items()
        if name not in usual or format_value(value) != format_value(usual[name])
    }
    changed |= changed.pop(cls.other_options, {})
    texts = [f"{name}={format_value(changed[name])}" for name in sorted(changed)]
    return f"{cls.name}:{','.join(texts)}" if texts else cls.name
