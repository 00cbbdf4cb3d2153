"""All that the trainers are told. They know no controller class; controllers.py says what each setting means."""

from dataclasses import dataclass
from typing import Literal

from optgap_controllers.options import FromOptions

type NetworkKind = Literal["ffnn", "lstm", "lstm+ffnn", "linear"]
type Shaping = Literal["none", "sampled", "expected"]


@dataclass(frozen=True)
class Settings(FromOptions):
    """Of the actor, its rollouts and its optimiser."""

    filtered: bool
    residual: bool
    has_critic: bool
    network: NetworkKind
    hidden: int
    spread: float
    critic_spread: float
    degree: int
    time_inputs: bool
    input_range: float | None
    drop: tuple[str, ...]
    envs: int
    group: int
    rollout_steps: int
    chunk_steps: int
    epochs: int
    minibatch: int
    learning_rate: float
    exploration: float
    final_exploration: float | None
    explores_inside: bool
    validations: int | None


@dataclass(frozen=True)
class PPOSettings(Settings):
    shaping: Shaping
    learns_remainder: bool
    gamma: float
    gae_lambda: float
    critic_lambda: float | None
    clip: float
    value_weight: float
    max_grad_norm: float
    reward_scale: float
    reward: str | None
    drop_opening: bool
    rescale_critic: bool
