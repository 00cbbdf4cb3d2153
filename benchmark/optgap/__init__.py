"""optgap scores controllers on solved trading games. The names below are its public API.

They load on first use: pytest imports this package at every start, and must not pay for NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from optgap.api import load as load
    from optgap.api import make_task as make_task
    from optgap.api import run as run
    from optgap.critic import diagnose_critic as diagnose_critic
    from optgap.environments import VectorEnv as VectorEnv
    from optgap.errors import AccessError as AccessError
    from optgap.errors import BudgetError as BudgetError
    from optgap.errors import InputError as InputError
    from optgap.game import Array as Array
    from optgap.game import Game as Game
    from optgap.game import Step as Step
    from optgap.hooks import hookimpl as hookimpl
    from optgap.lq.game import LinearQuadraticGame as LinearQuadraticGame
    from optgap.lq.solver import UnboundedError as UnboundedError
    from optgap.lq.solver import solve_lq as solve_lq
    from optgap.observation import Observation as Observation
    from optgap.observation import Policy as Policy
    from optgap.options import Count as Count
    from optgap.options import NonNegative as NonNegative
    from optgap.options import Positive as Positive
    from optgap.options import Steps as Steps
    from optgap.plugins import Controller as Controller
    from optgap.plugins import Scenario as Scenario
    from optgap.results import Results as Results
    from optgap.task import Task as Task

__version__ = "0.1.0"

_PUBLIC = {
    "api": ["load", "make_task", "run"],
    "critic": ["diagnose_critic"],
    "environments": ["VectorEnv"],
    "errors": ["AccessError", "BudgetError", "InputError"],
    "game": ["Array", "Game", "Step"],
    "hooks": ["hookimpl"],
    "lq.game": ["LinearQuadraticGame"],
    "lq.solver": ["UnboundedError", "solve_lq"],
    "observation": ["Observation", "Policy"],
    "options": ["Count", "NonNegative", "Positive", "Steps"],
    "plugins": ["Controller", "Scenario"],
    "results": ["Results"],
    "task": ["Task"],
}
_MODULE_OF = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'optgap' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"optgap.{_MODULE_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
