"""A board as text: for the terminal, and as JSON, Markdown and CSV. All are made from the same records."""

import csv
import html
import io
import itertools
import json
import re
import textwrap
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from tabulate import tabulate

from optgap.board import COLUMNS, Board
from optgap.errors import InputError, printable
from optgap.records import FORMAT, DamagedError, from_json
from optgap.store import require_own, write_atomically

Record = dict[str, Any]
MARK = "Written by optgap"
_MARKS = {"json": MARK, "md": MARK, "csv": ",".join(COLUMNS[:6])}
_RIGHT_ALIGNED = ("rank", "seeds", "regret", "payoff", "RMSE", "gap closed", "games", "relative regret")
LEAST_SHARE = 1e-6
SCALE = (
    "Relative regret is regret as a share of the idle policy's: 1 is no better than doing nothing, and 0 is "
    "optimal. Across games it is the geometric mean, with shares below 1e-6 counted as 1e-6, over the solved "
    "games that the controller ran on."
)


def number(value: float | None, digits: int = 3) -> str:
    if value is None:
        return ""
    return re.sub(r"e([+-])0", r"e\1", f"{value + 0.0:.{digits}g}" if abs(value) > 1e-17 else "0")


def interval(low: float | None, high: float | None, digits: int = 3) -> str:
    return "" if low is None or high is None else f"[{number(low, digits)}, {number(high, digits)}]"


def notes(record: Record) -> list[str]:
    """What a reader must know before trusting the row."""
    if record["status"] != "ok":
        return [f"{record['status']}: {record['reason']}"]
    warnings = {
        "pretrained, outside the budget": record["pretrained"],
        "the interval is for this seed only": record["this_seed_only"],
        "its realised payoff disagrees with its payoff: the scenario's solver is wrong": record["realised_disagrees"],
        f"clipped on {record['clipped_share']:.0%} of paths; the optimum ignores the action limit": (
            record["access"] == "oracle" and record["optimum"] is not None and record["clipped_share"] >= 0.05
        ),
        "unranked: its paths or game differ from the other rows'": not record["rank"] and record["access"] != "oracle",
    }
    return [warning for warning, applies in warnings.items() if applies]


def heading(records: list[Record]) -> str:
    known = next((record for record in records if record["optimum"] is not None), None)
    paths = " or ".join(f"{count:,}" for count in sorted({record["paths"] for record in records}))
    facts = [f"optimum {number(known['optimum'], 6)}"] if known else []
    facts += [f"floor {number(known['floor'])}"] if known and known["floor"] else []
    return ", ".join([*facts, f"{paths} paths"])


def cells(records: list[Record]) -> list[dict[str, str]]:
    """One scenario's rows as people read them. Columns that would be empty are left out."""
    measure, digits = ("regret", 3) if any(record["optimum"] is not None for record in records) else ("payoff", 5)
    table = []
    for record in records:
        row = {
            "rank": str(record["rank"] or ("" if record["status"] == "ok" else record["status"])),
            "controller": record["controller"],
            "access": record["access"],
            "seeds": str(record["seeds"]),
            measure: number(record[measure], digits),
            "95% interval": interval(record[f"{measure}_low"], record[f"{measure}_high"], digits),
            "payoff": number(record["payoff"], 5),
            "RMSE": number(record["action_rmse"]),
            "gap closed": "" if record["gap_closed"] is None else number(round(record["gap_closed"], 3)),
        }
        table.append(row)
    shown = [name for name in table[0] if name == "rank" or any(row[name] for row in table)]
    return [{name: row[name] for name in shown} for row in table]


def by_scenario(records: list[Record]) -> list[tuple[str, list[Record]]]:
    return [(name, list(group)) for name, group in itertools.groupby(records, lambda record: record["scenario"])]


def overview(records: list[Record]) -> list[dict[str, str]]:
    """Each controller across the solved games, the best first. Empty for a single game."""
    shares = defaultdict(list)
    for record in records:
        if record["relative_regret"] is not None:
            shares[record["controller"], record["access"]].append(max(record["relative_regret"], LEAST_SHARE))
    means = {key: geometric_mean(values) for key, values in shares.items() if len(values) > 1}
    return [
        {
            "controller": name,
            "access": access,
            "games": str(len(shares[name, access])),
            "relative regret": number(mean, 2),
        }
        for (name, access), mean in sorted(means.items(), key=lambda item: item[1])
    ]


def _table(rows: list[dict[str, str]], style: str) -> str:
    alignment = ["right" if name in _RIGHT_ALIGNED else "left" for name in rows[0]]
    return tabulate(rows, "keys", style, disable_numparse=True, colalign=alignment)


def terminal(records: list[Record]) -> str:
    parts = []
    for scenario, group in by_scenario(records):
        rows = [{name: printable(text) for name, text in row.items()} for row in cells(group)]
        remarks = [printable(f"  {record['controller']}: {note}") for record in group for note in notes(record)]
        parts.append("\n".join([f"{printable(scenario)}  ({heading(group)})", _table(rows, "simple"), *remarks]))
    if across := [{name: printable(text) for name, text in row.items()} for row in overview(records)]:
        parts.append(f"Across games\n{_table(across, 'simple')}\n{textwrap.fill(SCALE, 100)}")
    return "\n\n".join([*parts, "Ranks are within an access track; rows that a paired test can't separate share one."])


def _markdown_text(text: str) -> str:
    """Users' text, with nothing left in it that Markdown or HTML would act on."""
    text = re.sub(
        r"([\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_])|(?<=:)/(?=/)|(?<=www)\.|@)",
        r"\\\1",
        html.escape(printable(text), False),
    )
    return re.sub(r"^(\s*\d*)([-+.)])", r"\1\\\2", text.strip())


def markdown(records: list[Record], split: str) -> str:
    parts = [f"<!-- {MARK} from the JSON board. -->\n# Leaderboard ({split} paths)"]
    if across := [row | {"controller": _markdown_text(row["controller"])} for row in overview(records)]:
        parts += ["## Across games", SCALE, _table(across, "pipe")]
    for scenario, group in by_scenario(records):
        rows = [row | {"controller": _markdown_text(row["controller"])} for row in cells(group)]
        remarks = [
            f"- {_markdown_text(record['controller'] + ': ' + note)}" for record in group for note in notes(record)
        ]
        parts += [f"## {_markdown_text(scenario)}", heading(group), _table(rows, "pipe"), "\n".join(remarks)]
    return "\n\n".join(filter(None, parts)) + "\n"


def spreadsheet(records: list[Record]) -> bytes:
    def as_text(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        # A spreadsheet runs a cell that starts like a formula, and in many locales a ; starts a cell.
        return re.sub(r"(^|;)(\s*[=+\-@])", r"\1'\2", printable(value))

    stream, names = io.StringIO(), list(dict.fromkeys(name for record in records for name in record))
    writer = csv.writer(stream)
    writer.writerow(map(as_text, names))
    writer.writerows([as_text(record.get(name)) for name in names] for record in records)
    text = stream.getvalue()
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")  # Excel needs the mark to read accents


def stem(name: str, split: str) -> str:
    return name if split == "test" else f"{name}-{split}"


def require_writable(folder: Path, split: str) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{str(folder)!r} is a file, not a folder")
    for extension, mark in _MARKS.items():
        path = folder / f"{stem('leaderboard', split)}.{extension}"
        if extension == "json" and path.is_file():
            with suppress(DamagedError):
                from_json(dict, path.read_bytes(), str(path))  # refuses a newer format
        require_own(path, mark.encode())


def write_board(board: Board, folder: Path) -> None:
    require_writable(folder, board.split)
    document = {"format": FORMAT, "about": MARK, "split": board.split}
    document |= {"provenance": board.provenance(), "rows": board.records}
    contents = {
        "json": (json.dumps(document, indent=1, allow_nan=False) + "\n").encode(),
        "md": markdown(board.records, board.split).encode(),
        "csv": spreadsheet(board.records),
    }
    for extension, content in contents.items():
        write_atomically(folder / f"{stem('leaderboard', board.split)}.{extension}", content)
