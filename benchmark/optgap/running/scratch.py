"""Temporary folders that go even if the run is hung up or killed."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Its input closes when the run dies. The jobs then need a moment to die too.
_JANITOR = "import sys; sys.stdin.read(); import shutil, time; time.sleep(0.5); shutil.rmtree(sys.argv[1], True)"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="optgap-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        with subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _JANITOR, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=folder.anchor,
            start_new_session=True,
        ) as janitor:
            try:
                yield folder
            finally:
                janitor.kill()
