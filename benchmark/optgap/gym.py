"""Importing this module lets `gymnasium.make` find every installed scenario, as `optgap/NAME-v0`.

Inside a job these environments are charged to its budget like the task's own.
"""

import multiprocessing
from typing import Any

import gymnasium

from optgap.loading.registry import Registry
from optgap.simulation.environments import Env, VectorEnv, batch_size
from optgap.simulation.episodes import Episodes
from optgap.simulation.ledger import job_ledger
from optgap.simulation.streams import Streams

_SCENARIOS = Registry().entries["scenario"]


def make_env(
    scenario_name: str,
    reward: str | None = None,
    scaled: bool = False,
    autoreset: str = "disabled",
    render_mode: None = None,
    **options: Any,
) -> Env:
    """Gymnasium's entry point for one environment. The other keywords are the scenario's options."""
    return Env(_episodes(scenario_name, options, 1, reward, scaled), autoreset)


def make_vector_env(
    scenario_name: str,
    num_envs: int,
    reward: str | None = None,
    scaled: bool = False,
    autoreset: str = "same-step",
    stagger: bool = False,
    render_mode: None = None,
    **options: Any,
) -> VectorEnv:
    """Gymnasium's entry point for a batch."""
    episodes = _episodes(scenario_name, options, batch_size(num_envs), reward, scaled)
    return VectorEnv(episodes, stagger, autoreset=autoreset)


def _episodes(name: str, options: dict[str, Any], size: int, reward: str | None, scaled: bool) -> Episodes:
    streams = None
    if ledger := job_ledger():
        streams = Streams(ledger, ledger.terms.seed, f"gymnasium in {multiprocessing.current_process().name}")
    return Episodes(_SCENARIOS[name].cls(**options).game, size, streams, reward, scaled)


for _name in _SCENARIOS:
    gymnasium.register(
        f"optgap/{_name}-v0",
        entry_point=f"{__name__}:make_env",
        vector_entry_point=f"{__name__}:make_vector_env",
        kwargs={"scenario_name": _name},
    )
