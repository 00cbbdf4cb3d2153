"""The start of any call that runs plugin code in a worker."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from optgap.installation import OPTGAP, package_digest
from optgap.loading.code import compiling_with, kept_source_compiler
from optgap.loading.transport import Parcel, other_version
from optgap.running.inside.messages import Origin
from optgap.simulation.seeding import seed_globals


@contextmanager
def entered(scratch: Path, origin: Origin, parcels: list[Parcel]) -> Iterator[dict[str, str]]:
    """Within this, the parcels can be opened. It gives the digest of each further module of the user's, as it loads."""
    if origin.core != package_digest(OPTGAP):
        raise other_version()
    seed_globals("import")
    late: dict[str, str] = {}
    with compiling_with(kept_source_compiler([parcel.code for parcel in parcels], scratch, late)):
        yield late
