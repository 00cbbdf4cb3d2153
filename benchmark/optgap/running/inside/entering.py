"""The start of any call that runs plugin code in a worker."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from optgap.contracts.options import given_options
from optgap.loading.code import compiling_with, kept_source_compiler
from optgap.loading.transport import Parcel, other_version
from optgap.loading.versions import core_digest
from optgap.running.inside.messages import Origin
from optgap.running.inside.recorder import Recorder
from optgap.simulation.seeding import seed_globals


@contextmanager
def entered(scratch: Path, origin: Origin, parcels: list[Parcel]) -> Iterator[Recorder]:
    """Within this, the parcels can be opened, and what is read is recorded."""
    if origin.core != core_digest():
        raise other_version()
    covered = [str(scratch)]
    for parcel in parcels:
        covered += [source.path for source in parcel.code.sources.values()]
        covered += [parcel.moved.get(path, path) for path in parcel.files]
    recorder = Recorder(scratch / "inputs", covered, origin.working_folder, origin.mirror)
    recorder.start()
    seed_globals("import")
    with compiling_with(kept_source_compiler([parcel.code for parcel in parcels], scratch)):
        yield recorder


def record_named_files(recorder: Recorder, instance: object) -> None:
    """A text option may name a file that a library opens natively, out of the recorder's sight."""
    for value in given_options(instance).values():
        if isinstance(value, str) and os.path.isfile(value):  # noqa: PTH113 (Path.is_file raises on a long text)
            recorder.read(value)
