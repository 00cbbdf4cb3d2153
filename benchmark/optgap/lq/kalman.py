"""The Kalman filter of a state that is observed in part, and without measurement noise."""

from dataclasses import dataclass

import numpy as np

from optgap.game import Array

# On standard deviations, in units of the states' scales. A square-root filter can afford so low a cut-off,
# which one on variances (its square) could not tell from rounding.
_CUTOFF = 1e-11


@dataclass(frozen=True)
class Filter:
    """The estimate is prediction + gain[k] @ (observed − predicted); its error is error_root[k] @ ε."""

    gain: Array
    error_root: Array


def kalman_filter(transition: Array, noise: Array, observed: list[int], scale: Array) -> Filter:
    """Filter x' = transition[k] x + (known terms) + noise[k] ε from a known start, seeing x[observed].

    Shapes: `transition` is (steps, n, n), `noise` (steps, n, e), and `scale` holds each state's typical size.
    """
    steps, states, _ = transition.shape
    hidden = [state for state in range(states) if state not in observed]
    gain = np.zeros((steps, states, len(observed)))
    # A field is believed as seen even where the model allows it no surprise, since the model may be wrong.
    gain[:, observed, range(len(observed))] = 1
    error_root = np.zeros((steps, states, len(hidden)))
    for k in range(1, steps if hidden else 0):
        prior = np.hstack([transition[k - 1] @ error_root[k - 1], noise[k - 1]])
        left, sizes, right = np.linalg.svd(prior[observed] / scale[observed, None])
        rank = np.count_nonzero(sizes > _CUTOFF)
        unseen = prior[hidden] @ right.T
        gain[k, hidden] = (unseen[:, :rank] / sizes[:rank]) @ left[:, :rank].T / scale[observed]
        unseen[:, :rank] = 0
        error_root[k, hidden] = np.transpose(np.linalg.qr(unseen.T, mode="r"))
    return Filter(gain, error_root)
