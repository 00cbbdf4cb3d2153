"""What a trial reports."""

from collections.abc import Callable

from optgap.loading.ownership import place_of
from optgap.wording import one_line

type Finding = tuple[str, str | None]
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
