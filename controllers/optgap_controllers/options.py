"""The options that several learners have, and the way from a controller's options to its trainer's settings."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, Self

from annotated_types import Ge, Le

from optgap import Count, Positive

type Share = Annotated[float, Ge(0), Le(1)]
type Hidden = Annotated[Count, Le(4096), "the units of a layer"]
type Envs = Annotated[Count, Le(8192), "the environments played side by side"]
type Updates = Annotated[Count, Le(10_000), "the gradient steps after each step of all environments"]
type Minibatch = Annotated[int, Ge(2), Le(2**16), "the transitions in one gradient step"]
type Buffer = Annotated[Count, Le(10**7), "the most transitions kept for replay"]
type Steps = Annotated[Count, Le(256), "the rewards summed before the estimate of the rest takes over"]
type LearningRate = Annotated[Positive, "Adam's at the start; it falls linearly to 0"]
type Validations = Annotated[
    Annotated[Count, Le(199)] | None, "the rounds after the first; none gives one for each 62,500 transitions, 2 to 16"
]


@dataclass(frozen=True)
class FromOptions:
    """A record of settings. Trainers take one, and so know no controller class."""

    @classmethod
    def of(cls, controller: object, **resolved: Any) -> Self:
        return cls(**{field.name: getattr(controller, field.name) for field in fields(cls)} | resolved)
