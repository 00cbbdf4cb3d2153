"""The files that a job takes to another machine, and the job as it is to be run there."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from importlib.machinery import PathFinder
from pathlib import Path

from optgap.loading.code import Code, Source
from optgap.loading.imports import imported_names
from optgap.loading.ownership import owners
from optgap.loading.transport import Parcel
from optgap.running.inside.messages import GameOrder, JobOrder


def modules_within_reach(code: Code) -> dict[str, Source]:
    """The user's modules that this code has loaded or names in an import statement, and those that they name.

    Only a cluster needs this foresight: a job there can't fetch a module when it comes to import it.
    """
    found = dict(code.sources)
    waiting = list(found)
    while waiting:
        importer = waiting.pop()
        for name in _imports(importer, found[importer]):
            if name not in found and (file := _own_file(name, [*code.folders, *sys.path])):
                found[name] = Source(file, Path(file).read_bytes())
                waiting.append(name)
    return found


def _imports(module: str, source: Source) -> Iterator[str]:
    package = module if Path(source.path).stem == "__init__" else module.rpartition(".")[0]
    with suppress(SyntaxError, ValueError, ImportError):  # importing it will say so, if it is ever imported
        yield from imported_names(compile(source.text, source.path, "exec", dont_inherit=True), package)


def _own_file(name: str, folders: list[str]) -> str | None:
    *packages, last = name.split(".")
    spec = PathFinder.find_spec(last, [str(Path(folder, *packages)) for folder in folders])
    return spec.origin if spec and spec.origin and spec.origin.endswith(".py") and not owners(spec.origin) else None


def mirrored(mirror: Path, path: str | Path) -> Path:
    """Where a file of the run's machine is put on a worker's."""
    return mirror.joinpath(*Path(path).parts[1:])


def relocated(order: JobOrder, mirror: Path, modules: dict[str, dict[str, Source]]) -> JobOrder:
    """The order with its files in the mirror. `modules` are those within reach of each plugin, by its root."""

    def parcel_here(parcel: Parcel) -> Parcel:
        moved = {path: str(mirrored(mirror, path)) for path in parcel.files}
        return replace(parcel, code=_code_here(parcel.code, mirror, modules[parcel.code.root]), moved=moved)

    def game_here(game: GameOrder) -> GameOrder:
        return GameOrder(parcel_here(game.scenario), mirrored(mirror, game.solved))

    return replace(
        order,
        origin=replace(order.origin, mirror=str(mirror)),
        controller=parcel_here(order.controller),
        fitted_on=game_here(order.fitted_on),
        scored_on=[game_here(game) for game in order.scored_on],
    )


def _code_here(code: Code, mirror: Path, modules: dict[str, Source]) -> Code:
    """Where the machine has the files itself, it uses those, beside any data that they come with."""
    if all(Path(source.path).is_file() for source in modules.values()):
        return code
    folders = list(code.folders)
    for name, source in modules.items():
        file = mirrored(mirror, source.path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(source.text)
        depth = name.count(".") + (Path(source.path).stem == "__init__")
        folders.append(str(Path(source.path).parents[depth]))
    sources = {name: Source(str(mirrored(mirror, each.path)), each.text) for name, each in code.sources.items()}
    return Code(code.root, sources, tuple(str(mirrored(mirror, folder)) for folder in dict.fromkeys(folders)))
