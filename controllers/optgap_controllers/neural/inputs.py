"""What a network is fed: time, and the fields or the estimated state, scaled to about 1."""

import numpy as np

import optgap
from optgap import Array, Step
from optgap_controllers.clock import warped_time
from optgap_controllers.neural.settings import Settings
from optgap_controllers.tracking import state_count

# Shares of the horizon, which keep the log and the reciprocal of the time to go finite at the end.
_LOG_OFFSET = 0.002
_URGENCY_OFFSET = 0.003
_URGENT_BELOW = 0.03
_LARGEST_URGENT = 10.0
WHOLE_RANGE = float(np.finfo(float).max)  # saved weights must be finite


class Inputs:
    """With `time_inputs`, the time to go is also given on a log scale, and each field again divided by it.

    The best gain on an inventory grows like 1 / (time to go), which a small network can't build by itself.
    Beyond `range` a field grows as its logarithm, so that a state which has run away does not saturate the network.
    """

    def __init__(self, settings: Settings, task: optgap.Task) -> None:
        if settings.filtered:
            self._columns = np.arange(state_count(task.model))
            centre = np.broadcast_to(task.model.state_centre, len(self._columns))
            scale = np.broadcast_to(task.model.state_scale, len(self._columns))
        else:
            dropped = ("time", *settings.drop)
            self._columns = np.array([i for i, field in enumerate(task.fields) if field not in dropped], int)
            centre = task.observation_centre
            scale = task.observation_scale
        self._centre = centre[self._columns].astype(float)
        self._scale = scale[self._columns].astype(float)
        self.range = np.array([settings.input_range or WHOLE_RANGE])

        to_go = np.zeros(task.steps + 1) if "time" in settings.drop else np.linspace(1, 0, task.steps + 1)
        clocks = [1 - 2 * to_go]
        self._urgency = np.empty(0)
        if settings.network == "linear":
            clocks = [warped_time(to_go * task.steps, task.steps)]
        elif settings.time_inputs:
            clocks.append(1 + np.log(to_go + _LOG_OFFSET) / 2)
            self._urgency = _URGENT_BELOW / (to_go + _URGENCY_OFFSET)
        self._clocks = np.column_stack(clocks)
        self.size = len(clocks) + len(self._columns) * (2 if len(self._urgency) else 1)

    def __call__(self, step: Step, figures: Array) -> Array:
        """(paths, size) inputs, from the observations or the estimated states."""
        steps = np.array(step, np.int64, ndmin=1, copy=None)
        scaling = (self._columns, self._centre, self._scale, self.range[0])
        return _inputs(steps, figures, *scaling, self._clocks, self._urgency, self.size)


@optgap.kernel()
def _inputs(
    steps: Array,
    figures: Array,
    columns: Array,
    centre: Array,
    scale: Array,
    largest: float,
    clocks: Array,
    urgency: Array,
    size: int,
) -> Array:
    inputs = np.empty((len(figures), size), np.float32)
    first_field = clocks.shape[1]
    first_urgent = first_field + len(columns)
    weights = 1 / scale
    for path in range(len(inputs)):
        step = min(max(steps[path if len(steps) > 1 else 0], 0), len(clocks) - 1)
        for clock in range(first_field):
            inputs[path, clock] = clocks[step, clock]
        for place in range(len(columns)):
            scaled = (figures[path, columns[place]] - centre[place]) * weights[place]
            if abs(scaled) > largest:
                scaled = np.sign(scaled) * largest * (1 + np.log(abs(scaled) / largest))
            inputs[path, first_field + place] = scaled
            if len(urgency):
                inputs[path, first_urgent + place] = min(max(scaled * urgency[step], -_LARGEST_URGENT), _LARGEST_URGENT)
    return inputs
