"""Time as the learners see it."""

import numpy as np

from optgap import Array

_LOGARITHMIC_SHARE = 0.7
_LINEAR_SHARE = 0.3


def warped_time(steps_left: Array, steps: int) -> Array:
    """The steps left on a scale from −1 to 1 that stretches the end, where gains change fastest."""
    logarithmic = np.log1p(steps_left / 2) / np.log1p(steps / 2)
    return 2 * (_LOGARITHMIC_SHARE * logarithmic + _LINEAR_SHARE * steps_left / steps) - 1
