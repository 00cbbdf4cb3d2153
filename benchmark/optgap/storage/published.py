"""Where the published boards are: in the checkout, or in the installed package."""

from pathlib import Path

import optgap
from optgap.storage.store import Store

PUBLISHED = ("paper", "full")
_PACKAGE = Path(optgap.__file__).parent


def published_folder() -> Path:
    in_checkout = _PACKAGE.parents[1] / "leaderboards"
    return in_checkout if _PACKAGE.parent.name == "benchmark" and in_checkout.is_dir() else _PACKAGE / "leaderboards"


def result_folder(typed: Path) -> Path:
    """The folder itself, or the published board of that name if no results lie there."""
    name = str(typed).casefold()
    return published_folder() / name if name in PUBLISHED and not Store(typed).has_runs else typed
