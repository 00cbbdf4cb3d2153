"""Where the published boards are: in the checkout, or in the installed package."""

from pathlib import Path

import optgap

PUBLISHED = ("paper", "full")
_PACKAGE = Path(optgap.__file__).parent


def published_folder() -> Path:
    in_checkout = _PACKAGE.parents[1] / "leaderboards"
    return in_checkout if _PACKAGE.parent.name == "benchmark" and in_checkout.is_dir() else _PACKAGE / "leaderboards"
