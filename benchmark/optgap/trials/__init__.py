"""The trials of `optgap check`. They run plugin code, so they run in a worker."""

from optgap.trials.controller import try_controller as try_controller
from optgap.trials.scenario import try_scenario as try_scenario
