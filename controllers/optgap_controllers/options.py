"""The options that several learners have, and the way from a controller's options to its trainer's settings."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, Self

from annotated_types import Ge, Le

from optgap import Count

type Share = Annotated[float, Ge(0), Le(1)]
type Hidden = Annotated[Count, Le(4096), "the units of a layer"]
type Validations = Annotated[
    Annotated[Count, Le(199)] | None, "the rounds after the first; none gives one for each 62,500 transitions, 2 to 16"
]


@dataclass(frozen=True)
class FromOptions:
    """A record of settings. Trainers take one, and so know no controller class."""

    @classmethod
    def of(cls, controller: object, **resolved: Any) -> Self:
        return cls(**{field.name: getattr(controller, field.name) for field in fields(cls)} | resolved)
