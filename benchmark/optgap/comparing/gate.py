"""A board against an earlier one, row by row and seed by seed. With a margin, that is a gate for CI."""

from optgap.boards.board import Board
from optgap.boards.naming import controller_names
from optgap.boards.pairing import Measure, mismatch, paired
from optgap.boards.row import Row
from optgap.comparing.compare import OLDER_VERSION, Comparison
from optgap.comparing.verdicts import Verdict, advice, protocol_remarks
from optgap.errors import InputError
from optgap.notation import number
from optgap.statistics.intervals import Interval
from optgap.wording import counted

_NEW = "this board"
_OLD = "the baseline"


def compare_boards(
    board: Board, baseline: Board, typed: list[str], margin: float | None, by: Measure = "payoff"
) -> Comparison:
    """The gate passes only if every row does, so its intervals need no correction for their number."""
    names = controller_names(board.rows + baseline.rows, typed)
    new, old = (
        {row.identity: row for row in each.rows if not names or any(name.matches(row) for name in names)}
        for each in (board, baseline)
    )
    _require_shared_rows(new, old)
    budgets = {row.budget for row in (*new.values(), *old.values())} - {None}
    comparison = Comparison()
    listed = new if margin is None else old | new  # only a gate must account for every row of the baseline
    for identity, either in listed.items():
        name = either.name(with_budget=len(budgets) > 1, with_train_on=False)
        comparison.lines.append(f"{either.plan.scenario} / {name}")
        row = new.get(identity)
        before = old.get(identity)
        if row and before and row.ok and before.ok:
            _compare(comparison, name, row, before, margin, by, is_older=row in board.older_versions)
        else:
            _note_unpaired(comparison, name, either, row, before)
    if unlisted := len(old.keys() - listed.keys()):
        comparison.lines.append(f"The baseline has {counted(unlisted, 'row')} that this board lacks.")
    comparison.add_footer()
    faults = sum(not record["passed"] for record in comparison.records)
    if margin is None:
        comparison.records = [{k: v for k, v in record.items() if k != "passed"} for record in comparison.records]
    else:
        comparison.passed = not faults
        comparison.lines.append(
            f"Gate failed: {faults} of {len(comparison.records)} rows." if faults else "Gate passed."
        )
    return comparison


def _require_shared_rows(new: dict[tuple[object, ...], Row], old: dict[tuple[object, ...], Row]) -> None:
    if new.keys() & old.keys():
        return
    for row in new.values():
        for before in old.values():
            if (row.plan.scenario, row.plan.controller) == (before.plan.scenario, before.plan.controller):
                setting = next((s for s in ("split", "paths", "train_on") if _differs(row, before, s)), "budget")
                values = f"{getattr(row.plan, setting)} in one and {getattr(before.plan, setting)} in the other"
                where = f"{row.plan.scenario} / {row.plan.controller}"
                raise InputError(f"can't compare {where} with the baseline: {setting} is {values}")
    ours, theirs = (
        next((f"{row.plan.scenario} / {row.plan.controller}" for row in rows.values()), "none") for rows in (new, old)
    )
    raise InputError(
        f"the boards share no row, so their games or controllers differ: one has {ours}, the baseline {theirs}"
    )


def _differs(row: Row, before: Row, setting: str) -> bool:
    return getattr(row.plan, setting) != getattr(before.plan, setting)


def _compare(
    comparison: Comparison, name: str, row: Row, before: Row, margin: float | None, by: Measure, is_older: bool
) -> None:
    if problem := mismatch(row, before):
        raise InputError(f"can't compare {row.plan.scenario} / {name} with the baseline: {problem}")
    pair = paired(row, before, by)
    has_paired_seeds = row.plan.seeded and before.plan.seeded
    gain = pair.improvement(has_paired_seeds)
    seeds = (min if has_paired_seeds else max)(row.plan.seeds, before.plan.seeds)
    remarks = protocol_remarks(pair, row, before, by)
    if has_paired_seeds and row.plan.seeds != before.plan.seeds:
        remarks.append(f"paired on the first {counted(seeds, 'seed')}, which both have")
    faults = []
    if is_older:
        faults.append(f"this row {OLDER_VERSION}; run it again")
    if row.rerun_remark:
        faults.append(row.rerun_remark)
    if margin is not None and gain.low < -margin:
        faults.append(_past_margin(gain, margin, advice(gain, -margin, seeds, row.plan.paths)))
    found = Verdict(_NEW, _OLD, gain, advice(gain, 0.0, seeds, row.plan.paths), remarks + faults, by)
    comparison.add(row.plan.scenario, found, controller=name, passed=not faults)


def _past_margin(gain: Interval, margin: float, remedy: str) -> str:
    if gain.high < -margin:
        return f"it has worsened by at least {number(-gain.high)}, which is more than the margin"
    return f"it may have worsened by {number(-gain.low) or 'any amount'}, which is more than the margin; {remedy}"


def _note_unpaired(comparison: Comparison, name: str, either: Row, row: Row | None, before: Row | None) -> None:
    status = row.status if row else "missing"
    if row is None:
        why = f"missing: only the baseline has it, on {either.plan.paths:,} paths"
        why += "" if either.budget is None else f" and at a budget of {either.budget:,}"
    else:
        why = f"{status}: {row.reason}" if row.reason else "the baseline has no figures for it"
    is_fault = status in ("failed", "missing") or (status == "n/a" and before is not None and before.ok)
    comparison.add_unfinished(either.plan.scenario, _NEW, _OLD, status, why, controller=name, passed=not is_fault)
