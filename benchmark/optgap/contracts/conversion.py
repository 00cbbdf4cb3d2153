"""Turns what a user typed into the type that an annotation declares."""

import types
from decimal import Decimal, InvalidOperation
from functools import cache
from typing import Annotated, Any, Literal, TypeAliasType, Union, get_args, get_origin

from optgap.contracts.specs import parse_spec, plain_value, split_outside_brackets
from optgap.errors import InputError
from optgap.wording import one_line

_MOST_DIGITS = 30  # of a whole number: 1e999999999 must not be written out


def convert(value: Any, annotation: Any, what: str) -> Any:
    """The value as the annotated type, from text or from a TOML or Python value. `what` names it in an error."""
    import pydantic  # not at the top, so that `optgap list` does without it

    try:
        return _adapter(annotation).validate_python(_as_meant(value, annotation))
    except pydantic.ValidationError as error:
        problem = error.errors()[0]["msg"].replace("Input should", "it should")
    except (ValueError, TypeError) as error:
        problem = one_line(error).removeprefix("ValueError: ")
    raise InputError(f"{what} can't be {value!r}: {problem}")


def unaliased(annotation: Any) -> Any:
    """What the name of a `type` statement stands for."""
    return unaliased(annotation.__value__) if isinstance(annotation, TypeAliasType) else annotation


@cache
def _adapter(annotation: Any) -> Any:
    import pydantic

    return pydantic.TypeAdapter(Annotated[annotation, None], config={"arbitrary_types_allowed": True})


def _as_meant(value: Any, annotation: Any) -> Any:
    """Read the spellings that pydantic doesn't (4e6, [a,b], none, FULL), and refuse two that it does (nan, true)."""
    annotation = unaliased(annotation)
    origin = get_origin(annotation) or annotation
    arguments = get_args(annotation)
    if isinstance(value, str):
        value = value.strip()
    if origin is Annotated:
        return _as_meant(value, arguments[0])
    if origin is Union:
        return _optional(value, arguments)
    if origin in (tuple, list):
        return _sequence(value, arguments)
    if origin in (int, float):
        return _number(value, whole=origin is int)
    if not isinstance(value, str):
        return value
    if origin is Literal:
        return next((word for word in arguments if str(word).casefold() == value.casefold()), value)
    if origin is dict:
        items = parse_spec(":" + value.removeprefix("{").removesuffix("}"))[1]
        return {key: plain_value(item) for key, item in items.items()}
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    return value[1:-1] if is_quoted else value


def _optional(value: Any, alternatives: tuple[Any, ...]) -> Any:
    kinds = [kind for kind in alternatives if kind is not types.NoneType]
    says_none = isinstance(value, str) and value.casefold() == "none"
    if value is None or (says_none and types.NoneType in alternatives):
        return None
    return _as_meant(value, kinds[0]) if len(kinds) == 1 else value


def _sequence(value: Any, item_types: tuple[Any, ...]) -> list[Any]:
    if isinstance(value, str):
        is_bracketed = value[:1] + value[-1:] in ("[]", "()")
        value = split_outside_brackets(value[1:-1] if is_bracketed else value)
    items = value if isinstance(value, list | tuple) else [value]
    kinds = [kind for kind in item_types if kind is not ...] or [Any]
    return [_as_meant(item, kinds[min(place, len(kinds) - 1)]) for place, item in enumerate(items)]


def _number(value: Any, whole: bool) -> int | float:
    try:
        number = Decimal(str(value).replace("−", "-"))
    except InvalidOperation:
        number = Decimal("nan")
    if number.is_nan():
        raise ValueError(f"it should be a number, such as {'5' if whole else '0.5'} or 4e6")
    if whole and number.is_finite() and number.adjusted() < _MOST_DIGITS and number == number.to_integral_value():
        return int(number)
    return float(number)
