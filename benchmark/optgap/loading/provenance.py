"""Where a result came from. None of this is part of its key."""

import importlib.metadata
import json
import os
import platform
import re
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

import optgap

_LIBRARIES = ("numpy", "scipy", "numba", "torch", "tianshou", "gymnasium")
_CODE_FOLDERS = ("benchmark", "scenarios", "controllers")


@cache
def provenance() -> dict[str, str]:
    return {
        "optgap": optgap.__version__,
        "commit": _commit(),
        "python": platform.python_version(),
        **{name: importlib.metadata.version(name) for name in _LIBRARIES},
        "hardware": f"{_processor()}, {os.cpu_count()} cores, {platform.system()} {platform.machine()}",
    }


def _commit() -> str:
    checkout = Path(optgap.__file__).parents[2]
    if (checkout / ".git").exists():
        with suppress(OSError):
            git = ["git", "-C", str(checkout)]
            head = subprocess.run([*git, "rev-parse", "HEAD"], capture_output=True, text=True).stdout.strip()
            edited = subprocess.run([*git, "diff", "--quiet", "HEAD", "--", *_CODE_FOLDERS], capture_output=True)
            return head + ("+edits" if edited.returncode else "")
    origin = json.loads(importlib.metadata.distribution("optgap").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id", "unknown")


def _processor() -> str:
    with suppress(OSError):
        if named := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return named[1]
    return platform.processor()
