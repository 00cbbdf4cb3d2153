"""The one job: fit a controller on a game, and score its policy for each of the job's rows."""

import pickle
import time
import traceback
from dataclasses import replace
from pathlib import Path

from optgap.contracts.observation import Policy
from optgap.contracts.tracks import Grant, allows
from optgap.loading.ownership import loaded_libraries
from optgap.loading.provenance import provenance
from optgap.running.inside.entering import entered
from optgap.running.inside.messages import FILES_FOLDER, LEDGER_FOLDER, GameOrder, JobOrder
from optgap.running.inside.solving import SolvedGame
from optgap.scoring.fitting import fit, require_allowances, unsupported, with_ledger
from optgap.simulation.grids import OnAnotherGrid
from optgap.simulation.ledger import Ledger, start_job_ledger
from optgap.simulation.offer import Offer, offer_of
from optgap.simulation.streams import Streams
from optgap.simulation.task import Task
from optgap.simulation.validation import chosen_checkpoint
from optgap.storage.records import Dependencies, Result
from optgap.wording import one_line


def run_job(scratch: Path, order: JobOrder) -> list[Result]:
    started = time.perf_counter()
    ledger = start_job_ledger(scratch / LEDGER_FOLDER, order.terms)
    directory = scratch / FILES_FOLDER
    directory.mkdir()
    game_orders = {each.solved: each for each in (*order.scored_on, order.fitted_on)}
    solved: dict[Path, SolvedGame] = {path: pickle.loads(path.read_bytes()) for path in game_orders}
    with entered(scratch, order.origin, order.parcels) as modules:
        # The games come first, while their own modules are the only ones loaded.
        scenarios = {path: each.scenario.open(scratch) for path, each in game_orders.items()}
        game = offer_of(solved[order.fitted_on.solved].game())
        scenario = scenarios[order.fitted_on.solved]
        vars(scenario)["game"] = solved[order.fitted_on.solved].game()
        controller = order.controller.open(scratch)

        if reason := unsupported(controller, scenario):
            results = [Result("n/a", reason, solved[each.solved].referee.facts) for each in order.scored_on]
        else:
            task = Task(game, scenario.game, Streams(ledger, order.terms.seed), directory)
            fit_started = time.perf_counter()
            policy = fit(controller, task, ledger, game)
            train_seconds = time.perf_counter() - fit_started
            results = [_scored(policy, game, order, each, solved[each.solved]) for each in order.scored_on]
            results = _with_fit(results, policy, game, ledger, train_seconds)
        for parcel in order.parcels:
            parcel.require_unchanged_files()

    used = _joined([Dependencies(loaded_libraries(), modules), *(each.dependencies for each in solved.values())], order)
    seconds = time.perf_counter() - started
    return [
        replace(each, job_seconds=seconds, dependencies=used, run_ns=order.origin.started_ns, provenance=provenance())
        for each in results
    ]


def _scored(policy: Policy, fitted_game: Offer, order: JobOrder, target: GameOrder, solved: SolvedGame) -> Result:
    """With several rows, a policy that fails on one game fails that row alone."""
    game = fitted_game if target.solved == order.fitted_on.solved else offer_of(solved.game())
    oracle = allows(order.terms.access, Grant.TRUTH)
    try:
        if game.steps != fitted_game.steps:
            policy = OnAnotherGrid(policy, fitted_game, game.steps, oracle)
        return solved.referee.result(game, policy, order.terms.seed, oracle)
    except Exception as error:
        traceback.print_exc()
        return Result("failed", one_line(error).encode(errors="backslashreplace").decode(), solved.referee.facts)


def _with_fit(results: list[Result], policy: Policy, game: Offer, ledger: Ledger, seconds: float) -> list[Result]:
    checkpoint = chosen_checkpoint(game, policy, ledger) if any(each.status == "ok" for each in results) else None
    require_allowances(ledger, game)  # the policy may have stepped an environment while it acted
    return [replace(with_ledger(each, ledger), train_seconds=seconds, checkpoint=checkpoint) for each in results]


def _joined(parts: list[Dependencies], order: JobOrder) -> Dependencies:
    """With each module's path as the run's own machine has it."""
    joined = Dependencies()
    for part in parts:
        joined.libraries.update(part.libraries)
        for file, text in part.modules.items():
            path = Path(file.removeprefix(order.origin.mirror))
            name = path.relative_to(order.folder) if path.is_relative_to(order.folder) else path
            joined.modules[name.as_posix()] = text
    return joined
