"""All that the trainer is told. controller.py says what each setting means."""

from dataclasses import dataclass

from optgap_controllers.options import FromOptions


@dataclass(frozen=True)
class Settings(FromOptions):
    levels: int | None
    hidden: int
    double: bool
    dueling: bool
    n_step: int
    huber: float | None
    envs: int
    updates: int
    minibatch: int
    buffer: int
    learning_rate: float
    gamma: float
    target_updates: int
    exploration: float
    least_exploration: float
    reward_scale: float
    validations: int | None
