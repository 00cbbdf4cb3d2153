"""The rows of a table that try several settings of one controller."""

import math
from collections import defaultdict
from dataclasses import dataclass

from optgap.boards.row import Row
from optgap.boards.table import Table

_FEWEST_SCATTERED = 9  # fewer settings that form no grid are taken for separate contestants


@dataclass(frozen=True)
class Sweep:
    """`rows` are in the table's order, so the best is first. `options` are those that vary."""

    controller: str
    options: list[str]
    rows: list[Row]

    def setting(self, row: Row) -> str:
        """Also the options that the row left at their defaults."""
        return ",".join(f"{option}={row.plan.controller_options[option]}" for option in self.options)

    def name(self, row: Row) -> str:
        return f"{self.controller}:{self.setting(row)}"


def sweeps_in(table: Table) -> list[Sweep]:
    groups = defaultdict(list)
    for row in table.rows:
        plan = row.plan
        if not plan.is_rival and row not in table.older:
            names = (plan.controller.partition(":")[0], plan.controller_spec.partition(":")[0])
            groups[*names, frozenset(plan.controller_options), plan.trains and plan.budget, plan.train_on].append(row)
    sweeps = []
    for (controller, *_), rows in groups.items():
        counts = {
            name: len({row.plan.controller_options[name] for row in rows}) for name in rows[0].plan.controller_options
        }
        varied = [name for name, count in counts.items() if count > 1]
        if varied and rows[0].ok and (len(rows) == math.prod(counts.values()) or len(rows) >= _FEWEST_SCATTERED):
            sweeps.append(Sweep(controller, varied, rows))
    return sweeps
