import optgap
from optgap_starter.hill_climb import HillClimb
from optgap_starter.tracking import Tracking


@optgap.hookimpl
def optgap_register_controllers() -> list[type]:
    return [HillClimb]


@optgap.hookimpl
def optgap_register_scenarios() -> list[type]:
    return [Tracking]
