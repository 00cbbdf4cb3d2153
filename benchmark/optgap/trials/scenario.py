"""Trials of a scenario: its functions are pure, and what it claims agrees with its own simulator."""

from pathlib import Path

import numpy as np

from optgap.choices import Parcel
from optgap.game import Array, Game, Step
from optgap.job import enter, require_complete, rule_of, wandering
from optgap.observation import Observation, Policy
from optgap.rollout import plain_move, play, score
from optgap.seeding import globals_untouched, seed_globals
from optgap.statistics import disagree
from optgap.trials.findings import Finding, run_trials, same

_SIMULATED_STEPS, _BATCH = 4_000_000, 7


def try_scenario(scratch: Path, core: str, parcel: Parcel) -> tuple[str, list[Finding]]:
    enter(scratch, core, parcel)
    trial = _Trial(parcel)
    return "", run_trials(
        {
            "it builds a whole game": trial.builds,
            "its functions give finite arrays of the right shapes": trial.has_shapes,
            "its step is pure": trial.is_pure,
            "each path has its own result, also on staggered clocks": trial.keeps_paths_apart,
            "its rewards add up to its payoff": trial.adds_up,
            "its value and claimed optimum, if any, agree with its simulator": trial.agrees,
        }
    )


class _Trial:
    def __init__(self, parcel: Parcel) -> None:
        self.parcel = parcel

    def builds(self) -> None:
        self.game: Game = self.parcel.open().game
        require_complete(self.game)
        self.paths = int(np.clip(_SIMULATED_STEPS // self.game.steps, 200, 20_000))

    def has_shapes(self) -> str | None:
        game, random = self.game, np.random.default_rng(0)
        state = game.start(random.standard_normal((_BATCH, game.noises)))
        if np.ndim(state) != 2 or len(state) != _BATCH:
            return f"start gives shape {np.shape(state)}; it must be (paths, states)"
        self.moves = []
        for step in range(game.steps):
            action = wandering(game)(Observation(state, (), step))
            move = state, action, random.standard_normal((_BATCH, game.noises))
            self.moves.append(tuple(part.copy() for part in move))
            outcome = game.step(step, *move)
            given = [("step's state", outcome[0], state.shape), *(("step's reward", r, (_BATCH,)) for r in outcome[1:])]
            given.append(("observe", game.observe(step, state), (_BATCH, len(game.fields))))
            given += [
                (r, getattr(game, r)(step, state), action.shape) for r in ("analytic", "optimal") if game.gives(r)
            ]
            if game.gives("value"):
                given.append(("value", game.value(step, state), (_BATCH,)))
                given += [("lookahead", part, (_BATCH,)) for part in game.lookahead(step, state, action)]
            for name, array, shape in given:
                if np.shape(array) != shape or not np.isfinite(array).all():
                    raise ValueError(
                        f"{name} has shape {np.shape(array)} at step {step}; it must be {shape} and finite"
                    )
            state = outcome[0]
        if game.gives("value") and game.value(game.steps, state).any():
            return "value is not 0 after the last step; put a terminal payoff in the last reward"
        return None

    def _all_outputs(self, step: Step, state: Array, action: Array, noise: Array) -> Array:
        game = self.game
        outputs = [game.observe(step, state).copy()]
        outputs += [game.analytic(step, state)] if game.gives("analytic") else []
        outputs += [game.value(step, state), *game.lookahead(step, state, action)] if game.gives("value") else []
        return np.column_stack([*outputs, *game.step(step, state, action, noise)])

    def is_pure(self) -> None:
        for step in np.linspace(0, self.game.steps - 1, 50).astype(int).tolist():
            seed_globals("check")
            copies = [part.copy() for part in self.moves[step]]
            first = self._all_outputs(step, *copies)
            if not all(map(np.array_equal, copies, self.moves[step])):
                raise ValueError("it changes the arrays that it is given; build new ones")
            if not np.array_equal(first, self._all_outputs(step, *copies)) or not globals_untouched():
                raise ValueError(
                    "it has randomness or memory of its own; draw only from `noise`, and keep nothing on self"
                )

    def keeps_paths_apart(self) -> str | None:
        steps = np.linspace(0, self.game.steps - 1, _BATCH).round().astype(int)
        rows = [[part[path : path + 1] for part in self.moves[step]] for path, step in enumerate(steps)]
        alone = np.vstack([self._all_outputs(int(step), *row) for step, row in zip(steps, rows, strict=True)])
        try:
            together = self._all_outputs(steps, *map(np.vstack, zip(*rows, strict=True)))
        except (ValueError, TypeError) as error:
            return f"`step` may be an array of one index for each path, so use np.where and not `if` ({error})"
        if all(map(same, alone.T, together.T)):
            return None
        return "a path gives another result in a batch than alone; use no sum or mean across paths"

    def _policies(self) -> dict[str, Policy]:
        rules = {f"the {r} policy": rule_of(self.game, r) for r in ("optimal", "analytic") if self.game.gives(r)}
        return rules | {"a wandering policy": wandering(self.game)}

    def adds_up(self) -> str | None:
        self.summed = {}
        for name, policy in self._policies().items():
            batches = play(self.game, policy, "probe", self.paths, 0, True, plain_move(self.game))
            loss, realised = (np.concatenate([b.per_path[n] for b in batches]) for n in ("loss", "realised"))
            self.summed[name] = -loss
            if disagree(realised[None], -loss[None]):
                return f"under {name} they sum to {-loss.mean():.6g}, but the objective is {realised.mean():.6g}"
        return None

    def agrees(self) -> str | None:
        game = self.game
        for name, policy in self._policies().items() if game.gives("value") else ():
            figures = score(game, policy, "probe", self.paths, oracle=True).per_path
            claimed, earned = ((game.optimum or 0.0) - figures["loss"], self.summed.get(name, figures["realised"]))
            if disagree(earned[None], claimed[None]):
                return (
                    f"{name} earns {earned.mean():.6g}, but the optimum less its regret is {claimed.mean():.6g}; "
                    "mend the optimum, value or lookahead"
                )
            rounding = 1e-8 * (1 + abs(game.optimum or 0))
            if game.optimum is not None and figures["loss"].min() < -rounding:
                return f"{name} has negative regret, so value is not the best value; set optimum = None, or mend it"
            if name == "the optimal policy" and figures["loss"][~figures["clipped"]].max(initial=0) > 100 * rounding:
                return "the optimal policy has regret, so it or value is not optimal"
        return None
