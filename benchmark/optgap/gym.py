"""Importing this module lets `gymnasium.make` find every installed scenario, as `optgap/NAME-v0`."""

from functools import partial
from typing import Any

import gymnasium

from optgap.environments import Env, Terms, VectorEnv
from optgap.plugins import Scenario
from optgap.registry import Registry


def _single(scenario: type[Scenario], /, reward: str | None = None, render_mode: None = None, **options: Any) -> Env:
    return Env(scenario(**options).game, Terms(), reward)


def _vector(
    scenario: type[Scenario],
    /,
    num_envs: int,
    reward: str | None = None,
    stagger: bool = False,
    render_mode: None = None,
    **options: Any,
) -> VectorEnv:
    return VectorEnv(scenario(**options).game, num_envs, Terms(), reward, stagger)


for _name, _entry in Registry().entries["scenario"].items():
    gymnasium.register(
        f"optgap/{_name}-v0", entry_point=partial(_single, _entry.cls), vector_entry_point=partial(_vector, _entry.cls)
    )
