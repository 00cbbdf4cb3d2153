"""The modules that some code's import statements name."""

import dis
import importlib.util
from collections.abc import Iterator
from types import CodeType


def imported_names(code: CodeType, package: str | None) -> Iterator[str]:
    """Each module with its parents, and each name that is taken from it, which may be a module too."""
    instructions = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    for level, names, statement in zip(instructions, instructions[1:], instructions[2:], strict=False):
        if statement.opname == "IMPORT_NAME" and (package or not level.argval):
            module = importlib.util.resolve_name("." * level.argval + statement.argval, package)
            parts = module.split(".")
            yield from (".".join(parts[:length]) for length in range(1, len(parts) + 1))
            yield from (f"{module}.{name}" for name in names.argval or ())
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from imported_names(constant, package)
