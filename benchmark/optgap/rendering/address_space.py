"""vl-convert draws with V8, which reserves 64 GB of addresses, and aborts the process if it can't have them."""

import sys

_RESERVED = 64 * 2**30
_OURS = 16 * 2**30


def cannot_draw() -> str | None:
    """Why Vega can't run in this process, if it can't."""
    if sys.platform != "linux":  # no other system enforces such a limit
        return None
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit == resource.RLIM_INFINITY or limit > _RESERVED + _OURS:
        return None
    return f"drawing needs 80 GB of address space, and `ulimit -v` allows {limit / 2**30:.0f} GB"
