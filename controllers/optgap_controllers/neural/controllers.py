"""The learners' names and options. Every PPO variant is one trainer with other choices."""

from typing import Annotated, ClassVar

from annotated_types import Ge, Le

import optgap
from optgap import Count, NonNegative, Positive
from optgap_controllers.neural.settings import NetworkKind, PPOSettings, Settings, Shaping
from optgap_controllers.options import Envs, Hidden, LearningRate, Share, Validations
from optgap_controllers.tracking import missing, needs_real_actions, state_count

_LARGEST_ROLLOUT = 2**21
_TUNED_BUDGET = 1_000_000
_TUNED_ROLLOUT_STEPS = 64
_TUNED_MINIBATCH = 1024
_MOST_GROWTH = 16
_MOST_STATES = 64
_SECONDS_A_PASS = {"ffnn": 0.6e-6, "lstm": 2e-6, "lstm+ffnn": 2.5e-6, "linear": 0.8e-6}  # over one transition


class Neural(optgap.Controller):
    """What PPO and the supervised actors share."""

    filtered: ClassVar[bool] = False
    """Whether the network is fed the nominal filter's estimate of the state, in place of the fields."""
    residual: ClassVar[bool] = False
    """Whether the network corrects the nominal analytic policy."""
    needs: ClassVar[tuple[str, ...]] = ()
    plays_choices: ClassVar[bool] = False
    group: ClassVar[int] = 1

    network: Annotated[NetworkKind, "ffnn, lstm, their sum lstm+ffnn, or linear with gains that vary in time"] = "ffnn"
    hidden: Hidden = 64
    spread: Annotated[
        NonNegative, "the size of the actor's first sums at the start; 0 gives plain orthogonal weights"
    ] = 0.0
    critic_spread: Annotated[NonNegative, "the same for the critic"] = 0.0
    degree: Annotated[int, Ge(0), Le(40), "of the linear network's gains, as Chebyshev series in time"] = 7
    time_inputs: Annotated[bool, "also feed the log of the time to go, and each field divided by it"] = True
    input_range: Annotated[
        Positive | None, "beyond this many typical scales an input grows as its logarithm; none leaves it as it is"
    ] = None
    drop: Annotated[tuple[str, ...], "fields to hide from the networks, as in drop=[price]"] = ()
    envs: Envs = 256
    rollout_steps: Annotated[
        Count | None, "the steps of each environment between updates; none gives 64 for each 1M of budget, 64 to 1,024"
    ] = 64
    chunk_steps: Annotated[Count, "the steps through which an LSTM is trained at a time"] = 16
    epochs: Annotated[Count, "the passes over each rollout"] = 2
    minibatch: Annotated[
        Annotated[int, Ge(2)] | None,
        "the transitions in one gradient step; none gives 1,024 for each 1M of budget, 1,024 to 16,384",
    ] = 4096
    learning_rate: LearningRate = 3e-3
    exploration: Annotated[Positive, "the deviation of the action's noise at the start, in action scales"] = 3.0
    final_exploration: Annotated[
        Positive | None, "the same at the end, reached geometrically; none lets PPO learn it"
    ] = 1.5
    explores_inside: Annotated[bool, "centre the noise within the action's bounds, where it has an effect"] = False
    validations: Validations = None

    def __init__(self, **options: object) -> None:
        super().__init__(**options)
        if not 2 <= self.envs * (self.rollout_steps or _TUNED_ROLLOUT_STEPS) <= _LARGEST_ROLLOUT:
            raise optgap.InputError(f"envs × rollout_steps must be from 2 to {_LARGEST_ROLLOUT:,}")

    def batches(self, budget: int) -> dict[str, int]:
        """A larger budget buys less noise in each update, since more updates of the same size gain nothing."""
        growth = min(budget // _TUNED_BUDGET, _MOST_GROWTH, _LARGEST_ROLLOUT // (self.envs * _TUNED_ROLLOUT_STEPS))
        growth = max(growth, 1)
        return {
            "rollout_steps": self.rollout_steps or growth * _TUNED_ROLLOUT_STEPS,
            "minibatch": self.minibatch or growth * _TUNED_MINIBATCH,
        }

    @property
    def has_critic(self) -> bool:
        return False

    def unsupported(self, scenario: optgap.Scenario) -> str | None:
        if not self.plays_choices and (reason := needs_real_actions(scenario.game)):
            return reason
        if self.filtered and self.drop:
            return "it acts on the filter's estimate of the state, so it has no field to drop"
        if absent := [field for field in self.drop if field not in ("time", *scenario.game.fields)]:
            return f"the game has no field {absent[0]!r} to drop; it has {', '.join(scenario.game.fields)}"
        if scenario.game.risk_aversion and "lookahead" in self.needs:
            return "it adds a value function to its rewards, which does not heed a risk aversion"
        return missing(scenario.game.model, *self.needs)

    def load(self, task: optgap.Task) -> optgap.Policy:
        from optgap_controllers.neural.agent import restored_agent

        return restored_agent(Settings.of(self, **self.batches(task.budget)), task)

    def expected_seconds(self, budget: int) -> float:
        return 1 + budget * (1 + self.epochs) * _SECONDS_A_PASS[self.network]


class PPO(Neural):
    """What all PPO variants share. These defaults suit those that have a model to lean on."""

    training_modules = ("optgap_controllers.neural.ppo",)
    shaping: ClassVar[Shaping] = "none"
    learns_remainder: ClassVar[bool] = False
    """Whether guidance adds a fitted estimate of what the nominal value function gets wrong."""

    gamma: Annotated[Share, "the discount of a step, in training"] = 1.0
    gae_lambda: Annotated[Share, "of generalised advantage estimation; 0 looks one step ahead"] = 0.0
    critic_lambda: Annotated[Share | None, "the same for the critic's targets; none takes gae_lambda"] = None
    clip: Annotated[Positive, "how far the ratio of new to old likelihood may move from 1"] = 0.2
    value_weight: Annotated[NonNegative, "the weight of the critic's loss beside the actor's"] = 0.5
    max_grad_norm: Annotated[Positive, "the norm to which a gradient is clipped"] = 0.5
    reward_scale: Annotated[Positive, "multiplies the reward, after the trainer has scaled it to the critic"] = 1.0
    reward: Annotated[str | None, "another training reward of the game's, such as realised; scoring ignores it"] = None
    rescale_critic: Annotated[bool, "shrink the critic's unit once the rewards are 3 times smaller than at first"] = (
        False
    )
    drop_opening: Annotated[
        bool, "take a constant off each episode's first reward, where a game may charge for its start"
    ] = False

    @property
    def has_critic(self) -> bool:
        """A guided learner that looks only one step ahead has the model in place of a critic."""
        return self.shaping != "expected" or self.gamma > 0

    def unsupported(self, scenario: optgap.Scenario) -> str | None:
        names = scenario.game.reward_names()
        if self.reward and self.reward not in names:
            return f"the game has no reward {self.reward!r}; it has {', '.join(names) or 'no other'}"
        return super().unsupported(scenario)

    def fit(self, task: optgap.Task) -> optgap.Policy:
        from optgap_controllers.neural.ppo import train

        return train(PPOSettings.of(self, **self.batches(task.budget)), task)


class FeedForwardPPO(PPO):
    """Tianshou's PPO with 2 × 64 tanh networks."""

    name = "ppo-ffnn"
    plays_choices = True
    time_inputs = False
    input_range = 3.0
    envs = 128
    rollout_steps = None
    critic_spread = 1.0
    epochs = 5
    minibatch = None
    learning_rate = 2e-3
    exploration = 1.0
    final_exploration = None
    explores_inside = True
    gae_lambda = 0.4
    critic_lambda = 0.95
    drop_opening = True
    rescale_critic = True


class RecurrentPPO(FeedForwardPPO):
    """PPO with an LSTM of 64 units, trained through time, beside the feed-forward network."""

    name = "ppo-lstm"
    network = "lstm+ffnn"
    epochs = 4


class PairedPPO(FeedForwardPPO):
    """PPO whose environments share their noise in groups, and which learns from the differences within a group."""

    name = "ppo-paired"
    group: Annotated[int, Ge(2), Le(64), "the environments that meet the same noise"] = 4  # type: ignore[misc]
    epochs = 4
    spread = 1.0
    exploration = 0.7
    gae_lambda = 0.8
    critic_lambda = 1.0
    drop_opening = False  # a group's mean takes it off

    def __init__(self, **options: object) -> None:
        super().__init__(**options)
        if self.envs % self.group:
            raise optgap.InputError(f"envs must be a multiple of group, and {self.envs} is not one of {self.group}")


class ShapedPPO(PPO):
    """PPO on r + V(x') − V(x), with the nominal value function."""

    name = "ppo-shaped"
    access = "nominal"
    shaping = "sampled"
    needs = ("lookahead",)


class ResidualPPO(PPO):
    """PPO on a correction to the nominal analytic policy, which starts at zero."""

    name = "ppo-residual"
    access = "nominal"
    residual = True
    needs: ClassVar[tuple[str, ...]] = ("analytic", "infer")
    gae_lambda = 0.95
    learning_rate = 3e-5
    exploration = 1.0
    final_exploration = 1.0


class GuidedPPO(PPO):
    """PPO on r + E[V(x')] − V(x), with the nominal value function."""

    name = "ppo-guided"
    access = "nominal"
    shaping = "expected"
    needs: ClassVar[tuple[str, ...]] = ("lookahead",)
    network = "linear"
    gamma = 0.0
    rollout_steps = 16
    epochs = 1
    minibatch = 1024
    clip = 1.0
    learning_rate = 0.06
    exploration = 0.5
    final_exploration = 0.05


class FilteredPPO(GuidedPPO):
    """Guided PPO that acts on the Kalman filter's estimate of the state."""

    name = "ppo-filtered"
    filtered = True
    needs: ClassVar[tuple[str, ...]] = ("lookahead", "infer")


class GuidedResidualPPO(FilteredPPO):
    """A correction to the nominal analytic policy, guided by the nominal value function."""

    name = "ppo-residual-guided"
    residual = True
    needs = ("lookahead", "infer", "analytic")
    learns_remainder = True
    learning_rate = 0.005
    final_exploration = 0.3

    def unsupported(self, scenario: optgap.Scenario) -> str | None:
        if (states := state_count(scenario.game.model)) > _MOST_STATES:
            return f"its critic fits all products of states, so it takes {_MOST_STATES} of them, not {states}"
        return super().unsupported(scenario)


class Supervised(Neural):
    """PPO's feed-forward actor, trained on the nominal analytic action."""

    name = "supervised-ffnn"
    training_modules = ("optgap_controllers.neural.supervised",)
    access = "nominal"
    needs = ("analytic",)
    exploration = 0.5
    final_exploration = 0.5
    minibatch = 1024

    def fit(self, task: optgap.Task) -> optgap.Policy:
        from optgap_controllers.neural.supervised import train

        return train(Settings.of(self, **self.batches(task.budget)), task)


class RecurrentSupervised(Supervised):
    """PPO's recurrent actor, trained on the nominal analytic action."""

    name = "supervised-lstm"
    network = "lstm"
