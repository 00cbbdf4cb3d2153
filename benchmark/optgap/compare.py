"""Paired comparisons in plain words: of two controllers, or of two boards."""

import math
from contextlib import suppress
from dataclasses import dataclass

from optgap.board import Board, Row, advantage, mismatch
from optgap.errors import InputError, printable, resolve
from optgap.options import format_value, parse_spec
from optgap.statistics import Interval
from optgap.tables import interval, number


@dataclass(frozen=True)
class Comparison:
    lines: list[str]
    passed: bool = True

    def __str__(self) -> str:
        return "\n".join(map(printable, self.lines))


def verdict(gain: Interval, first: str, second: str) -> str:
    if gain == Interval(0.0):
        return "identical"
    if gain.excludes_zero:
        return f"{first if gain.mean > 0 else second} is better"
    return "undecided"


def _advice(gain: Interval) -> str:
    path_error = gain.path_error + (gain.rare_below if gain.mean > 0 else gain.rare_above)
    if gain.seed_error > path_error:
        return "more seeds would help: most of the uncertainty is between seeds"
    if path_error > 2 * gain.path_error:
        return "more paths would help: most of the uncertainty is the allowance for rare paths at the action limit"
    return "more paths would help: most of the uncertainty is between paths"


def _describe(gain: Interval, rows: tuple[Row, Row], names: tuple[str, str]) -> list[str]:
    words = verdict(gain, *names)
    bounds = interval(gain.low, gain.high) if math.isfinite(gain.low) else "(one path gives no interval)"
    lines = [f"  payoff of {names[0]} minus {names[1]}: {number(gain.mean)} {bounds}"]
    lines.append(f"    {words}; {_advice(gain)}" if words == "undecided" else f"    {words}")
    if words != "identical" and any(row.this_seed_only for row in rows):
        lines.append("    this seed only: one seed says nothing of the others, so run more seeds")
    if rows[0].plan.access != rows[1].plan.access:
        lines.append(f"    their access differs: {rows[0].plan.access} and {rows[1].plan.access}")
    return lines


def _footer(count: int) -> str:
    return (
        "The interval is 95%." if count == 1 else f"The intervals are 95% after a correction for {count} comparisons."
    )


def _named(board: Board, kind: str, typed: list[str]) -> list[str]:
    """The rows' names, for what was typed as a label or as a spec with its options in any order."""
    specs = {getattr(row.plan, kind): getattr(row.plan, f"{kind}_spec") for row in board.rows}
    by_spec = {_unordered(spec): name for name, spec in specs.items()}
    return [name if name in specs else by_spec.get(_unordered(name)) or resolve(kind, name, specs) for name in typed]


def on_scenarios(board: Board, typed: list[str]) -> Board:
    wanted = _named(board, "scenario", typed)
    return Board(board.split, [row for row in board.rows if row.plan.scenario in wanted]) if wanted else board


def _unordered(spec: str) -> frozenset[tuple[str, str]]:
    def plain(value: str) -> str:
        try:
            return format_value(float(value))
        except ValueError:
            return value.casefold()

    with suppress(InputError):  # a label need not be a spec
        name, options = parse_spec(spec)
        return frozenset([("", name.casefold()), *((key.casefold(), plain(text)) for key, text in options.items())])
    return frozenset()


def compare_controllers(board: Board, typed: list[str]) -> Comparison:
    """Two controllers on each scenario that has both; with none named, each track's best against the rest."""
    if len(typed) not in (0, 2):
        raise InputError("name two controllers, as -c A -c B, or none to compare each track's best with the rest")
    names = _named(board, "controller", typed)
    pairs: list[tuple[Row, Row]] = []
    count = 0
    for group in board.by_scenario().values():
        rows = {row.plan.controller: row for row, _ in group}
        if names and rows.keys() >= set(names):
            pairs.append((rows[names[0]], rows[names[1]]))
            count += pairs[-1][0].ok and pairs[-1][1].ok
        for track in () if names else ("transitions", "nominal"):
            ranked = [row for row in rows.values() if row.rank and row.plan.access == track]
            pairs += [(ranked[0], row) for row in ranked[1:]]
            count += math.comb(len(ranked), 2)  # the best was picked by the data
    if not pairs:
        raise InputError(
            "no scenario has both controllers" if names else "no track has two rows on the same paths; name two with -c"
        )
    lines, scenario = [], None
    for first, second in pairs:
        if scenario != (scenario := first.plan.scenario):
            lines.append(scenario)
        if unfinished := [row for row in (first, second) if not row.ok]:
            lines += [f"  {row.plan.controller} is {row.state[0]}: {row.state[1]}" for row in unfinished]
        elif problem := mismatch(first, second):
            raise InputError(f"can't compare on {scenario}: {problem}")
        else:
            gain = advantage(first, second, count)
            lines += _describe(gain, (first, second), (first.plan.controller, second.plan.controller))
    return Comparison([*lines, _footer(count)] if count else lines, passed=count > 0)


def compare_boards(board: Board, baseline: Board, typed: list[str], margin: float | None) -> Comparison:
    """Each row against the baseline's row of the same name. With a margin, this is a gate."""
    wanted = _named(Board(board.split, board.rows + baseline.rows), "controller", typed)
    new, old = (
        {
            (row.plan.scenario, row.plan.controller): row
            for row in each.rows
            if row.plan.controller in wanted or not wanted
        }
        for each in (board, baseline)
    )
    if not new.keys() & old.keys():
        raise InputError(
            f"the boards share no row, so their games or controllers differ: one has "
            f"{' / '.join(next(iter(new), ['none']))}, the baseline {' / '.join(next(iter(old), ['none']))}"
        )
    paired = {name for name in new.keys() & old.keys() if new[name].ok and old[name].ok}
    lines, faults = [], 0
    for name in old | new:
        lines.append(" / ".join(name))
        row, before = new.get(name), old.get(name)
        if row and before and name in paired:
            if problem := mismatch(row, before):
                raise InputError(f"can't compare {' / '.join(name)} with the baseline: {problem}")
            gain = advantage(row, before, len(paired))
            lines += _describe(gain, (row, before), ("this board", "the baseline"))
            if row.plan.budget != before.plan.budget and row.plan.seeded:
                lines.append(f"    the budgets differ: {row.plan.budget:,} and {before.plan.budget:,}")
            if fault := margin is not None and gain.low < -margin:
                lines.append(f"    it may have worsened by {number(-gain.low)}, which is more than the margin")
        else:
            status, reason = row.state if row else ("missing", "only the baseline has it")
            fault = status in ("failed", "missing") or (status == "n/a" and before is not None and before.ok)
            lines.append(f"  {status}: {reason}" if reason else "  the baseline has no figures for it")
        faults += fault
    lines += [_footer(len(paired))] if paired else []
    if margin is not None:
        lines.append(f"Gate failed: {faults} of {len(old | new)} rows." if faults else "Gate passed.")
    return Comparison(lines, passed=margin is None or not faults)
