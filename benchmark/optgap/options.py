"""Options: how a class declares them, how `name:option=value` is read, and how it is written back."""

import dataclasses
import math
import os
import types
import typing
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Union, get_args, get_origin

from annotated_types import Ge, Gt, Le, Lt

from optgap import limits
from optgap.errors import InputError, one_line, resolve

Positive = Annotated[float, Gt(0), Lt(math.inf)]
NonNegative = Annotated[float, Ge(0), Lt(math.inf)]
Count = Annotated[int, Ge(1)]
Steps = Annotated[int, Ge(1), Le(limits.STEPS)]

RESERVED = frozenset({"name", "access", "seeded", "pretrained"})


class Configurable:
    """A class whose annotated attributes are options. A subclass may change a default by assignment alone."""

    name: ClassVar[str]

    def __init__(self, **options: Any) -> None:
        vars(self).update(convert_options(type(self), options))

    def __repr__(self) -> str:
        return canonical_spec(type(self), given_options(self))


@cache
def option_types(cls: type) -> dict[str, Any]:
    try:
        hints = typing.get_type_hints(cls, include_extras=True)
    except NameError as error:
        raise InputError(f"an annotation of {cls.__name__} can't be read: {error}") from None
    return {
        name: hint
        for name, hint in hints.items()
        if name not in RESERVED and not name.startswith("_") and ClassVar not in (hint, get_origin(hint))
    }


def given_options(instance: Configurable) -> dict[str, Any]:
    cls: type = type(instance)
    return {name: value for name, value in vars(instance).items() if name in option_types(cls)}


def defaults(cls: Any) -> dict[str, Any]:
    """The defaults of the options that have one. Text stands for a path where the option is one."""
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    made = {f.name: f.default_factory() for f in fields if f.default_factory is not dataclasses.MISSING}
    found = made | {name: getattr(cls, name) for name in option_types(cls) if hasattr(cls, name)}
    return {
        name: convert(found[name], hint, f"the default of {name!r}")
        if _holds_path(hint) and found[name]
        else found[name]
        for name, hint in option_types(cls).items()
        if name in found
    }


def _holds_path(annotation: Any) -> bool:
    return annotation is Path or any(map(_holds_path, get_args(annotation)))


def typed_path(path: str | Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises on an unknown user)


def resolved_options(cls: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Every option's value, defaults included."""
    values = defaults(cls) | dict(given)
    if absent := [name for name in option_types(cls) if name not in values]:
        raise InputError(f"{cls.name} needs the option {absent[0]!r}: write {cls.name}:{absent[0]}=VALUE")
    return values


def convert_options(cls: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    hints, converted = option_types(cls), {}
    for typed, value in options.items():
        if typed not in hints and typed not in RESERVED and isinstance(getattr(cls, typed, None), str | int | float):
            raise InputError(f"unknown option {typed!r} of {cls.name}; annotate it in the class to make it one")
        name = resolve("option", typed, hints, f" of {cls.name}")
        if name in converted:
            raise InputError(f"option {name!r} of {cls.name} is given twice")
        converted[name] = convert(value, hints[name], f"option {name!r} of {cls.name}")
    return converted


def convert(value: Any, annotation: Any, what: str) -> Any:
    """The value as the annotated type, from text or from a TOML or Python value."""
    import pydantic

    try:
        adapter = pydantic.TypeAdapter(Annotated[annotation, None], config={"arbitrary_types_allowed": True})
        return adapter.validate_python(_as_meant(value, annotation))
    except pydantic.ValidationError as error:
        problem = error.errors()[0]["msg"].replace("Input should", "it should")
    except (ValueError, pydantic.PydanticUserError) as error:
        problem = one_line(error).removeprefix("ValueError: ")
    raise InputError(f"{what} can't be {value!r}: {problem}")


def _as_meant(value: Any, annotation: Any) -> Any:
    """Read the spellings that pydantic doesn't (4e6, [a,b], none, FULL), and refuse two that it does."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    text = value.strip() if isinstance(value, str) else None
    if origin is Annotated:
        return _as_meant(value, arguments[0])
    if origin in (Union, types.UnionType):
        kinds = [kind for kind in arguments if kind is not type(None)]
        if value is None or (len(kinds) < len(arguments) and text and text.casefold() == "none"):
            return None
        return _as_meant(value, kinds[0]) if len(kinds) == 1 else value
    if origin in (tuple, list):
        if text is not None:
            value = split_outside_brackets(text[1:-1] if text[:1] + text[-1:] in ("[]", "()") else text)
        items = value if isinstance(value, list | tuple) else [value]
        each = [kind for kind in arguments if kind is not ...] or [Any]
        return [_as_meant(item, each[min(place, len(each) - 1)]) for place, item in enumerate(items)]
    if origin is Literal and text is not None:
        return next((word for word in arguments if str(word).casefold() == text.casefold()), text)
    if origin in (int, float):
        try:
            number = Decimal(str(value).replace("−", "-"))
        except InvalidOperation:
            number = Decimal("nan")
        if number.is_nan():
            raise ValueError(f"it should be a number, such as {'5' if origin is int else '0.5'} or 4e6")
        whole = origin is int and number.adjusted() < 30 and number == number.to_integral_value()
        return int(number) if whole and number.is_finite() else float(number)
    if text and len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    return value if text is None else text


def split_outside_brackets(text: str) -> list[str]:
    """Split on the commas that no bracket and no pair of double quotes encloses."""
    parts, depth, start, quoted = [], 0, 0, False
    for position, character in enumerate(text):
        quoted ^= character == '"'
        if not quoted:
            depth += (character in "[(") - (character in "])")
            if character == "," and depth == 0:
                parts.append(text[start:position])
                start = position + 1
    if depth or quoted:
        raise InputError(f"a bracket or quote is not closed in {text!r}")
    return [part.strip() for part in [*parts, text[start:]] if part.strip()]


def parse_spec(spec: str) -> tuple[str, dict[str, str]]:
    """Split `name:option=value,option=value` into the name and its options, still as text."""
    name, _, rest = spec.partition(":")
    options: dict[str, str] = {}
    for part in split_outside_brackets(rest):
        option, equals, value = (piece.strip() for piece in part.partition("="))
        if not equals:
            raise InputError(f"{part!r} in {spec!r} is not option=value; write decimals as 0.5 and lists as [a,b]")
        if option in options:
            raise InputError(f"option {option!r} is given twice in {spec!r}")
        options[option] = value
    return name.strip(), options


def format_value(value: Any) -> str:
    """The text that `convert` reads back as this value."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(format_value, value))}]"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    text = value.as_posix() if isinstance(value, Path) else str(value)
    return f'"{text}"' if text != text.strip() or any(mark in text for mark in ",[]()'") else text


def canonical_spec(cls: Any, given: Mapping[str, Any]) -> str:
    """The name, and the options that differ from the class's defaults, sorted."""
    usual = defaults(cls)
    changed = [
        f"{name}={format_value(value)}"
        for name, value in sorted(given.items())
        if name not in usual or format_value(value) != format_value(usual[name])
    ]
    return f"{cls.name}:{','.join(changed)}" if changed else cls.name
