"""Trials of a scenario: its functions are pure, and what it claims agrees with its own simulator."""

from pathlib import Path

import numpy as np

from optgap.contracts.game import Array, Step
from optgap.contracts.observation import Observation, Policy
from optgap.contracts.utility import certainty_equivalent
from optgap.diagnostics.trials.findings import Finding, run_trials
from optgap.loading.transport import Parcel
from optgap.running.inside.entering import entered
from optgap.running.inside.messages import Origin
from optgap.scoring.building import build
from optgap.scoring.probing import grows_exponentially, probe
from optgap.simulation.offer import offer_of
from optgap.simulation.openings import same
from optgap.simulation.policies import on_state, wandering
from optgap.simulation.rollout import score
from optgap.simulation.sample import plain_sample
from optgap.simulation.seeding import globals_untouched, seed_globals
from optgap.statistics.intervals import PathValues, disagree, is_surely_negative
from optgap.statistics.risk import earns_otherwise

_SIMULATED_STEPS = 4_000_000
_SEARCHED_STEPS = 40_000  # where each action of the optimal policy takes a search
_LEAST_PATHS = 200
_MOST_PATHS = 20_000
_BATCH = 7
_STEPS_TRIED = 50
_ACTIONS_TRIED = 200
_ROUNDING = 1e-8  # of the payoff's size


def try_scenario(scratch: Path, origin: Origin, parcel: Parcel) -> tuple[str, list[Finding]]:
    with entered(scratch, origin, [parcel]):
        trial = _Trial(parcel, scratch)
        findings = run_trials(
            {
                "it builds a whole game": trial.builds,
                "its functions give finite arrays of the right shapes": trial.has_shapes,
                "its step is pure": trial.is_pure,
                "each path has its own result, also on staggered clocks": trial.keeps_paths_apart,
                "its rewards add up to its payoff": trial.adds_up,
                "its value and claimed optimum, if any, agree with its simulator": trial.agrees,
                "no action beats its claimed optimum, if any": trial.is_unbeaten,
                "it keeps nothing from one call to the next": trial.keeps_no_state,
            }
        )
    return "", findings


class _Trial:
    def __init__(self, parcel: Parcel, scratch: Path) -> None:
        self.parcel = parcel
        self.scratch = scratch

    def builds(self) -> None:
        self.game = build(self.parcel.open(self.scratch))
        self.offer = offer_of(self.game)
        steps = _SIMULATED_STEPS if self.game.resolution is None else _SEARCHED_STEPS
        paths = int(np.clip(steps // self.game.steps, _LEAST_PATHS, _MOST_PATHS))
        self.sample = plain_sample("probe", paths)

    def _wander(self, obs: Observation) -> Array:
        """Fixed actions, on top of the game's best rule if it has one, so that an unstable game stays finite."""
        offer = self.offer
        steered = offer.actions.clip(offer.rules[offer.best_rule](obs.step, obs.state)) if offer.best_rule else 0
        return offer.actions.added(steered, wandering(offer)(obs))

    def has_shapes(self) -> str | None:
        game = self.game
        random = np.random.default_rng(0)
        self.first_noise = random.standard_normal((_BATCH, game.noises))
        state = game.start(self.first_noise.copy())
        if np.ndim(state) != 2 or len(state) != _BATCH:
            return f"start gives shape {np.shape(state)}; it must be (paths, states)"
        self.moves = []
        self.first_outcomes = []
        for step in range(game.steps):
            self._require_shapes_of_state(step, state)
            action = self._wander(Observation(state, (), step, state))
            noise = random.standard_normal((_BATCH, game.noises))
            self.moves.append((state.copy(), action.copy(), noise.copy()))
            for part in game.lookahead(step, state, action) if game.gives("value") else ():
                _require_shape("lookahead", part, (_BATCH,), step)
            next_state, *rewards = game.step(step, state, action, noise)
            _require_shape("step's state", next_state, state.shape, step)
            for reward in rewards:
                _require_shape("step's reward", reward, (_BATCH,), step)
            self.first_outcomes.append(np.column_stack([next_state, *rewards]))
            state = next_state
        if game.gives("value") and game.value(game.steps, state).any():
            return "value is not 0 after the last step; put a terminal payoff in the last reward"
        return None

    def _require_shapes_of_state(self, step: int, state: Array) -> None:
        game = self.game
        action_shape = (_BATCH, len(self.offer.actions))
        observed = game.observe(step, state)
        _require_shape("observe", observed, (_BATCH, len(game.fields)), step)
        for method, given, shape in [
            ("heuristic", observed, action_shape),
            ("analytic", state, action_shape),
            ("optimal", state, action_shape),
            ("value", state, (_BATCH,)),
        ]:
            if game.gives(method):
                _require_shape(method, getattr(game, method)(step, given), shape, step)
        if game.gives("heuristic"):
            self.offer.actions.clip(game.heuristic(step, observed))

    def _all_outputs(self, step: Step, state: Array, action: Array, noise: Array) -> Array:
        game = self.game
        outputs = [game.observe(step, state).copy()]
        if game.gives("analytic"):
            outputs.append(game.analytic(step, state))
        if game.gives("value"):
            outputs += [game.value(step, state), *game.lookahead(step, state, action)]
        return np.column_stack([*outputs, *game.step(step, state, action, noise)])

    def is_pure(self) -> None:
        for step in self._tried_steps():
            seed_globals("check")
            copies = [part.copy() for part in self.moves[step]]
            first = self._all_outputs(step, *copies)
            if not all(map(np.array_equal, copies, self.moves[step], strict=True)):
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
        if all(map(same, alone.T, together.T, strict=True)):
            return None
        return "a path gives another result in a batch than alone; use no sum or mean across paths"

    def _policies(self) -> dict[str, Policy]:
        rules = {f"the {name} policy": on_state(rule) for name, rule in self.offer.rules.items()}
        actions = self.offer.actions
        if np.isfinite(actions.high - actions.low).all() and not self.is_unstable:
            random = np.random.default_rng(0)
            rules["a random policy"] = lambda obs: actions.uniform(random, len(obs))
        return rules | {"a wandering policy": self._wander}

    def _disagree(self, first: Array, second: Array) -> bool:
        return disagree(self._on_paths(first), self._on_paths(second))

    def _on_paths(self, figures: Array) -> PathValues:
        return PathValues(figures[None], self.sample.weights, self.sample.paths)

    def adds_up(self) -> str | None:
        self.summed_rewards = {}
        self.is_unstable = grows_exponentially(probe(self.offer).idle_spread)
        for name, policy in self._policies().items():
            figures = score(self.offer, policy, self.sample, oracle=True, move=self.offer.plain_move).per_path
            summed = self.summed_rewards[name] = figures["realised"] if self.game.risk_aversion else -figures["loss"]
            if self._disagree(figures["realised"], summed):
                objective = figures["realised"].mean()
                return f"under {name} they sum to {summed.mean():.6g}, but the objective is {objective:.6g}"
        return None

    def agrees(self) -> str | None:
        game = self.game
        for name, policy in self._policies().items() if game.gives("value") else ():
            figures = score(self.offer, policy, self.sample, oracle=True).per_path
            claimed = (game.optimum or 0.0) - figures["loss"]
            earned = self.summed_rewards.get(name, figures["realised"])
            if earns_otherwise(
                self._on_paths(earned), self._on_paths(claimed), game.optimum or 0.0, game.risk_aversion
            ):
                payoff = certainty_equivalent(earned, self.sample.weights, game.risk_aversion)
                return (
                    f"{name} earns {payoff:.6g}, but the optimum less its regret is {claimed.mean():.6g}; "
                    "mend the optimum, value or lookahead"
                )
            if game.resolution is not None and is_surely_negative(self._on_paths(figures["loss"]), game.resolution):
                return f"{name} beats the optimum by more than its resolution; solve with more nodes or a wider box"
            if game.optimum is None or game.resolution is not None or game.risk_aversion:
                continue
            rounding = _ROUNDING * (abs(earned).mean() + abs(game.optimum))
            if figures["loss"].min() < -rounding:
                return f"{name} has negative regret, so value is not the best value; set optimum = None, or mend it"
            if name == "the optimal policy" and figures["loss"][~figures["clipped"]].max(initial=0) > 100 * rounding:
                return "the optimal policy has regret, so it or value is not optimal"
        return None

    def is_unbeaten(self) -> str | None:
        """Try many actions in the states that were visited, near the game's best rule and far from it."""
        offer = self.offer
        if offer.solution is None or offer.solution.kind not in ("exact", "bound"):
            return None
        random = np.random.default_rng(0)
        for step in self._tried_steps():
            state, action, _ = (np.repeat(part, _ACTIONS_TRIED, axis=0) for part in self.moves[step])
            near = offer.rules[offer.best_rule](step, state) if offer.best_rule else action
            action = offer.actions.sample(random, offer.actions.clip(near))
            reward, next_value = offer.solution.lookahead(step, state, action)
            value = offer.solution.value(step, state)
            gain = reward + next_value - value - _ROUNDING * (abs(reward) + abs(value) + abs(offer.optimum or 0))
            if gain.max() > 0:
                return (
                    f"at step {step} the action {action[gain.argmax()].round(4).tolist()} earns {gain.max():.3g} more "
                    "than value allows, so value is not the best value; set optimum = None, or mend it"
                )
        return None

    def keeps_no_state(self) -> str | None:
        """After all that it has played since, the first steps that it ever took must come out the same."""
        probe(self.offer)
        if not np.array_equal(self.game.start(self.first_noise), self.moves[0][0]):
            return "start gave another state for the same noise; draw only from `noise`, and keep nothing on self"
        for step in self._tried_steps():
            if not np.allclose(
                self.first_outcomes[step], np.column_stack(self.game.step(step, *self.moves[step])), 1e-9, 0
            ):
                return (
                    "a step gave another result after other paths were played; keep nothing on self, only in the state"
                )
        return None

    def _tried_steps(self) -> list[int]:
        return np.unique(np.linspace(0, self.game.steps - 1, _STEPS_TRIED).astype(int)).tolist()


def _require_shape(name: str, array: Array, shape: tuple[int, ...], step: int) -> None:
    if np.shape(array) != shape or not np.isfinite(array).all():
        raise ValueError(f"{name} has shape {np.shape(array)} at step {step}; it must be {shape} and finite")
