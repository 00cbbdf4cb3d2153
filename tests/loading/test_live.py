"""Classes that are handed over in Python are scored as they are."""

import dataclasses
import sys
from pathlib import Path

import numpy as np
import pytest

import optgap
from support import SMALL, UNWIND, command, plugin, results, run


def test_classes_from_a_notebook_run_in_workers_as_they_are_now():
    cell = f"""
import numpy as np, optgap
{UNWIND}
for rate in (5, 30):
    Unwind.load = Unwind.fit
    Unwind.rate = rate
    found = optgap.run(scenarios=["{SMALL}"], controllers=[Unwind, Jitter(rate=3)], seeds=2, paths=20, jobs=2)
    print(found.policy("{SMALL}", "unwind")(np.ones((1, 7)))[0], *found.rows.status)
assert "<td>jitter:rate=3</td>" in found._repr_html_()
"""
    assert command(sys.executable, "-c", cell).stdout.split() == ["-5.0", "ok", "ok", "-30.0", "ok", "ok"]
    assert len(results()) == 6


def test_values_set_after_import_count_even_where_results_are_reused():
    Path("helper.py").write_text("SCALE = 1")
    source = """
import dataclasses, helper

@dataclasses.dataclass
class Config:
    rate: float = 1.0

GAIN, CONFIG, SCALAR = np.ones(1), Config(), 1.0

class Product(optgap.Controller):
    name = "product"
    seeded = False
    weights = np.ones(1)

    def factor(self):
        return 1

    def fit(self, task):
        task.report(product=GAIN[0] * CONFIG.rate * SCALAR * self.weights[0] * helper.SCALE * self.factor())
        return task.idle
"""
    plugin(source)
    session = f"""
import helper, mine, numpy as np, optgap
for change in ["", "", "mine.GAIN[0] = 2", "mine.CONFIG.rate = 2", "mine.SCALAR = np.float32(2)",
               "mine.Product.weights = np.array([2.0])", "helper.SCALE = 2", "mine.Product.factor = lambda self: 2"]:
    exec(change)
    found = optgap.run(scenarios="{SMALL}", controllers=mine.Product, paths=5, jobs=1, resume=True)
    print(int(found.rows["product"][0]), len(found.reused))
"""
    assert command(sys.executable, "-c", session).stdout.splitlines() == [
        "1 0",
        "1 1",
        "2 0",
        "4 0",
        "8 0",
        "16 0",
        "32 0",
        "64 0",
    ]


@dataclasses.dataclass(frozen=True)
class Frozen(optgap.Scenario):
    name = "frozen-plant"
    growth: float = 0.5

    def build(self):
        return optgap.LinearQuadraticGame(
            states=["x"], steps=2, start=1, dynamics=[[self.growth, 1]], reward=-np.eye(2)
        )


def test_a_frozen_dataclass_is_a_scenario():
    assert run([Frozen(growth=2)], ["idle"]).payoff["idle"] == pytest.approx(-1 - 4)


def test_annotations_that_are_text_are_read_where_they_were_written():
    session = f"""
from __future__ import annotations
from pathlib import Path
from typing import Annotated, ClassVar, Literal
import optgap

class Typed(optgap.Controller):
    name = "typed"
    seeded: ClassVar[bool] = False
    mode: Literal["a", "b"] = "a"
    rate: Annotated[optgap.Positive, "a rate"] = 1.0
    file: Path | None = None

    def fit(self, task):
        task.report(rate=self.rate)
        return task.idle

print(*optgap.run(scenarios="{SMALL}", controllers=[Typed, Typed(rate="2")], paths=5).rows.rate)
"""
    assert command(sys.executable, "-c", session).stdout.split() == ["1.0", "2.0"]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_notebooks_function_runs_in_a_pool_inside_fit(method):
    cell = f"""
import multiprocessing, optgap
def start(value):
    global POWER
    POWER = value
def power(x):
    return x**POWER
class Pooled(optgap.Controller):
    name = "pooled"
    seeded = False
    def fit(self, task):
        with multiprocessing.get_context("{method}").Pool(1, start, [3]) as pool:
            task.report(cube=pool.apply(power, [2]))
        return task.idle
print(optgap.run(scenarios="{SMALL}", controllers=Pooled, paths=5, timeout=60).rows.cube[0])
"""
    assert float(command(sys.executable, "-c", cell).stdout) == 8


def test_lazy_annotations_and_type_statements_work_in_a_notebook():
    cell = """
import dataclasses, numpy as np, optgap
from optgap.contracts.options import meanings
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal
if TYPE_CHECKING:
    from torch import Tensor
type Rate = Annotated[optgap.Positive, "a rate"]
type Sizes = list[int]
type Tree = list[Tree]

@dataclasses.dataclass
class Memory:
    last: Tensor | None = None
    tree: Tree = ()

class Lazy(optgap.Controller):
    name = "lazy"
    seeded = False
    shared: ClassVar[Tensor]
    _network: Tensor
    rate: Rate = 1.0
    sizes: Sizes = [1]
    mode: Later = "a"

    def fit(self, task: Tensor) -> Tensor:
        task.report(total=self.rate + sum(self.sizes) + len(Memory().tree) + 100 * (self.mode == "b"))
        return task.idle

class Plant(optgap.Scenario):
    name = "plant"

    def build(self):
        class Local(optgap.LinearQuadraticGame):
            def metrics(self, final_state: Tensor, action_error: Tensor): return {}
        return Local(states=["x"], steps=2, dynamics=[[1, 1]], reward=-np.eye(2))

Later = Literal["a", "b"]
rows = optgap.run(scenarios=Plant, controllers=[Lazy, Lazy(rate="2e0", sizes="[1,2e1]", mode="B")], paths=5).rows
print(*sorted(rows.total), meanings(Lazy)["rate"])
"""
    printed = command(sys.executable, "-c", cell).stdout
    assert printed == "2.0 123.0 a rate\n"


def test_a_scripts_kernel_has_one_key_in_every_process():
    script = f"""
import numba, optgap
double = numba.njit(lambda x: 2 * x)
class Compiled(optgap.Controller):
    name = "compiled"
    seeded = False
    def fit(self, task):
        task.report(four=double(2))
        return task.idle
print(len(optgap.run(scenarios="{SMALL}", controllers=Compiled, paths=5, jobs=1, resume=True).reused))
"""
    assert [command(sys.executable, "-c", script).stdout for _ in range(2)] == ["0\n", "1\n"]
