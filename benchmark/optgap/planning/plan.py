"""From a request to rows and jobs. All bad input is refused here, but for what takes solving a game to see."""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path

from optgap import limits
from optgap.contracts.conversion import convert
from optgap.contracts.specs import typed_path
from optgap.errors import InputError
from optgap.hashing import digest
from optgap.installation import OPTGAP, package_digest
from optgap.loading.component import Component
from optgap.loading.ownership import forget_libraries
from optgap.loading.registry import Registry
from optgap.loading.selection import Item, Selector
from optgap.planning.against import Rivals, blocks_of, find_rivals
from optgap.planning.request import Request
from optgap.planning.suite import FOLDER, Block, Split, find_suite, overridden, read_suite
from optgap.privacy import anonymous_path
from optgap.storage.records import RowPlan
from optgap.wording import one_line

_SCORED_PATHS_A_SECOND = 4_000
_LEAST_SECONDS = 0.1


@dataclass(frozen=True)
class PlannedRow:
    """A row, and the live objects that it stands for. `fitted_on` is its own scenario, unless it has `train_on`."""

    row: RowPlan
    scenario: Component
    controller: Component
    fitted_on: Component
    fit_seconds: float

    @property
    def is_built_in(self) -> bool:
        return all(each.is_built_in for each in (self.controller, self.scenario, self.fitted_on))

    @property
    def folders(self) -> tuple[str, ...]:
        """Those of the plugin files that its fit runs."""
        return (*self.controller.code.folders, *self.fitted_on.code.folders)


@dataclass(frozen=True)
class Job:
    """One fit, and the rows that it is scored for: one, or with `train_on` one for each scenario."""

    rows: tuple[PlannedRow, ...]
    seed: int

    @property
    def name(self) -> str:
        first = self.rows[0].row
        return f"{first.train_on or first.scenario} / {first.controller} / seed {self.seed}"

    @property
    def expected_seconds(self) -> float:
        scoring = sum(planned.row.paths for planned in self.rows) / _SCORED_PATHS_A_SECOND
        return _LEAST_SECONDS + self.rows[0].fit_seconds + scoring


class Plan:
    """A checked request. `notices` are for the user, before the run starts."""

    def __init__(self, request: Request) -> None:
        forget_libraries()
        self._request = request
        self._core = package_digest(OPTGAP)
        self._command = request.command()
        self.notices: list[str] = []
        self.rivals: Rivals | None = None
        file = self._suite_file()
        suite = read_suite(file)
        self._suite_name = "" if file == FOLDER / "bare.toml" else file.stem
        plugins = [*suite.plugins, *map(typed_path, request.plugins)]
        self._plugins = [_shareable(plugin) for plugin in plugins]
        self.registry = Registry(plugins)
        self._selector = Selector(self.registry)

        split = suite.split if request.split is None else convert(request.split, Split, "split")
        if request.against:
            self.rivals = find_rivals(request, split, self._selector)
            self.notices += self.rivals.notices
            split = self.rivals.rows[0].plan.split
            blocks = self._blocks_against(self.rivals)
        else:
            blocks = self._blocks_of_suite(suite.blocks, is_built_in=file.parent == FOLDER)
        self.split = split or self._default_split(blocks)
        self._require_size(blocks)
        self.rows = self._rows(blocks)

    def jobs(self) -> list[Job]:
        """All the jobs, the longest first."""
        fits: dict[tuple[object, int], dict[str, PlannedRow]] = {}
        for planned in self.rows:
            row = planned.row
            fit = (planned.controller.identity, planned.fitted_on.identity, row.budget) if row.train_on else row.key
            for seed in range(row.seeds):
                fits.setdefault((fit, seed), {}).setdefault(row.key, planned)
        jobs = [Job(tuple(rows.values()), seed) for (_, seed), rows in fits.items()]
        return sorted(jobs, key=lambda job: -job.expected_seconds)

    def _suite_file(self) -> Path:
        request = self._request
        if request.suite is not None:
            return find_suite(str(request.suite))
        is_bare = request.scenarios or request.controllers or request.against
        return FOLDER / ("bare.toml" if is_bare else "quick.toml")

    def _blocks_of_suite(self, blocks: list[Block], is_built_in: bool) -> list[Block]:
        first = blocks[0]
        if is_built_in:  # it takes in what the plugin files register
            scenarios = first.scenarios + self._from_plugin_files("scenario")
            own = self._from_plugin_files("controller")
            blocks = [replace(first, scenarios=scenarios), *blocks[1:]]
            blocks = [each if each.train_on else replace(each, controllers=each.controllers + own) for each in blocks]
        if is_built_in and (self._request.scenarios or self._request.controllers):  # it was meant for the block's own
            blocks = [replace(block, train_on=()) for block in blocks]
        if self._request.scenarios:  # their rows can be paired only if all blocks score them on the same paths
            blocks = [replace(block, paths=first.paths) for block in blocks]
        return [overridden(block, self._request.settings(), Path()) for block in blocks]

    def _blocks_against(self, rivals: Rivals) -> list[Block]:
        own = self._from_plugin_files("controller")
        settings = {name: given for name, given in self._request.settings().items() if name != "scenarios"}
        return [
            overridden(replace(each, controllers=own), settings, Path()) for each in blocks_of(rivals, self._selector)
        ]

    def _from_plugin_files(self, kind: str) -> tuple[Item, ...]:
        return tuple(Item(name) for name, entry in self.registry.entries[kind].items() if entry.plugin.is_file)

    def _default_split(self, blocks: list[Block]) -> str:
        if not any(item.in_grid for block in blocks for item in block.controllers):
            return "test"
        self.notices.append(
            "A grid of controller options is scored on the tune split, so that choosing from it leaves the test "
            "paths unseen. Run your choice by itself, or give --split test."
        )
        return "tune"

    def _require_size(self, blocks: list[Block]) -> None:
        """Count before any option is read, so that a huge run is refused at once."""
        jobs = 0
        figures = 0
        for block in blocks:
            scenarios = sum(len(self._selector.classes("scenario", item)) for item in block.scenarios)
            classes = [cls for item in block.controllers for cls in self._selector.classes("controller", item)]
            scenarios *= sum(len(self._selector.classes("scenario", item)) for item in block.train_on) or 1
            block_jobs = scenarios * sum(
                block.seeds * len(_budgets(cls, block)) if cls.seeded else 1 for cls in classes
            )
            jobs += block_jobs
            figures += block_jobs * block.paths
        if jobs > limits.JOBS:
            raise InputError(f"the run has {jobs:,} jobs; the limit is {limits.JOBS:,}")
        if figures > limits.PATH_FIGURES:
            raise InputError(f"the run scores {figures:,} paths over its jobs; the limit is {limits.PATH_FIGURES:,}")

    def _rows(self, blocks: list[Block]) -> list[PlannedRow]:
        rows: dict[tuple[object, ...], PlannedRow] = {}
        specs: dict[tuple[str, str], str] = {}
        for block in blocks:
            scenarios = self._select("scenario", block.scenarios, specs)
            controllers = self._select("controller", block.controllers, specs)
            fitted_on: list[Component | None] = [*self._selector.select("scenario", list(block.train_on))] or [None]
            for controller, train_on in itertools.product(controllers, fitted_on):
                for budget in _budgets(controller.cls, block):
                    fit_seconds = _expected_seconds(controller, budget)
                    for scenario in scenarios:
                        row = self._row(scenario, controller, train_on, block, budget)
                        planned = PlannedRow(row, scenario, controller, train_on or scenario, fit_seconds)
                        # Blocks may overlap, and the first counts.
                        protocol = (row.train_on, row.paths, budget if row.trains else None)
                        rows.setdefault((row.scenario, row.controller, *protocol), planned)
        order = {name: place for place, name in enumerate(specs)}
        return sorted(rows.values(), key=lambda planned: order["scenario", planned.row.scenario])

    def _select(self, kind: str, items: tuple[Item, ...], specs: dict[tuple[str, str], str]) -> list[Component]:
        components = self._selector.select(kind, list(items))
        if not components:
            raise InputError(f"there is no {kind} to run; list one in the suite or give -{kind[0]}")
        for component in components:
            if specs.setdefault((kind, component.name), component.spec) != component.spec:
                raise InputError(f"duplicate name {component.name!r}: it stands for two different {kind}s")
        return components

    def _row(
        self, scenario: Component, controller: Component, train_on: Component | None, block: Block, budget: int
    ) -> RowPlan:
        row = describe_row(scenario, controller, self._core, budget, block.paths, self.split)
        row = replace(row, seeds=block.seeds if row.seeded else 1, suite=self._suite_name, command=self._command)
        row = replace(row, plugins=self._plugins)
        if train_on is None:
            return row
        return replace(
            row,
            key=digest([row.key, train_on.identity]),
            sources=row.sources | {"train_on": train_on.source},
            train_on=train_on.name,
            train_on_spec=train_on.spec,
            train_on_options=train_on.options,
        )


def _shareable(file: Path) -> str:
    file = file.absolute()
    return anonymous_path(str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file))


def describe_row(scenario: Component, controller: Component, core: str, budget: int, paths: int, split: str) -> RowPlan:
    """A row of one seed."""
    return RowPlan(
        key=digest([core, scenario.identity, controller.identity, str(budget), split, str(paths)]),
        scenario=scenario.name,
        controller=controller.name,
        scenario_spec=scenario.spec,
        controller_spec=controller.spec,
        scenario_options=scenario.options,
        controller_options=controller.options,
        sources={"core": core, "scenario": scenario.source, "controller": controller.source},
        access=controller.cls.access,
        seeded=bool(controller.cls.seeded),
        pretrained=bool(controller.cls.pretrained),
        seeds=1,
        budget=budget,
        paths=paths,
        split=split,  # type: ignore[arg-type]
        scenario_about=scenario.about,
        controller_about=controller.about,
        built_in=controller.is_built_in,
        reference_rule=controller.reference_rule,
        game_versions=scenario.versions,
    )


def _budgets(cls: type, block: Block) -> tuple[int, ...]:
    trains = cls.seeded and not cls.pretrained  # type: ignore[attr-defined]
    return block.budgets if trains else block.budgets[-1:]


def _expected_seconds(controller: Component, budget: int) -> float:
    try:
        return float(controller.instance().expected_seconds(budget))
    except Exception as error:
        raise InputError(f"{controller.name} can't be made: {one_line(error)}") from None
