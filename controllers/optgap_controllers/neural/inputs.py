"""What a network is fed: time, and the fields or the estimated state, scaled to about 1."""

import numpy as np
from numba import njit

import optgap
from optgap import Array, Step
from optgap_controllers.clock import warped_time
from optgap_controllers.learners import Neural

_LARGEST_URGENT = 10.0


class Inputs:
    """With `time_inputs`, the time to go is also given on a log scale, and each field again divided by it.

    The best gain on an inventory grows like 1 / (time to go), which a small network can't build by itself.
    """

    def __init__(self, options: Neural, task: optgap.Task) -> None:
        if options.filtered:
            model = task.model
            width = model.start(np.zeros((1, model.noises))).shape[1]
            centre, scale = (np.broadcast_to(x, width) for x in (model.state_centre, model.state_scale))
            self._columns = np.arange(width)
        else:
            centre, scale = task.observation_centre, task.observation_scale
            kept = [i for i, field in enumerate(task.fields) if field != "time" and field not in options.drop]
            self._columns = np.array(kept, int)
        self._centre, self._weight = centre[self._columns].astype(float), 1 / scale[self._columns]
        to_go = np.linspace(1, 0, task.steps + 1) * ("time" not in options.drop)
        clocks, self._urgency = [1 - 2 * to_go], np.empty(0)
        if options.network == "linear":
            clocks = [warped_time(to_go * task.steps, task.steps)]
        elif options.time_inputs:
            clocks.append(1 + np.log(to_go + 0.002) / 2)
            self._urgency = 0.03 / (to_go + 0.003)
        self._clocks = np.column_stack(clocks)
        self.size = len(clocks) + len(self._columns) * (2 if len(self._urgency) else 1)

    def __call__(self, step: Step, figures: Array) -> Array:
        """(paths, size) inputs, from the observations or the estimated states."""
        steps, inputs = np.array(step, np.int64, ndmin=1), np.empty((len(figures), self.size), np.float32)
        _fill(inputs, steps, figures, self._columns, self._centre, self._weight, self._clocks, self._urgency)
        return inputs


@njit(cache=True)
def _fill(
    inputs: Array,
    steps: Array,
    figures: Array,
    columns: Array,
    centre: Array,
    weight: Array,
    clocks: Array,
    urgency: Array,
) -> None:
    first, count = clocks.shape[1], len(columns)
    for path in range(len(inputs)):
        step = min(max(steps[path if len(steps) > 1 else 0], 0), len(clocks) - 1)
        for clock in range(first):
            inputs[path, clock] = clocks[step, clock]
        for place in range(count):
            scaled = (figures[path, columns[place]] - centre[place]) * weight[place]
            inputs[path, first + place] = scaled
            if len(urgency):
                inputs[path, first + count + place] = min(
                    max(scaled * urgency[step], -_LARGEST_URGENT), _LARGEST_URGENT
                )
