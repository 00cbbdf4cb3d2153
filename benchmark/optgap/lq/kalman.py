"""The Kalman filter of a state that is seen in part, in square-root form.

The state follows x' = A x + (known terms) + N ε from a known start, and y = x[observed] is seen exactly.
The estimate's error is E ε for standard normals ε, so its covariance is E Eᵀ. One step is

    S = [A E, N]                     the prediction's error; rows Sy are observed, and rows Sh hidden
    Sy = U Σ Vᵀ                      V's first columns, V₁, span the noise that y reveals, and V₂ the rest
    L = Sh V₁ Σ⁻¹ U₁ᵀ                the hidden states' gain on the innovation y − ŷ
    E' = Sh V₂                       the error that remains; a QR factorisation keeps it square

Σ may be singular, since an observation may hold no news. Each row of S is measured against the terms that were
summed to make it, so the rank depends neither on units nor on how large the state grows.
"""

from dataclasses import dataclass

import numpy as np

from optgap.contracts.game import Array

# On standard deviations. A square-root filter can afford so low a cut-off, which one on variances (its square)
# could not tell from rounding.
_CUTOFF = 1e-11


@dataclass(frozen=True)
class Filter:
    """The estimate is prediction + gain[k] @ (observed − predicted). Its error is error_root[k] @ ε."""

    gain: Array
    error_root: Array


def kalman_filter(transition: Array, noise: Array, observed: list[int]) -> Filter:
    """The filter for A = `transition`, (steps, n, n), and N = `noise`, (steps, n, e)."""
    steps, states, _ = transition.shape
    hidden = [state for state in range(states) if state not in observed]
    gain = np.zeros((steps if hidden else 1, states, len(observed)))
    # A field is believed as seen even where the model allows it no surprise, since the model may be wrong.
    gain[:, observed, range(len(observed))] = 1
    error_root = np.zeros((steps, states, len(hidden)))
    for k in range(1, len(gain)):
        prediction_error = np.hstack([transition[k - 1] @ error_root[k - 1], noise[k - 1]])
        terms = np.hstack([abs(transition[k - 1]) @ abs(error_root[k - 1]), abs(noise[k - 1])])
        size = terms.max(axis=1, keepdims=True)
        size[size == 0] = 1
        u, singular_values, v_transposed = np.linalg.svd(prediction_error[observed] / size[observed])
        rank = np.count_nonzero(singular_values > _CUTOFF)
        hidden_error = prediction_error[hidden] @ v_transposed.T
        gain[k, hidden] = (hidden_error[:, :rank] / singular_values[:rank]) @ u[:, :rank].T / size[observed].T
        hidden_error[:, :rank] = 0
        hidden_error[abs(hidden_error).max(axis=1) < _CUTOFF * size[hidden, 0]] = 0
        error_root[k, hidden] = np.transpose(np.linalg.qr(hidden_error.T, mode="r"))
    return Filter(gain, error_root)
