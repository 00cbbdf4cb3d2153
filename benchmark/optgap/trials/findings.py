"""What a trial reports."""

from collections.abc import Callable
from typing import Any

import numpy as np

from optgap.errors import one_line, place_of

Finding = tuple[str, str | None]
"""A claim, and what to change if it does not hold."""


def run_trials(trials: dict[str, Callable[[], str | None]]) -> list[Finding]:
    """Try the claims in order. One that raises ends the trial, since the later ones build on it."""
    findings: list[Finding] = []
    for claim, trial in trials.items():
        try:
            findings.append((claim, trial()))
        except Exception as error:
            return [*findings, (claim, one_line(error) + place_of(error))]
    return findings


def same(first: Any, second: Any) -> bool:
    """Equal but for the rounding of single precision."""
    size = max(np.abs(first).max(initial=0), 1e-12)
    return np.shape(first) == np.shape(second) and np.allclose(first, second, rtol=1e-4, atol=1e-5 * size)
