"""From what a policy returned to the action that the game executes."""

import numpy as np

from optgap.compiling import kernel
from optgap.contracts.game import Array, Step
from optgap.contracts.observation import as_actions
from optgap.errors import DivergedError


def clip_action(chosen: object, low: Array, high: Array, clipped: Array, step: Step) -> Array:
    """A copy of a policy's actions, checked and held within their bounds. Marks in `clipped` the paths that weren't."""
    action = as_actions(chosen, len(clipped), len(low)).T.copy()
    if not _clip(action, low, high, clipped):
        raise DivergedError(f"an action is not finite (NaN or infinite) at step {np.max(step)}")
    return action.T


@kernel()
def _clip(action: Array, low: Array, high: Array, clipped: Array) -> bool:
    finite = True
    for row in range(len(action)):
        least = low[row]
        most = high[row]
        for path in range(action.shape[1]):
            wanted = action[row, path]
            finite &= abs(wanted) < np.inf
            clipped[path] |= (wanted < least) | (wanted > most)
            action[row, path] = min(max(wanted, least), most)
    return finite
