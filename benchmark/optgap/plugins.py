"""The two kinds of plugin."""

from functools import cached_property
from typing import ClassVar

import optgap  # whose names load on first use: listing the plugins must not load the simulator
from optgap.contracts.options import Configurable

_TRANSITIONS_A_SECOND = 200_000


class Scenario(Configurable):
    """A named game with options. Its annotated attributes are the options.

    Args:
        **options: values for the options.
    """

    def build(self) -> optgap.Game:
        """Make and solve the game. Raise ValueError, saying what to change, if it is ill-posed."""
        raise NotImplementedError(f"{type(self).__name__} needs a build(self) method that returns a Game")

    @cached_property
    def game(self) -> optgap.Game:
        """What `build` gives, built once."""
        return self.build()


class Controller(Configurable):
    """A way to get a policy, learned or not. Its annotated attributes are the options.

    Args:
        **options: values for the options.
    """

    access: ClassVar[str] = "transitions"
    """What it is handed: "transitions", "nominal", "simulator" or "oracle"."""
    seeded: ClassVar[bool] = True
    """False if nothing is random, so that one seed is run."""
    pretrained: ClassVar[bool] = False
    """True if its policy was trained outside the budget. The board says so."""
    reference_rule: ClassVar[str | None] = None
    """Which reference it is, for boards to compare other rows with: idle, heuristic, analytic or optimal."""
    training_modules: ClassVar[tuple[str, ...]] = ()
    """For the built-in learners: modules that a worker imports once, before it forks their jobs."""

    def fit(self, task: optgap.Task) -> optgap.Policy:
        """Return the policy to score, having learned from the `task` or not."""
        raise NotImplementedError(f"{type(self).__name__} needs a fit(self, task) that returns a policy")

    def load(self, task: optgap.Task) -> optgap.Policy:
        """Rebuild the fitted policy from the files that `fit` left in the `task`'s directory."""
        raise NotImplementedError

    def unsupported(self, scenario: Scenario) -> str | None:
        """A reason not to run on this `scenario`, which gives an n/a row."""
        return None

    def expected_seconds(self, budget: int) -> float:
        """A rough time for one fit on this `budget`, so that long jobs start first and the time estimate is fair."""
        return budget / _TRANSITIONS_A_SECOND if self.seeded else 0.0
