"""The digests of optgap's own code, and of an installed plugin's."""

from pathlib import Path

from optgap.hashing import source_digest
from optgap.loading.ownership import OPTGAP, package_path

SCORING_CODE = (
    "compiling.py",
    "errors.py",
    "gym.py",
    "hashing.py",
    "limits.py",
    "plugins.py",
    "wording.py",
    "contracts",
    "lq",
    "simulation",
    "loading",
    "storage/records.py",
    "running/inside",
)
"""All that a job runs, and so all of the core that a result's key covers. A test holds this list to that."""


def core_digest() -> str:
    root = package_path(OPTGAP)
    files = [file for part in SCORING_CODE for file in python_files(root / part)]
    return source_digest({file.relative_to(root).as_posix(): file.read_bytes() for file in files})


def package_digest(name: str) -> str:
    root = package_path(name)
    return source_digest({file.relative_to(root.parent).as_posix(): file.read_bytes() for file in python_files(root)})


def python_files(path: Path) -> list[Path]:
    return sorted(path.rglob("*.py")) if path.is_dir() else [path]
