"""The access tracks, which say what a controller is handed. Each also gets what those before it do."""

TRACKS = ("transitions", "nominal", "simulator", "oracle")
RANKED_TRACKS = TRACKS[:-1]


def allows(access: str, track: str) -> bool:
    """Whether a controller with this access gets what the track gives."""
    return TRACKS.index(access) >= TRACKS.index(track)
