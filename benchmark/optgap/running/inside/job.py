"""The one job: fit a controller on a game, and score its policy for each of the job's rows."""

import os
import pickle
import time
import traceback
from dataclasses import replace
from pathlib import Path

from optgap.contracts.game import Game
from optgap.contracts.observation import Policy
from optgap.hashing import files_under
from optgap.running.inside.entering import entered, record_named_files
from optgap.running.inside.fitting import fit, require_allowances, unsupported, with_ledger
from optgap.running.inside.messages import LEDGER_FOLDER, GameOrder, JobOrder
from optgap.running.inside.provenance import provenance
from optgap.running.inside.solving import SolvedGame
from optgap.simulation.ledger import JOB_VARIABLE, Ledger, open_ledger
from optgap.simulation.policies import OnAnotherGrid
from optgap.simulation.streams import Streams
from optgap.simulation.task import Task
from optgap.simulation.validation import chosen_checkpoint
from optgap.storage.records import JobOutput, Result, encode
from optgap.wording import one_line


def run_job(scratch: Path, order: JobOrder) -> JobOutput:
    started = time.perf_counter()
    ledger = open_ledger(scratch / LEDGER_FOLDER, order.terms)
    os.environ[JOB_VARIABLE] = str(ledger.folder)
    directory = scratch / "files"
    directory.mkdir()
    game_orders = {each.solved: each for each in (*order.scored_on, order.fitted_on)}
    solved: dict[Path, SolvedGame] = {path: pickle.loads(path.read_bytes()) for path in game_orders}
    with entered(scratch, order.origin, order.parcels) as recorder:
        # The games come first, while their own modules are the only ones loaded.
        scenarios = {path: each.scenario.open(scratch) for path, each in game_orders.items()}
        game = solved[order.fitted_on.solved].game()
        scenario = scenarios[order.fitted_on.solved]
        vars(scenario)["game"] = solved[order.fitted_on.solved].game()
        controller = order.controller.open(scratch)
        record_named_files(recorder, controller)

        if reason := unsupported(controller, scenario):
            results = [Result("n/a", reason, solved[each.solved].yardstick.facts) for each in order.scored_on]
        else:
            task = Task(game, scenario.game, Streams(ledger, order.terms.seed), directory)
            fit_started = time.perf_counter()
            policy = fit(controller, task, ledger, game)
            train_seconds = time.perf_counter() - fit_started
            results = [_scored(policy, game, order, each, solved[each.solved]) for each in order.scored_on]
            results = _with_fit(results, policy, game, ledger, train_seconds)
        for parcel in order.parcels:
            parcel.require_unchanged_files()
        inputs = recorder.inputs(order.place, [each.inputs for each in solved.values()])

    files = {name: file.read_bytes() for name, file in files_under(directory).items()}
    shared = {"inputs": inputs, "run_ns": order.origin.started_ns, "provenance": provenance(), "has_files": bool(files)}
    seconds = time.perf_counter() - started
    return JobOutput([encode(replace(each, job_seconds=seconds, **shared)) for each in results], files=files)  # type: ignore[arg-type]


def _scored(policy: Policy, fitted_game: Game, order: JobOrder, target: GameOrder, solved: SolvedGame) -> Result:
    """With several rows, a policy that fails on one game fails that row alone."""
    game = fitted_game if target.solved == order.fitted_on.solved else solved.game()
    if game.steps != fitted_game.steps:
        policy = OnAnotherGrid(policy, fitted_game.steps, game.steps)
    try:
        return solved.yardstick.result(game, policy, order.terms.seed, order.terms.access == "oracle")
    except Exception as error:
        traceback.print_exc()
        return Result("failed", one_line(error).encode(errors="backslashreplace").decode(), solved.yardstick.facts)


def _with_fit(results: list[Result], policy: Policy, game: Game, ledger: Ledger, seconds: float) -> list[Result]:
    checkpoint = chosen_checkpoint(game, policy, ledger) if any(each.status == "ok" for each in results) else None
    require_allowances(ledger, game)  # the policy may have stepped an environment while it acted
    return [replace(with_ledger(each, ledger), train_seconds=seconds, checkpoint=checkpoint) for each in results]
