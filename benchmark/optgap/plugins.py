"""The two kinds of plugin."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from optgap.options import Configurable

if TYPE_CHECKING:
    from optgap.game import Game
    from optgap.observation import Policy
    from optgap.task import Task

TRACKS = ("transitions", "nominal", "oracle")


class Scenario(Configurable):
    """A named game with options. Its annotated attributes are the options."""

    def build(self) -> Game:
        """Make and solve the game. Raise ValueError, saying what to change, if it is ill-posed."""
        raise NotImplementedError(f"{type(self).__name__} needs a build(self) method that returns a Game")

    @cached_property
    def game(self) -> Game:
        return self.build()


class Controller(Configurable):
    """A way to get a policy, learned or not. Its annotated attributes are the options.

    `access` is what it is handed: "transitions", "nominal" or "oracle". If it is not `seeded`, one seed is
    run. `pretrained` marks on the board a policy that was trained outside the budget.
    """

    access: ClassVar[str] = "transitions"
    seeded: ClassVar[bool] = True
    pretrained: ClassVar[bool] = False

    def fit(self, task: Task) -> Policy:
        """Return the policy to score."""
        raise NotImplementedError(f"{type(self).__name__} needs a fit(self, task) that returns a policy")

    def load(self, task: Task) -> Policy:
        """Rebuild the fitted policy from the files that `fit` left in `task.directory`."""
        raise NotImplementedError(f"{self.name} has no load(self, task) method, so it can't be restored")

    def unsupported(self, scenario: Scenario) -> str | None:
        """A reason not to run on this scenario, which gives an n/a row."""
        return None

    def expected_seconds(self, budget: int) -> float:
        """A rough time for one fit, so that long jobs start first and the time estimate is fair."""
        return budget / 200_000 if self.seeded else 0.0
