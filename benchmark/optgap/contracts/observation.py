"""What a policy is given, and the check on what it gives back."""

from collections.abc import Callable
from typing import Any

import numpy as np

from optgap.contracts.game import Array, Step
from optgap.contracts.tracks import Grant, needs
from optgap.errors import PolicyError
from optgap.wording import unknown


class Observation:
    """A batch of observations: `obs["name"]` is a column, and `np.asarray(obs)` the (paths, fields) matrix.

    Args:
        matrix: (paths, fields), with time first.
        fields: the names of the columns.
        step: the index of the step to come.
        state: the hidden state, for an oracle.
    """

    __slots__ = ("_matrix", "_state", "fields", "step")

    def __init__(self, matrix: Array, fields: tuple[str, ...], step: Step, state: Array | None = None) -> None:
        self._matrix = matrix
        self._state = state
        self.fields = fields
        self.step = step

    def __getitem__(self, field: str) -> Array:
        if not isinstance(field, str):
            raise TypeError("an observation is indexed by a field's name; np.asarray(obs) is its matrix")
        if field not in self.fields:
            raise unknown("field", field, self.fields, f" among {', '.join(self.fields)}")
        return self._matrix[:, self.fields.index(field)]

    def __contains__(self, field: str) -> bool:
        return field in self.fields

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._matrix, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self._matrix)

    @property
    def shape(self) -> tuple[int, ...]:
        """(paths, fields)."""
        return self._matrix.shape

    @property
    def state(self) -> Array:
        """A copy of the hidden state, for oracles."""
        if self._state is None:
            raise needs(Grant.TRUTH, "reading the hidden state while acting")
        return self._state.copy(order="K")


type Policy = Callable[[Observation], Any]
"""Maps a batch of observations to actions. With memory, it also has `reset(paths)`."""


def reset(policy: Any, paths: int) -> None:
    """Clear a policy's memory, if it has any, for a batch of this size."""
    if hasattr(policy, "reset"):
        policy.reset(paths)


def suits_any_grid(policy: Any) -> bool | None:
    """Whether a policy says that it can be called at any pace. By default one with `reset` can't."""
    return getattr(policy, "suits_any_grid", False if hasattr(policy, "reset") else None)


def as_actions(given: Any, paths: int, actions: int) -> Array:
    """What a policy returned, as a float64 (paths, actions) array."""
    if hasattr(given, "detach"):
        given = (given.double() if given.is_floating_point() else given).numpy(force=True)  # NumPy has no bfloat16
    if isinstance(given, tuple):
        raise PolicyError("the policy returned a tuple; return the actions alone, as one array")
    array = np.asarray(given)
    if not np.can_cast(array.dtype, float, "same_kind"):
        raise PolicyError(f"actions must be an array of real numbers, not {given!r:.60}")
    if array.shape != (paths, actions) and (actions > 1 or array.shape != (paths,)):
        wanted = f"({paths}, {actions})" + (f" or ({paths},)" if actions == 1 else "")
        raise PolicyError(f"actions have shape {array.shape}; return shape {wanted}, one row for each path")
    return array.astype(float, copy=False).reshape(paths, actions)
