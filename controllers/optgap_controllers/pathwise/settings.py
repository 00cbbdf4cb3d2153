"""All that the trainer is told. controller.py says what each setting means."""

from dataclasses import dataclass

from optgap_controllers.options import FromOptions


@dataclass(frozen=True)
class Settings(FromOptions):
    hidden: int
    episodes: int
    learning_rate: float
    validations: int | None
