"""Result folders are shared, so what goes into one says nothing of whose machine it ran on."""

import getpass
import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

_USER = "<user>"
_VARIABLE = "<variable>"
_HOMES = r"(?:/home/|/Users/|[A-Za-z]:\\+Users\\+)[\w.@-]+"
_SHORTEST_NAME = 3
_LOOKED_UP = re.compile(
    r"""(?:environ\[|environ\.get\(|getenv\()['"](\w+)          # a line of a traceback
      | <frozen\ os>.*\nKeyError:\ '(\w+)'                      # a variable that is not set
    """,
    re.VERBOSE,
)


def scrubbed(text: str, log: str = "") -> str:
    """The text without home folders, the user's name, and the variables that are set or that the `log` looks up."""
    looked_up = {name for pair in _LOOKED_UP.findall(log) for name in pair}
    names = {name for name in os.environ if not name.islower() or "_" in name} | looked_up
    text = re.sub(rf"(?<![\w.]){_HOMES}", "~", _without_home(text))
    return _words(frozenset(names)).sub(_VARIABLE, anonymous_path(text))


def anonymous_path(path: str) -> str:
    """A path without the user's home and name, which `personal_path` puts back."""
    return _words(frozenset({_user_name()} - {"root"})).sub(_USER, _without_home(path))


def personal_path(path: str) -> Path:
    return Path(os.path.expanduser(path.replace(_USER, _user_name())))  # noqa: PTH111 (which never raises)


def _without_home(text: str) -> str:
    home = os.path.expanduser("~").rstrip(os.sep)  # noqa: PTH111
    return re.sub(rf"(?<![\w.]){re.escape(home)}(?![\w-])", "~", text) if home else text


def _user_name() -> str:
    with suppress(OSError):
        return getpass.getuser()
    return ""


@lru_cache(maxsize=16)
def _words(words: frozenset[str]) -> re.Pattern[str]:
    """Matches each where it is not part of a longer word."""
    choices = sorted((re.escape(word) for word in words if len(word) >= _SHORTEST_NAME), key=len, reverse=True)
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(choices) or '(?!)'})(?![^\W_])")
