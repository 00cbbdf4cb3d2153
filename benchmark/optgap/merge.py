"""Joins result folders."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from optgap.board import Board, draw_up
from optgap.choices import files_under
from optgap.errors import InputError
from optgap.records import RowPlan
from optgap.store import Outcome, Store, Stored
from optgap.tables import require_writable, write_board


def merge(folders: list[Path], out: Path, with_files: bool = True) -> list[Board]:
    """Copy each folder's current results into `out`, beside its own, and write its boards."""
    target = Store(out)
    stores = [target] * (out / "runs").is_dir() + [Store(folder) for folder in folders]
    holders: dict[tuple[str, str, str], list[tuple[Store, RowPlan]]] = defaultdict(list)
    for store in stores:
        for row in store.rows():
            same_name = holders[row.split, row.scenario, row.controller]
            if same_name and same_name[0][1].key != row.key:
                raise InputError(
                    f"can't merge {row.scenario} / {row.controller}: {_difference(same_name[0][1], row)} "
                    f"between {str(same_name[0][0].folder)!r} and {str(store.folder)!r}"
                )
            same_name.append((store, row))
    rows = [replace(held[0][1], seeds=max(row.seeds for _, row in held)) for held in holders.values()]
    splits = sorted({row.split for row in rows})
    for split in splits:
        require_writable(out, split)
    newest = [
        (row, seed, max(found, key=lambda stored: (stored.result.status != "failed", stored.moment)))
        for row, held in zip(rows, holders.values(), strict=True)
        for seed in range(row.seeds)
        if (found := [stored for store, _ in held if (stored := store.latest(row, seed))])
    ]
    target.record(rows)
    for row, seed, best in newest:
        present = target.latest(row, seed)
        if present is None or present.moment != best.moment:
            target.save(row, seed, _outcome(best, with_files), best.moment)
    boards = [draw_up(target, [row for row in rows if row.split == split]) for split in splits]
    for board in boards:
        write_board(board, out)
    return boards


def _outcome(stored: Stored, with_files: bool) -> Outcome:
    def own(path: Path) -> bool:
        """A link in a stranger's folder could point at any file of ours."""
        return path.is_file() and path.resolve().is_relative_to(stored.path.parents[1].resolve())

    files = files_under(stored.files) if with_files and stored.files.is_dir() else {}
    log = stored.log.read_bytes() if with_files and own(stored.log) else b""
    return Outcome(
        stored.path.read_bytes(), log, {name: file.read_bytes() for name, file in files.items() if own(file)}
    )


def _difference(first: RowPlan, second: RowPlan) -> str:
    def covered(row: RowPlan) -> dict[str, object]:
        return {
            "the budget": row.budget,
            "the number of paths": row.paths,
            **{f"the scenario's option {name}": value for name, value in row.scenario_options.items()},
            **{f"the controller's option {name}": value for name, value in row.controller_options.items()},
            **{f"the source of the {part}": digest for part, digest in row.sources.items()},
        }

    one, other = covered(first), covered(second)
    differing = [name for name in one | other if one.get(name) != other.get(name)]
    return (
        " and ".join(f"{name} differs ({one.get(name)}, {other.get(name)})" for name in differing[:3])
        or "the class differs"
    )
