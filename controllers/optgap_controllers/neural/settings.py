"""All that the trainers are told. They know no controller class; controllers.py says what each setting means."""

from dataclasses import dataclass, fields
from typing import Literal, Self

Network = Literal["ffnn", "lstm", "linear"]
Shaping = Literal["none", "sampled", "expected"]


@dataclass(frozen=True)
class Settings:
    """Of the actor, its rollouts and its optimiser."""

    filtered: bool
    residual: bool
    has_critic: bool
    network: Network
    hidden: int
    degree: int
    time_inputs: bool
    drop: tuple[str, ...]
    envs: int
    rollout_steps: int
    chunk_steps: int
    epochs: int
    minibatch: int
    learning_rate: float
    exploration: float
    final_exploration: float | None
    validations: int | None

    @classmethod
    def of(cls, options: object) -> Self:
        return cls(**{field.name: getattr(options, field.name) for field in fields(cls)})


@dataclass(frozen=True)
class PPOSettings(Settings):
    shaping: Shaping
    learns_remainder: bool
    gamma: float
    gae_lambda: float
    clip: float
    value_weight: float
    max_grad_norm: float
    reward_scale: float
    reward: str | None
    normalise: bool
    x: dict
