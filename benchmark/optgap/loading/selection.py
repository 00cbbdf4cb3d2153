"""From the items that the user listed to components: names, globs, classes and instances."""

import fnmatch
import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from optgap.contracts.game import Game
from optgap.contracts.options import Configurable, convert_options, given_options
from optgap.contracts.specs import parse_spec
from optgap.errors import InputError
from optgap.loading.component import Component, Digests
from optgap.loading.ownership import owners
from optgap.loading.registry import Registry, check_class
from optgap.wording import unknown


@dataclass(frozen=True)
class Item:
    """One of the scenarios or controllers asked for: a spec, a class or an instance, with further options.

    Its paths are relative to `folder`. `in_grid` says that it is one point of several.
    """

    what: Any
    options: Mapping[str, Any] = field(default_factory=dict)
    label: str | None = None
    folder: Path = Path()
    in_grid: bool = False

    @property
    def is_glob(self) -> bool:
        return isinstance(self.what, str) and any(mark in self.what.partition(":")[0] for mark in "*?[")


class Selector:
    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self._digests = Digests()

    def select(self, kind: str, items: list[Item]) -> list[Component]:
        """The components that the items stand for. A glob adds only what is not there yet."""
        components: dict[str, Component] = {}
        named: set[str] = set()
        for item in items:
            for component in self._components(kind, item):
                first = components.setdefault(component.name, component)
                if first.spec != component.spec or (component.name in named and not item.is_glob):
                    raise InputError(f"duplicate {kind} {component.name!r}; drop one, or give each a label of its own")
                if not item.is_glob:
                    named.add(component.name)
        return list(components.values())

    def select_one(self, kind: str, what: Any, options: Mapping[str, Any] | None = None) -> Component:
        found = self.select(kind, [Item(what, options or {})])
        if len(found) > 1:
            raise InputError(f"{what!r} matches {len(found)} {kind}s; name one")
        return found[0]

    def classes(self, kind: str, item: Item) -> list[Any]:
        """The classes that an item stands for, which is quick to say."""
        if isinstance(item.what, Game):
            raise InputError("that is a game; return it from the build() of an optgap.Scenario, and pass the scenario")
        if not isinstance(item.what, str):
            cls = type(item.what) if isinstance(item.what, Configurable) else item.what
            check_class(kind, cls)
            return [cls]
        name = item.what.partition(":")[0].strip()
        entries = self.registry.entries[kind]
        if not item.is_glob:
            return [self.registry.find(kind, name).cls]
        names = [known for known in entries if fnmatch.fnmatchcase(known.casefold(), name.casefold())]
        if not names:
            raise unknown(kind, name, entries, " (the glob matches nothing)")
        if item.label and len(names) > 1:
            raise InputError(f"the label {item.label!r} can't name all that {name!r} matches")
        return [entries[known].cls for known in names]

    def _components(self, kind: str, item: Item) -> list[Component]:
        classes = self.classes(kind, item)
        if not isinstance(item.what, str):
            return [self._from_object(kind, item, classes[0])]
        name, options = parse_spec(item.what)
        if twice := options.keys() & item.options.keys():
            raise InputError(f"option {min(twice)!r} of {name} is given twice")
        components = []
        for cls in classes:
            given = convert_options(cls, {**options, **item.options})
            plugin = self.registry.entries[kind][cls.name].plugin
            components.append(Component(kind, cls, plugin, given, item.label, item.folder, self._digests))
        return components

    def _from_object(self, kind: str, item: Item, cls: Any) -> Component:
        """The user's own class goes by value. An installed library's is the same as its name."""
        held = {} if item.what is cls else given_options(item.what)
        given = convert_options(cls, {**held, **item.options})
        what = cls if item.options else item.what
        entry = self.registry.entries[kind].get(cls.name)
        holds_more = what is not cls and bool(vars(what).keys() - held.keys() - {"game"})
        if entry and entry.cls is cls and owners(inspect.getfile(cls)) and not holds_more:
            return Component(kind, cls, entry.plugin, given, item.label, item.folder, self._digests)
        return Component(kind, what, None, given, item.label, item.folder, self._digests)
