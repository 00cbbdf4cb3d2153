"""Importing this module lets `gymnasium.make` find every installed scenario, as `optgap/NAME-v1`.

Inside a job these environments are charged to its budget like the task's own.
"""

import multiprocessing
import re
from typing import Any

import gymnasium

from optgap.loading.registry import Registry
from optgap.simulation.environments import Env, VectorEnv, batch_size
from optgap.simulation.episodes import Episodes
from optgap.simulation.ledger import job_ledger
from optgap.simulation.offer import offer_of
from optgap.simulation.scaling import LEAST_REACH, Scaling
from optgap.simulation.streams import Streams

_SCENARIOS = Registry().entries["scenario"]
_NOT_IN_AN_ID = re.compile(r"[^\w.-]")


def make_env(
    scenario_name: str,
    reward: str | None = None,
    scaled: bool = False,
    autoreset: str = "disabled",
    render_mode: None = None,
    scaled_reach: float | None = None,
    **options: Any,
) -> Env:
    """Gymnasium's entry point for one environment. The other keywords are the scenario's options."""
    return Env(_episodes(scenario_name, options, 1, reward, scaled, scaled_reach), autoreset)


def make_vector_env(
    scenario_name: str,
    num_envs: int,
    reward: str | None = None,
    scaled: bool = False,
    autoreset: str = "same-step",
    stagger: bool = False,
    render_mode: None = None,
    scaled_reach: float | None = None,
    **options: Any,
) -> VectorEnv:
    """Gymnasium's entry point for a batch."""
    episodes = _episodes(scenario_name, options, batch_size(num_envs), reward, scaled, scaled_reach)
    return VectorEnv(episodes, stagger, autoreset=autoreset)


def _episodes(
    name: str, options: dict[str, Any], size: int, reward: str | None, scaled: bool, reach: float | None
) -> Episodes:
    streams = None
    if ledger := job_ledger():
        streams = Streams(ledger, ledger.terms.seed, f"gymnasium in {multiprocessing.current_process().name}")
    game = offer_of(_SCENARIOS[name].cls(**options).game)
    return Episodes(game, size, streams, reward, Scaling(game).checked_reach(reach) if scaled else None)


def _register() -> None:
    """A mark that Gymnasium allows in no id becomes _. An id always means one environment, so -v0 keeps its reach."""
    for name in sorted(_SCENARIOS, key=lambda name: bool(_NOT_IN_AN_ID.search(name))):
        for version, reach in enumerate([LEAST_REACH, None]):
            identifier = f"optgap/{_NOT_IN_AN_ID.sub('_', name)}-v{version}"
            if identifier not in gymnasium.registry:
                gymnasium.register(
                    identifier,
                    entry_point=f"{__name__}:make_env",
                    vector_entry_point=f"{__name__}:make_vector_env",
                    kwargs={"scenario_name": name, "scaled_reach": reach},
                )


_register()
