"""The access tracks. Each is the set of things that it hands a controller, besides transitions."""

from enum import Enum, auto

from optgap.errors import AccessError


class Grant(Enum):
    MODEL = auto()
    """The nominal model, and the hidden state while training."""
    SIMULATOR = auto()
    TRUTH = auto()
    """The true model, and the hidden state while acting."""


TRACKS: dict[str, frozenset[Grant]] = {
    "transitions": frozenset(),
    "nominal": frozenset({Grant.MODEL}),
    "simulator": frozenset({Grant.MODEL, Grant.SIMULATOR}),
    "oracle": frozenset(Grant),
}
RANKED_TRACKS = tuple(track for track, grants in TRACKS.items() if Grant.TRUTH not in grants)


def allows(access: str, grant: Grant) -> bool:
    return grant in TRACKS[access]


def needs(grant: Grant, what: str) -> AccessError:
    """The error for reaching beyond one's track."""
    track = next(track for track in TRACKS if allows(track, grant))
    return AccessError(f'{what} needs access = "{track}" on the controller')
