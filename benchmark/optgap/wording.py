"""The wording that error messages share."""

import difflib
from collections.abc import Iterable

from optgap.errors import InputError

_LONGEST_MESSAGE = 500


def unknown(kind: str, name: str, valid: Iterable[str], where: str = "") -> InputError:
    """The error for a name that is not among the valid ones, with the nearest of them."""
    nearest = difflib.get_close_matches(name, list(valid), n=1, cutoff=0)
    hint = f"the nearest is {nearest[0]!r}" if nearest else "there are none"
    return InputError(f"unknown {kind} {name!r}{where}; {hint}")


def resolve(kind: str, name: str, valid: Iterable[str], where: str = "") -> str:
    """The valid name that was meant, whatever the letter case and whether typed with - or _."""
    valid = list(valid)
    if name in valid:
        return name
    folded = str(name).strip().casefold().replace("-", "_")
    for candidate in valid:
        if candidate.casefold().replace("-", "_") == folded:
            return candidate
    raise unknown(kind, str(name), valid, where)


def printable(text: str) -> str:
    """The text without the control characters that would steer a terminal or break a line."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else " " for character in text)


def one_line(error: BaseException) -> str:
    """An exception in one line. Those of ours that are written for users go without their type."""
    text = " ".join(str(error).split())[:_LONGEST_MESSAGE]
    if isinstance(error, InputError):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def counted(count: int, noun: str) -> str:
    """Such as "1 seed" or "2,000 paths"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def some(names: list[str], most: int) -> str:
    """The first few, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
