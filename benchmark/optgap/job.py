"""The one job runner: solve a game, then fit and score a controller on it. All of it runs in a worker."""

import pickle
import sys
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from optgap import sources
from optgap.choices import Parcel, files_under
from optgap.errors import InputError, PolicyError, one_line, place_of
from optgap.game import Array, Game
from optgap.observation import Observation, Policy
from optgap.plugins import Controller
from optgap.provenance import provenance
from optgap.records import GameFacts, Result, RowPlan, encode
from optgap.seeding import globals_untouched, seed_globals
from optgap.store import Outcome
from optgap.worker import Reply, Worker


@dataclass(frozen=True)
class Order:
    """All that a worker needs for a job. `solved` is the file that `solve` wrote."""

    row: RowPlan
    seed: int
    scenario: Parcel
    controller: Parcel
    solved: Path


def perform(worker: Worker, order: Order, timeout: float | None, **options: Any) -> Outcome:
    """Run a job in the worker. A failure is an outcome like any other."""
    return outcome_of(worker.call(_fit_and_score, order, timeout=timeout, **options))


def outcome_of(reply: Reply) -> Outcome:
    if reply.failure:
        reason = reply.failure.encode(errors="backslashreplace").decode()
        return Outcome(encode(Result("failed", reason)), reply.log + f"\nFailed: {reason}\n".encode(), {})
    return replace(reply.value, log=reply.log)


def solve(scratch: Path, row: RowPlan, scenario: Parcel, destination: Path) -> str | None:
    """Build a game and what all its jobs share. Returns the reason if the game is ill-posed."""
    enter(scratch, row.sources["core"], scenario)
    seed_globals("solve")
    instance = scenario.open()
    try:
        game = instance.game
    except ValueError as error:
        place = "" if scenario.sources.installed or isinstance(error, InputError) else place_of(error)
        return one_line(error).removeprefix("ValueError: ") + place
    from optgap.rollout import BATCH, score

    require_complete(game)
    pickled = cloudpickle.dumps(game)  # before it is played, which fills its caches
    arrays, nominal_regret = {}, None
    if game.gives("analytic"):
        arrays["analytic_sample"] = score(game, rule_of(game), row.split, 1, oracle=True).sample.astype(np.float32)
    if game.nominal and game.optimum is not None and game.nominal.gives("analytic"):
        frozen = score(game, rule_of(game.nominal), row.split, row.paths, oracle=True)
        nominal_regret = float(frozen.per_path["loss"].mean())
    resting = np.clip(0.0, *game.bounds)
    idle = score(game, lambda obs: np.tile(resting, (len(obs), 1)), row.split, min(row.paths, BATCH))
    probed = score(game, wandering(game), "probe", 2).per_path
    if not globals_untouched():
        raise RuntimeError("the game draws from np.random or random, so no two controllers share a path; use `noise`")
    facts = GameFacts(
        optimum=None if game.optimum is None else float(game.optimum),
        floor=None if game.floor is None else float(game.floor),
        rare_loss=float(game.rare_loss),
        nominal_regret=nominal_regret,
        idle_loss=float(idle.per_path["loss"].mean()),
        probe=[*probed["realised"].tolist(), *probed["loss"].tolist()],
        horizon=float(game.horizon),
        plotted=game.plotted or game.fields[0],
    )
    destination.write_bytes(pickle.dumps((pickled, facts, arrays)))
    return None


def require_complete(game: object) -> None:
    if not isinstance(game, Game):
        raise TypeError(f"build must return an optgap.Game, not {game!r:.60}" + "; add ()" * isinstance(game, type))
    for name in ("steps", "fields", "noises", "action_low", "action_high"):
        if not hasattr(game, name):
            raise TypeError(f"the game needs the attribute {name!r}")
    for name in ("start", "observe", "step"):
        if not game.gives(name):
            raise TypeError(f"the game needs the method {name!r}")
    if game.gives("value") != game.gives("lookahead") or (game.optimum is not None and not game.gives("value")):
        raise TypeError("the game must give value and lookahead together, and both if it gives an optimum")
    if not np.isfinite([game.optimum or 0, game.floor or 0, game.rare_loss, game.horizon]).all():
        raise TypeError("the game's optimum, floor, rare_loss and horizon must be finite")


def rule_of(game: Game, rule: str = "analytic") -> Policy:
    return lambda obs: getattr(game, rule)(obs.step, obs.state)


def wandering(game: Game) -> Policy:
    """Fixed actions of moderate size, which owe nothing to any solver."""
    low, high = game.bounds
    middle, swing = np.clip(0.0, low + np.minimum(1, (high - low) / 2), high), np.minimum(1, (high - low) / 4)

    def policy(obs: Observation) -> Array:
        phase = np.arange(len(obs))[:, None] + np.arange(len(low)) + obs.step * 20 / game.steps
        return middle + swing * np.sin(phase)

    return policy


def enter(scratch: Path, core: str, *parcels: Parcel) -> None:
    """Give this job its own code, and undo the settings that an earlier job may have left in torch."""
    if core != sources.core_digest():
        raise RuntimeError("the worker has another version of optgap than the run; install the same, or restart")
    if torch := sys.modules.get("torch"):
        torch.set_default_dtype(torch.float32)
        torch.set_grad_enabled(True)
        torch.set_num_threads(1)
    np.seterr(all="warn", under="ignore")
    sources.serve(*(parcel.sources for parcel in parcels), spare=scratch)


def fit(controller: Controller, task: Any) -> Policy:
    seed_globals("fit", task.seed)
    policy = controller.fit(task)
    task._charge(0)  # an overrun fails the job even if the controller caught the error
    if not callable(policy):
        raise PolicyError(f"fit must return a policy that can be called on observations, not {policy!r:.60}")
    return policy


def _fit_and_score(scratch: Path, order: Order) -> Outcome:
    from optgap.rollout import score
    from optgap.task import Task

    started, row = time.perf_counter(), order.row
    enter(scratch, row.sources["core"], order.scenario, order.controller)
    seed_globals("import")
    scenario, controller = order.scenario.open(), order.controller.open()
    pickled, facts, arrays = pickle.loads(order.solved.read_bytes())
    game = scenario.game = pickle.loads(pickled)
    if reason := controller.unsupported(scenario):
        return Outcome(encode(Result("n/a", str(reason), facts)), b"", {})

    (directory := scratch / "files").mkdir()
    task = Task(game, row.access, order.seed, row.budget, directory, scratch / "progress")
    fit_started = time.perf_counter()
    policy = fit(controller, task)
    train_seconds = time.perf_counter() - fit_started
    scored = score(game, policy, row.split, row.paths, seed=order.seed, oracle=row.access == "oracle")
    task._charge(0)
    order.scenario.verify()
    order.controller.verify()

    curves = defaultdict(list)
    for transitions, name, figure in task._curve:
        curves[name].append((transitions, figure))
    arrays |= {"profile": scored.profile, "sample": scored.sample.astype(np.float32)}
    arrays |= {f"path.{name}": figures for name, figures in scored.per_path.items()}
    arrays |= {f"curve.{place}": np.array(points, float) for place, points in enumerate(curves.values())}
    result = Result(
        status="ok",
        game=facts,
        noise_digest=scored.noise_digest,
        transitions=task._used,
        validation_transitions=task._validation_steps,
        train_seconds=train_seconds,
        job_seconds=time.perf_counter() - started,
        provenance=provenance(),
        reported=task._reported,
        curve_names=list(curves),
        arrays=arrays,
    )
    return Outcome(encode(result), b"", {name: file.read_bytes() for name, file in files_under(directory).items()})
