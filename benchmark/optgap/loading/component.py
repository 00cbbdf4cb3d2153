"""A scenario or controller with its options: named, identified, and ready to send to a job."""

import copy
import pickle
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from optgap.contracts.options import RESERVED, canonical_spec, description, resolved_options
from optgap.contracts.specs import format_value, typed_path
from optgap.errors import InputError
from optgap.hashing import digest
from optgap.installation import our_packages, package_digest
from optgap.loading import live
from optgap.loading.code import Code, isolated
from optgap.loading.paths import CONTENTS, Contents, map_paths, paths_in, read_contents
from optgap.loading.registry import Plugin
from optgap.loading.transport import Parcel, instantiate
from optgap.privacy import anonymous_path
from optgap.wording import one_line


class Digests:
    """Remembers, for one plan, what many of its components would each read again."""

    def __init__(self) -> None:
        self.of_package = cache(package_digest)
        self.of_path = cache(read_contents)


class Component:
    """what: a class, or an instance that is to be scored as it is.
    plugin: where a job finds the class by its name. Without one it is sent by value.
    given: the options that the user gave, whose paths are relative to `folder`.
    """

    def __init__(
        self,
        kind: str,
        what: Any,
        plugin: Plugin | None,
        given: dict[str, Any],
        label: str | None,
        folder: Path,
        digests: Digests,
    ) -> None:
        self.kind = kind
        self.cls: Any = what if isinstance(what, type) else type(what)
        self.plugin = plugin
        self.spec = canonical_spec(self.cls, given)
        self.name = label or self.spec
        self._what = what
        self._digests = digests
        self._given = map_paths(given, lambda path: (folder / typed_path(path)).absolute())
        values = map_paths(resolved_options(self.cls, given), lambda path: typed_path(path).absolute()) | self._given
        self._defaults = {name: value for name, value in values.items() if name not in given and _is_plain(value)}
        self.files: dict[str, Contents] = {str(path): digests.of_path(path) for path in paths_in(values)}
        by_content = map_paths(values, lambda path: CONTENTS + self.files[str(path)].digest)
        self._texts = {name: format_value(by_content[name]) for name in sorted(values)}
        # A default may hold a home folder, which the user did not type.
        self.options = {name: text if name in given else anonymous_path(text) for name, text in self._texts.items()}

    @property
    def is_built_in(self) -> bool:
        return bool(self.plugin and self.plugin.is_built_in)

    @property
    def about(self) -> str:
        """The first paragraph of its docstring."""
        return " ".join(description(self.cls).partition("\n\n")[0].split())

    @cached_property
    def code(self) -> Code:
        if self.plugin is None:
            return Code()
        return Code(self.plugin.origin) if self.plugin.is_built_in else self.plugin.code()

    @cached_property
    def source(self) -> str:
        """A digest of its code, the same for any options."""
        own = self.code.digest() if self.plugin else self._packed_class.digest
        return digest([own, *self.parcel.built_in.values()])

    @cached_property
    def versions(self) -> list[str]:
        """A text that changes when the user edits its code. One that is built in has none."""
        if self.is_built_in:
            return []
        return [f"file {self.code.digest()}" if self.plugin else f"class {self._packed_class.code_digest}"]

    @cached_property
    def _packed_class(self) -> live.Packed:
        return self._pack(self.cls)

    @property
    def reference_rule(self) -> str:
        """A subclass, or another choice of options, is not the reference."""
        return (vars(self.cls).get("reference_rule") or "") if self.spec == self.cls.name else ""

    @cached_property
    def identity(self) -> str:
        """A digest of all that the user chose: the code, the options, and any live objects."""
        reserved = [repr(getattr(self.cls, name, None)) for name in RESERVED]
        unnamed = {name: value for name, value in self._given.items() if not _is_plain(value)}
        if self._what is not self.cls:
            unnamed |= {name: value for name, value in vars(self._what).items() if name not in (*self.options, "game")}
        live_values = self._pack(unnamed).digest if unnamed else ""
        return digest([self.cls.__qualname__, *reserved, self.source, repr(self._texts), live_values])

    @cached_property
    def parcel(self) -> Parcel:
        what = self.cls.name if self.plugin else self._copy()
        contents = (what, self._given, self._defaults)
        pickled = pickle.dumps((contents, [], {})) if _is_plain(contents) else self._pack(contents).pickled
        texts = [self.code.root.encode(), pickled, *(source.text for source in self.code.sources.values())]
        used = [package for package in our_packages()[1:] if any(package.encode() in text for text in texts)]
        built_in = {package: self._digests.of_package(package) for package in used}
        return Parcel(self.kind, self.code, pickled, built_in, self.files)

    def instance(self) -> Any:
        """An instance in this process."""
        return instantiate(self._copy(), self._given, self._defaults)

    def modules_in_place(self) -> AbstractContextManager[None]:
        """For running a plugin file's code in this process, where it may import the files beside it."""
        if self.plugin and self.plugin.is_file:
            return isolated(self.plugin.modules, list(self.code.folders))
        return nullcontext()

    def _copy(self) -> Any:
        if self._what is self.cls:
            return self.cls
        instance = copy.copy(self._what)
        vars(instance).pop("game", None)  # an option may have changed since it was built
        return instance

    def _pack(self, value: Any) -> live.Packed:
        try:
            return live.pack(value)
        except Exception as error:
            raise InputError(
                f"{self.name} can't be sent to a job: {one_line(error)}; "
                "make that object inside fit or build, or load the class's file as a plugin"
            ) from None


def _is_plain(value: Any) -> bool:
    """Whether a value's text says all there is to say of it."""
    if type(value) in (list, tuple, dict):
        return all(_is_plain(item) for item in (value.items() if type(value) is dict else value))
    return value is None or type(value) in (str, int, float, bool) or isinstance(value, Path)
