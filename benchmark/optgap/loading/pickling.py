"""cloudpickle, for code with lazy annotations and `type` statements, which it can't send by itself."""

import io
from annotationlib import ForwardRef
from contextlib import suppress
from types import FunctionType
from typing import Any, TypeAliasType

import cloudpickle

from optgap.contracts.options import evaluated, written_annotations


class Pickler(cloudpickle.Pickler):
    def __init__(self) -> None:
        self._stream = io.BytesIO()
        super().__init__(self._stream)
        self._aliases: set[TypeAliasType] = set()

    def bytes_of(self, value: Any) -> bytes:
        self.dump(value)
        return self._stream.getvalue()

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, ForwardRef):
            return ForwardRef, (item.__forward_arg__,)
        if isinstance(item, TypeAliasType):
            return _the_same, (self._value_of(item),)
        if isinstance(item, FunctionType):
            _settle_annotations(item)
        reduced = super().reducer_override(item)
        if isinstance(item, type) and reduced is not NotImplemented and len(reduced) > 2:
            members = reduced[2][0]
            members.pop("__annotations_cache__", None)
            members["__annotations__"] = _resolved_annotations(item)
        return reduced

    def _value_of(self, alias: Any) -> Any:
        """Any, for an alias that holds itself or names what is not defined."""
        if alias not in self._aliases:
            self._aliases.add(alias)
            with suppress(NameError):
                return alias.__value__
        return Any


def _the_same(value: Any) -> Any:
    return value


def _settle_annotations(function: FunctionType) -> None:
    """cloudpickle reads them, and one may name what is imported only for type checking."""
    try:
        function.__annotations__  # noqa: B018
    except NameError, AttributeError:
        function.__annotations__ = written_annotations(function)


def _resolved_annotations(cls: type) -> dict[str, Any]:
    """They name things in the class's module, which a job gets only in part."""
    annotations = written_annotations(cls)
    for name, hint in annotations.items():
        with suppress(NameError, AttributeError, TypeError, SyntaxError):
            annotations[name] = evaluated(hint, cls)
    return annotations
