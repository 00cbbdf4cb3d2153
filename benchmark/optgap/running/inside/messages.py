"""What a run and its workers say to each other. The run's own process needs no simulator for these."""

from dataclasses import dataclass
from pathlib import Path

from optgap.loading.transport import Parcel
from optgap.simulation.ledger import Terms

SOLVE = "optgap.running.inside.solving:solve"
RUN_JOB = "optgap.running.inside.job:run_job"
LEDGER_FOLDER = "ledger"
FILES_FOLDER = "files"
PROGRESS_FILE = "progress"


@dataclass(frozen=True)
class Origin:
    """The run that a call belongs to. `mirror` is where a cluster put copies of its files, if anywhere."""

    core: str
    started_ns: int = 0
    mirror: str = ""


@dataclass(frozen=True)
class Outline:
    """What the run needs to know of a solved game, or the reason why it is ill-posed."""

    fields: tuple[str, ...] = ()
    actions: str = ""
    refusal: str | None = None


@dataclass(frozen=True)
class GameOrder:
    """A scenario, and the file that solving it wrote."""

    scenario: Parcel
    solved: Path


@dataclass(frozen=True)
class JobOrder:
    """All that a worker needs for a job. The paths of modules that it imports late are given from `folder`."""

    origin: Origin
    terms: Terms
    controller: Parcel
    fitted_on: GameOrder
    scored_on: list[GameOrder]
    folder: str

    @property
    def parcels(self) -> list[Parcel]:
        return [self.controller, *(each.scenario for each in (self.fitted_on, *self.scored_on))]
