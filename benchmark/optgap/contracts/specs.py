"""The grammar of `name:option=value,option=value`."""

import os
import re
from pathlib import Path
from typing import Any

from optgap.errors import InputError


def parse_spec(spec: str) -> tuple[str, dict[str, str]]:
    """Split a spec into its name and its options, still as text."""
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


def split_outside_brackets(text: str) -> list[str]:
    """Split on the commas that no bracket and no pair of double quotes encloses."""
    parts = [""]
    depth = 0
    quoted = False
    for character in text:
        if character == '"':
            quoted = not quoted
        elif character in "[({" and not quoted:
            depth += 1
        elif character in "])}" and not quoted:
            depth -= 1
        if character == "," and depth == 0 and not quoted:
            parts.append("")
        else:
            parts[-1] += character
    if depth or quoted:
        raise InputError(f"a bracket or quote is not closed in {text!r}")
    return [part.strip() for part in parts if part.strip()]


def format_value(value: Any) -> str:
    """An option's value as a spec has it. Reading that text back gives the value, if it is a plain one."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(format_value, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}={format_value(item)}" for key, item in value.items()) + "}"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, str | Path):
        text = value.as_posix() if isinstance(value, Path) else str(value)
    else:  # without an address in memory, which would differ between processes
        text = " ".join(re.sub(r" at 0x\w+", "", str(getattr(value, "__name__", value))).split())
    needs_quotes = text != text.strip() or any(mark in text for mark in ",[](){}'")
    return f'"{text}"' if needs_quotes else text


def plain_value(text: str) -> Any:
    """What a value stands for where nothing declares its type: a number, a switch, a list, a table or text."""
    ends = text[:1] + text[-1:]
    if ends in ("[]", "()"):
        return [plain_value(item) for item in split_outside_brackets(text[1:-1])]
    if ends == "{}":
        return {key: plain_value(item) for key, item in parse_spec(":" + text[1:-1])[1].items()}
    if ends in ('""', "''"):
        return text[1:-1]
    try:
        number = float(text)
    except ValueError:
        return {"true": True, "false": False, "none": None}.get(text.casefold(), text)
    return int(number) if number.is_integer() else number


def typed_path(path: str | Path) -> Path:
    """A path as a user types it, with ~ for the home folder."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"{path!r:.60} is not a path")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises on an unknown user)
