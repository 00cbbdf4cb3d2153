"""The broker's options and presets. docs/games/broker.md gives the equations."""

from __future__ import annotations

from typing import Annotated, Literal

from annotated_types import Gt, Le

import optgap
from optgap import NonNegative, Positive
from optgap_scenarios.market import Market


class Broker(Market):
    """A broker who hedges informed and uninformed clients, and sees everything."""

    name = "broker-full-xi100"
    steps = 5000
    execution_cost = 0.0012
    impact = 0.001
    running_penalty = 0.0
    signal_vol = 1.0

    informed_fee: Positive = 0.001
    uninformed_fee: NonNegative = 0.001
    trader_terminal_penalty: NonNegative = 1.0
    trader_running_penalty: NonNegative = 0.0
    flow_decay: NonNegative = 15.0
    flow_vol: NonNegative = 100.0
    info: Literal["full", "partial", "aggregate"] = "full"
    cost_exponent: Annotated[float, Gt(1), Le(4)] = 2.0
    reference_speed: Positive = 20.0
    impact_dispersion: Annotated[NonNegative, Le(2)] = 0.0

    def build(self) -> optgap.Game:
        from optgap_scenarios.broker_game import broker_game

        return broker_game(self)


class FullXi0(Broker):
    """The broker with no uninformed flow."""

    name = "broker-full-xi0"
    flow_vol = 0.0


class PartialXi100(Broker):
    """The broker, blind to the signal and to the informed trader's inventory."""

    name = "broker-partial-xi100"
    info = "partial"


class PartialXi0(PartialXi100):
    """The partly informed broker with no uninformed flow."""

    name = "broker-partial-xi0"
    flow_vol = 0.0


class Aggregate(Broker):
    """The broker, unable to tell her clients apart."""

    name = "broker-aggregate-xi100"
    info = "aggregate"


class CostHalf(Broker):
    """The broker, paying half the cost that her model says."""

    name = "broker-cost-half"
    cost_shift = 0.5


class CostUp(Broker):
    """The broker, paying 1.5 times the cost that her model says."""

    name = "broker-cost-up"
    cost_shift = 1.5


class CostNonlinear(Broker):
    """The broker under the square-root law of cost. No optimum is known."""

    name = "broker-cost-nonlinear"
    cost_exponent = 1.5


class ImpactUncertain(Broker):
    """The broker with an impact that each path draws for itself. No optimum is known."""

    name = "broker-impact-uncertain"
    impact = 0.005
    impact_dispersion = 0.75


PRESETS = [FullXi0, Broker, PartialXi0, PartialXi100, Aggregate, CostHalf, CostUp, CostNonlinear, ImpactUncertain]
