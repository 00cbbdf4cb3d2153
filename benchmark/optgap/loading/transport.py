"""A scenario or controller on its way to a job. The pickle is made by the run itself, and is never stored."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from optgap.installation import package_digest
from optgap.loading import live
from optgap.loading.code import Code, import_plugin
from optgap.loading.paths import Contents, map_paths, paths_in
from optgap.loading.registry import registered


@dataclass(frozen=True)
class Parcel:
    """pickled: what `instantiate` takes, but with the class's name in its place if it is to be found in `code`.
    built_in: the digest of each of optgap's own plugin packages that it uses.
    files: what each path among the options held.
    moved: where those paths are on this machine, if it is another.
    """

    kind: str
    code: Code
    pickled: bytes
    built_in: dict[str, str]
    files: dict[str, Contents]
    moved: dict[str, str] = field(default_factory=dict)

    def open(self, scratch: Path) -> Any:
        """In a job: the instance."""
        if any(package_digest(package) != digest for package, digest in self.built_in.items()):
            raise other_version()
        self.require_unchanged_files()
        what, *options = live.unpack(self.pickled)
        if isinstance(what, str):
            classes = registered(import_plugin(self.code, scratch))[self.kind]
            what = {cls.name: cls for cls in classes}[what]
        return instantiate(what, *map_paths(options, self._here))

    def require_unchanged_files(self) -> None:
        for path, contents in self.files.items():
            if path not in self.moved and not contents.still_holds(Path(path)):
                raise RuntimeError(f"{Path(path).name} changed during the run; run again")

    def _here(self, path: Path) -> Path:
        return Path(self.moved.get(str(path), path))


def instantiate(what: Any, given: dict[str, Any], defaults: dict[str, Any]) -> Any:
    """An instance of a class with the `given` options, or an instance as it is, with its paths made absolute.

    The `defaults` are set too, as they were when the key was made.
    """
    instance = what(**given) if isinstance(what, type) else what
    for name, value in (defaults | given).items():
        is_unset = name not in vars(instance) and name in defaults
        if is_unset or (paths_in(value) and (name in defaults or instance is what)):
            object.__setattr__(instance, name, value)  # it may be a frozen dataclass
    return instance


def other_version() -> RuntimeError:
    return RuntimeError("the worker has another version of optgap than the run; install the same, or restart")
