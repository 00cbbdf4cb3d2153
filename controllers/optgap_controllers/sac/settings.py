"""All that the trainer is told. controller.py says what each setting means."""

from dataclasses import dataclass

from optgap_controllers.options import FromOptions


@dataclass(frozen=True)
class Settings(FromOptions):
    hidden: int
    reach: float | None
    envs: int
    updates: int
    minibatch: int
    buffer: int
    learning_rate: float
    gamma: float
    n_step: int
    reward_scale: float
    tau: float
    temperature: float
    target_entropy: float
    validations: int | None
