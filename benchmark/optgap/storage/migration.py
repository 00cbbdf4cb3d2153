"""From the JSON of formats 1 and 2 to that of format 3. A field that is simply new takes its default."""

from typing import Any

from optgap.hashing import digest
from optgap.privacy import scrubbed
from optgap.storage.records import Manifest, Result

type Document = dict[str, Any]

_REFERENCE_RULES = ("idle", "heuristic", "analytic", "optimal")
_BUILT_IN_AT_FORMAT_1 = (
    *("idle", "analytic", "optimal", "frozen", "certainty-equivalent", "sysid-lqr", "ppo-ffnn", "ppo-lstm"),
    *("ppo-shaped", "ppo-residual", "ppo-guided", "ppo-filtered", "ppo-residual-guided"),
    *("supervised-ffnn", "supervised-lstm"),
)
_REACH_AT_FORMAT_2 = 4.0
_NO_CONTENTS = ("absent", "present", "rewritten ")


def migrated(kind: type, document: Document) -> Document:
    if kind is Manifest:
        started = document["started_ns"]
        is_run = any(row.get("started_ns") == started for row in document["rows"])
        return document | {"rows": [_row(row, started, is_run) for row in document["rows"]]}
    return _result(document) if kind is Result else document


def _row(row: Document, run_started: int, is_run: bool) -> Document:
    spec = row["controller_spec"]
    built_in = row.get("built_in")
    if built_in is None:
        built_in = spec.partition(":")[0] in _BUILT_IN_AT_FORMAT_1
    started = row.get("started_ns") or run_started
    return row | {
        "built_in": built_in,
        "reference_rule": spec if built_in and spec in _REFERENCE_RULES else "",
        "started_ns": started,
        "is_rival": is_run and started != run_started,
        "command": scrubbed(row.get("command", "")),
    }


def _result(result: Document) -> Document:
    """The names of the files and variables that a job read are dropped. The files' digests still tell seeds apart."""
    inputs = result.get("inputs", {})
    files = {
        f"input {digest([name])[:6]}": state
        for name, state in inputs.get("files", {}).items()
        if not state.startswith(_NO_CONTENTS) and not name.endswith("/")
    }
    game = result.get("game")
    if game and game.get("limit_binds") is None:
        game = game | {"limit_binds": bool(game["rare_loss"])}
    has_files = result.get("has_files")
    return result | {
        "game": game,
        "dependencies": {"libraries": inputs.get("libraries", {}), "modules": files},
        "has_files": result.get("transitions", 0) > 0 if has_files is None else has_files,
        "reach": [_REACH_AT_FORMAT_2],
        "reason": result.get("reason") and scrubbed(result["reason"]),
        "remarks": [scrubbed(remark) for remark in result.get("remarks", [])],
    }
