"""From what the user asked for to rows and jobs. All bad input but an ill-posed game is refused here."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Ge, Le

from optgap import limits
from optgap.choices import Choice, Wanted, choose
from optgap.errors import InputError, one_line
from optgap.options import Positive, convert, typed_path
from optgap.records import RowPlan
from optgap.registry import KINDS, Registry
from optgap.sources import core_digest, digest_of
from optgap.suite import FOLDER, PROTOCOL, Block, Split, find_suite, read_suite, wanted_by

DEFAULT_OUT = "optgap-results"


@dataclass(frozen=True)
class Request:
    """A run's settings, as the command line, Python or pytest gives them. None leaves the suite's own."""

    suite: str | Path | None = None
    scenarios: Sequence[Any] = ()
    controllers: Sequence[Any] = ()
    plugins: Sequence[str | Path] = ()
    seeds: int | str | None = None
    budget: int | float | str | None = None
    paths: int | str | None = None
    split: str | None = None
    out: str | Path | None = None
    force: bool = False
    jobs: int | str | None = None
    timeout: float | str | None = None
    shard: str | None = None
    scheduler: str | None = None


@dataclass(frozen=True)
class Job:
    row: RowPlan
    seed: int
    scenario: Choice
    controller: Choice
    expected_seconds: float

    @property
    def name(self) -> str:
        return f"{self.row.scenario} / {self.row.controller} / seed {self.seed}"


class Plan:
    """A checked request. `jobs` are this shard's, the longest first."""

    def __init__(self, request: Request) -> None:
        self.out, self.force = typed_path(request.out or DEFAULT_OUT).absolute(), request.force
        self.scheduler = request.scheduler
        self.timeout = _setting(request.timeout, Positive, "timeout", None)
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.workers = _setting(request.jobs, Annotated[int, Ge(1), Le(limits.WORKERS)], "jobs (-j)", cores)
        index, shards = _shard(request.shard)
        flags = {key: getattr(request, key) for key in PROTOCOL}
        protocol = {key: convert(value, PROTOCOL[key], key) for key, value in flags.items() if value is not None}

        file = FOLDER / ("bare.toml" if request.scenarios or request.controllers else "quick.toml")
        file = file if request.suite is None else find_suite(str(request.suite))
        suite = read_suite(file)
        self.split = _setting(request.split, Split, "split", suite.split)
        self.registry = Registry([*suite.plugins, *map(typed_path, request.plugins)])
        if request.scenarios:  # its rows can be paired only if all blocks score it on the same paths
            protocol.setdefault("paths", suite.blocks[0].protocol["paths"])
        blocks = [replace(block, protocol=block.protocol | protocol) for block in suite.blocks]
        if file.parent == FOLDER:
            blocks[0] = self._with_plugin_files(blocks[0])
        for kind in ("scenarios", "controllers"):
            if asked := [wanted for item in getattr(request, kind) for wanted in wanted_by(item, Path())]:
                blocks = [replace(block, **{kind: asked}) for block in blocks]  # type: ignore[arg-type]

        self.rows: list[RowPlan] = []
        self.choices: dict[str, tuple[Choice, Choice]] = {}
        jobs = {(job.row.key, job.seed): job for job in self._jobs(blocks)}
        self.jobs = sorted(jobs.values(), key=lambda job: -job.expected_seconds)[index - 1 :: shards]

    def _with_plugin_files(self, block: Block) -> Block:
        """A built-in suite takes in what the plugin files register."""
        scenarios, controllers = (
            [Wanted(name) for name, entry in self.registry.entries[kind].items() if entry.from_file] for kind in KINDS
        )
        return Block(block.scenarios + scenarios, block.controllers + controllers, block.protocol)

    def _jobs(self, blocks: list[Block]) -> list[Job]:
        jobs: list[Job] = []
        named: dict[tuple[str, str], str] = {}
        pairs: set[tuple[str, str]] = set()
        for block in blocks:
            _check_size(len(block.scenarios) * len(block.controllers), 0)
            scenarios = choose(self.registry, "scenario", block.scenarios)
            controllers = choose(self.registry, "controller", block.controllers)
            for kind, choices in (("scenario", scenarios), ("controller", controllers)):
                if not choices:
                    raise InputError(f"there is no {kind} to run; list one in the suite or give -{kind[0]}")
                for choice in choices:
                    if named.setdefault((kind, choice.name), choice.spec) != choice.spec:
                        raise InputError(f"duplicate name {choice.name!r}: it stands for two different {kind}s")
            seeds = sum(block.protocol["seeds"] if c.cls.seeded else 1 for c in controllers)
            _check_size(len(jobs) + len(scenarios) * seeds, block.protocol["paths"])
            for controller in controllers:
                seconds = _expected_seconds(controller, block.protocol["budget"])
                for scenario in scenarios:
                    if (scenario.name, controller.name) not in pairs:  # blocks may overlap; the first counts
                        pairs.add((scenario.name, controller.name))
                        row = self._row(scenario, controller, block.protocol)
                        scoring = 0.1 + row.paths / 4_000
                        jobs += [Job(row, seed, scenario, controller, seconds + scoring) for seed in range(row.seeds)]
        order = {name: place for place, name in enumerate(named)}
        self.rows.sort(key=lambda row: order["scenario", row.scenario])
        return jobs

    def _row(self, scenario: Choice, controller: Choice, protocol: dict[str, int]) -> RowPlan:
        for name, module in scenario.sources.modules.items():
            if controller.sources.modules.get(name, module).text != module.text:
                raise InputError(f"{scenario.name} and {controller.name} import two different modules named {name}")
        budget, paths, cls = protocol["budget"], protocol["paths"], controller.cls
        covered = [core_digest(), scenario.identity, controller.identity, budget, self.split, paths]
        row = RowPlan(
            key=digest_of([json.dumps(covered).encode()]),
            scenario=scenario.name,
            controller=controller.name,
            scenario_spec=scenario.spec,
            controller_spec=controller.spec,
            scenario_options=scenario.options,
            controller_options=controller.options,
            sources={"core": core_digest(), "scenario": scenario.source, "controller": controller.source},
            access=cls.access,
            seeded=bool(cls.seeded),
            pretrained=bool(cls.pretrained),
            seeds=protocol["seeds"] if cls.seeded else 1,
            budget=budget,
            paths=paths,
            split=self.split,
        )
        self.rows.append(row)
        self.choices[row.key] = scenario, controller
        return row


def _setting(given: Any, annotation: Any, name: str, default: Any) -> Any:
    return default if given is None else convert(given, annotation, name)


def _shard(text: str | None) -> tuple[int, int]:
    parts = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", "1/1" if text is None else str(text))
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise InputError(f"shard can't be {text!r}: write I/N, with I from 1 to N")
    return int(parts[1]), int(parts[2])


def _check_size(jobs: int, paths: int) -> None:
    if jobs > limits.JOBS:
        raise InputError(f"the run has {jobs:,} jobs or more; the limit is {limits.JOBS:,}")
    if jobs * paths > limits.PATH_FIGURES:
        raise InputError(f"the run has {jobs:,} jobs of {paths:,} paths; the limit is {limits.PATH_FIGURES:,} in all")


def _expected_seconds(controller: Choice, budget: int) -> float:
    try:
        return float(controller.instance().expected_seconds(budget))
    except Exception as error:
        raise InputError(f"{controller.name} can't be made: {one_line(error)}") from None
