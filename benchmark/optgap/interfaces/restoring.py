"""Bringing a stored result's policy back to life, in this process."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from optgap.contracts.observation import Policy
from optgap.contracts.specs import parse_spec, typed_path
from optgap.errors import InputError
from optgap.loading.component import Component
from optgap.loading.paths import CONTENTS
from optgap.loading.registry import Registry
from optgap.loading.selection import Selector
from optgap.planning.against import changed_defaults
from optgap.plugins import Controller
from optgap.storage.records import RowPlan
from optgap.storage.store import StoredResult


class Restorer:
    """Knows where the code of some rows is, by their keys, and looks for the rest among installed and given plugins.

    planned: the scenario that was fitted on, and the controller.
    policies: those that were handed to `optgap.evaluate`, one for each seed.
    """

    def __init__(
        self,
        plugins: Sequence[Any] = (),
        planned: dict[str, tuple[Component, Component]] | None = None,
        policies: dict[str, list[Policy]] | None = None,
    ) -> None:
        self.plugins = list(plugins)
        self.planned = planned or {}
        self.policies = policies or {}

    @classmethod
    def joined(cls, restorers: Iterable[Restorer]) -> Self:
        whole = cls()
        for each in restorers:
            whole.plugins += each.plugins
            whole.planned |= each.planned
            whole.policies |= each.policies
        return whole

    def policy(self, row: RowPlan, seed: int, stored: StoredResult) -> Policy:
        from optgap.interfaces.in_process import fitted_again  # only now is the simulator needed

        if row.key in self.policies:
            return self.policies[row.key][seed]
        result = stored.result
        if result.has_files and not stored.files.is_dir():
            raise InputError(
                f"{row.controller} on {row.scenario} was published or merged without its weights; "
                "run that row yourself to get its policy"
            )
        scenario, controller = self.planned.get(row.key) or self._find(row)
        loads = controller.cls.load is not Controller.load
        if result.has_learned and not loads:
            raise InputError(f"{row.controller} has no load(self, task) method, so its policy can't be restored")
        files = stored.files if result.has_files and loads else None
        return fitted_again(scenario, controller, row.controller, seed, files=files, loads=loads, reach=result.reach)

    def _find(self, row: RowPlan) -> tuple[Component, Component]:
        files = [typed_path(plugin) for plugin in self.plugins if isinstance(plugin, str | Path)]
        selector = Selector(Registry(files))
        if row.train_on_spec:
            scenario = self._as_stored(
                selector, "scenario", row.train_on_spec, row.train_on_options, row.sources["train_on"]
            )
        else:
            source = row.sources.get("scenario", "")
            scenario = self._as_stored(selector, "scenario", row.scenario_spec, row.scenario_options, source)
        source = row.sources.get("controller", "")
        return scenario, self._as_stored(selector, "controller", row.controller_spec, row.controller_options, source)

    def _as_stored(self, selector: Selector, kind: str, spec: str, stored: dict[str, str], source: str) -> Component:
        name, options = parse_spec(spec)
        classes = {plugin.name: plugin for plugin in self.plugins if not isinstance(plugin, str | Path)}
        if name not in classes and name not in selector.registry.entries[kind]:
            raise InputError(f"{name} is not installed; give its file or its class as optgap.load(..., plugins=[...])")
        what = classes.get(name, name)
        today = selector.select_one(kind, what, options)
        changed = changed_defaults(today, stored)
        if any(CONTENTS in text for text in changed.values()):
            raise InputError(f"a file among the options of {spec} has changed since it was scored")
        if name not in classes and not today.is_built_in and today.source != source:
            warnings.warn(
                f"the source of {name} has changed since it was scored, and it may act otherwise", stacklevel=5
            )
        return selector.select_one(kind, what, options | changed)
