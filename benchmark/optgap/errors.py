"""The errors that users meet, and the wording that they share."""

import difflib
import traceback
from collections.abc import Iterable
from pathlib import Path

from optgap.sources import is_local


class InputError(ValueError):
    """Bad input. The command line prints it as one line and exits with status 2."""


class AccessError(RuntimeError):
    """A controller reached for something outside its access track."""

    @classmethod
    def needing(cls, track: str, what: str) -> "AccessError":
        return cls(f'{what} needs access = "{track}" on the controller')


class BudgetError(RuntimeError):
    """A controller took more training steps than its budget allows."""


class PolicyError(ValueError):
    """A policy gave an action of the wrong shape, or one that is not finite."""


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
    folded = name.strip().casefold().replace("-", "_")
    for candidate in valid:
        if candidate.casefold().replace("-", "_") == folded:
            return candidate
    raise unknown(kind, name, valid, where)


def printable(text: str) -> str:
    """The text without the control characters that would steer a terminal or break a line."""
    return "".join(character if character.isprintable() else " " for character in text)


def one_line(error: BaseException) -> str:
    text = " ".join(str(error).split())[:500]
    if isinstance(error, InputError | PolicyError):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def place_of(error: BaseException) -> str:
    """Where in the user's own files the error arose."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        if file.is_file() and is_local(frame.filename) and not file.is_relative_to(Path(__file__).parent):
            return f" ({file.name}, line {frame.lineno})"
    return ""
