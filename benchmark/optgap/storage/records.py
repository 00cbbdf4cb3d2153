"""What is stored. docs/results.md describes it, and the folders in tests/fixtures must always open."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
import pydantic

from optgap import limits
from optgap.contracts.game import Array

type Finite = Annotated[float, pydantic.AllowInfNan(False)]


@dataclass(frozen=True)
class RowPlan:
    """A row as it was asked for. `key` covers all that was chosen but the seed."""

    key: Annotated[str, pydantic.StringConstraints(pattern=r"^[0-9a-f]{20}$")]
    scenario: str
    controller: str
    scenario_spec: str
    controller_spec: str
    scenario_options: dict[str, str]
    controller_options: dict[str, str]
    sources: dict[str, str]
    access: Literal["transitions", "nominal", "simulator", "oracle"]
    seeded: bool
    pretrained: bool
    seeds: Annotated[int, pydantic.Field(ge=1, le=limits.SEEDS)]
    budget: int
    paths: int
    split: Literal["test", "tune"]
    train_on: str | None = None
    train_on_spec: str | None = None
    train_on_options: dict[str, str] = field(default_factory=dict)
    scenario_about: str = ""
    controller_about: str = ""
    built_in: bool = False
    """Whether the controller comes with optgap."""
    reference_rule: str = ""
    """The reference that the controller is, such as "heuristic", if any."""
    game_versions: list[str] = field(default_factory=list)
    """For a user's game: how its code was given and a digest of that code, and the same for rows merged with it."""
    is_rival: bool = False
    """Whether it is a copy that --against made."""
    suite: str = ""
    command: str = ""
    plugins: list[str] = field(default_factory=list)
    """The plugin files that the run loaded, by their paths from where it ran."""
    started_ns: int = 0
    """When the run that asked for it started. It survives a merge."""
    stale: list[str] = field(default_factory=list)
    """The results with this key that the run found out of date, by file name."""

    @property
    def trains(self) -> bool:
        """Whether its budget is part of what it is."""
        return self.seeded and not self.pretrained

    @property
    def was_evaluated(self) -> bool:
        """Whether it came from `optgap.evaluate`, which knows a policy and no code."""
        return not self.sources


def usual_split(rows: list[RowPlan]) -> str:
    return "test" if any(row.split == "test" for row in rows) else "tune"


@dataclass(frozen=True)
class Manifest:
    """The rows that one run asked for. Of several, the latest says which results a row's name stands for."""

    started_ns: int
    rows: list[RowPlan]
    unfinished_since_ns: int | None = None
    """Until the run ends: its start, or that of the interrupted run which it resumes."""


@dataclass(frozen=True)
class Fingerprint:
    """A game's shape, and its `answers` to extreme actions and noise: each a sum, and the sum of its terms' sizes."""

    steps: int
    fields: list[str]
    actions: list[str]
    answers: list[tuple[Finite, Finite]]


@dataclass(frozen=True)
class GameFacts:
    """What a board needs to know of a game, so that it can be drawn up without the game's code."""

    optimum: Finite | None
    floor: Finite | None
    rare_loss: Finite | None
    nominal_regret: Finite | None
    """The nominal analytic policy's, on the same paths, where the true model differs."""
    idle_loss: Finite | None
    """That of the idle policy, on the first paths, unless it diverges. It gives regret a scale without units."""
    probe: list[Finite]
    """What moderate actions earn and lose on fixed noise."""
    horizon: Finite
    plotted: str
    limit_binds: bool = False
    """Whether the optimum ignores an action limit that can bind."""
    parts: list[str] = field(default_factory=list)
    """The names of the entries of a result's `regret_by_part`."""
    reference: str = "analytic"
    """The rule that played `analytic_sample`."""
    fingerprint: Fingerprint | None = None
    """It is absent from rows that were scored in format 1 or 2."""
    runs_away: bool = False
    """Whether paths too rare to be drawn may leave any policy's control, and so hold most of its regret."""
    resolution: Finite | None = None
    """How far a numerical optimum may be from the true one."""
    risk_aversion: Finite = 0.0
    choices: list[str] = field(default_factory=list)

    @property
    def moderate_answers(self) -> list[float]:
        """Without a numerical solution's figures, which vary with its grid."""
        return [self.optimum or 0.0, *self.probe] if self.resolution is None else self.probe[: len(self.probe) // 2]


@dataclass(frozen=True)
class Dependencies:
    """The code that a job ran besides what its key covers.

    libraries: each one's version.
    modules: the digest of each file of the user's that it imported late, by its path from the plugin's folder.
    """

    libraries: dict[str, str] = field(default_factory=dict)
    modules: dict[str, str] = field(default_factory=dict)

    def conflict_with(self, other: Dependencies) -> str | None:
        """A file that both jobs imported, and found different."""
        return next((file for file, text in self.modules.items() if other.modules.get(file, text) != text), None)


@dataclass(frozen=True)
class Result:
    """One job's figures on one scenario. Its `arrays` are:

    path.NAME: a figure on each plain path.
    stressed.NAME, weights: the same on each stressed path, and the weights of both kinds, if there are any.
    profile: the mean loss in each of a few equal parts of the episode.
    regret_by_part: by state, in a linear-quadratic game.
    sample, analytic_sample: (points, 3), the first path's time, first action and plotted field.
    curve.N: (points, 2), the transitions used and the figure, for the N-th of `curve_names`.
    """

    status: Literal["ok", "failed", "n/a"]
    reason: str | None = None
    game: GameFacts | None = None
    noise_digest: str = ""
    transitions: int = 0
    validation_transitions: int = 0
    train_seconds: Finite = 0.0
    job_seconds: Finite = 0.0
    provenance: dict[str, str] = field(default_factory=dict)
    reported: dict[str, float] = field(default_factory=dict)
    curve_names: list[str] = field(default_factory=list)
    arrays: dict[str, Any] = field(default_factory=dict)
    run_ns: int = 0
    """When the run that made it started."""
    dependencies: Dependencies = field(default_factory=Dependencies)
    checkpoint: int | None = None
    """The transitions at which the scored policy was validated, if it was."""
    remarks: list[str] = field(default_factory=list)
    has_files: bool = False
    """Whether the job left any in `task.directory`."""
    reach: list[Finite] | None = None
    """That of the scaled environment that it was trained on, if any."""

    @property
    def has_learned(self) -> bool:
        return bool(self.transitions or self.validation_transitions)

    @property
    def rounding(self) -> float:
        return rounding_of(self.arrays["path.realised"])

    @property
    def figure_names(self) -> list[str]:
        return sorted(name.removeprefix("path.") for name in self.arrays if name.startswith("path."))

    def figure(self, name: str) -> Array:
        """On the plain paths, and then on any stressed ones."""
        return np.concatenate([self.arrays[f"path.{name}"], self.arrays.get(f"stressed.{name}", ())])

    @property
    def curves(self) -> dict[str, Array]:
        return {name: self.arrays[f"curve.{place}"] for place, name in enumerate(self.curve_names)}


@dataclass(frozen=True)
class JobOutput:
    """All that a job sends back: a result for each of its rows, what it printed, and its files."""

    results: list[Result]
    log: bytes = b""
    files: dict[str, bytes] = field(default_factory=dict)


def rounding_of(realised: Array) -> float:
    """The least difference in payoff that is not rounding, from the size of the payoffs themselves."""
    return 1e-11 * float(abs(realised).mean())
