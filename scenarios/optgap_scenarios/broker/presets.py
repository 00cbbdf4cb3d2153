"""The broker's scenarios. They are one family, so any option mixes with any other."""

import optgap
from optgap_scenarios.broker.parameters import BrokerParameters


class Broker(BrokerParameters, optgap.Scenario):
    """A broker who hedges informed and uninformed clients, and sees everything."""

    name = "broker-full-xi100"

    def build(self) -> optgap.Game:
        from optgap_scenarios.broker.game import quadratic_games
        from optgap_scenarios.broker.unsolved import UnsolvedBrokerGame

        quadratic, nominal = quadratic_games(self)
        is_quadratic = self.cost_exponent == 2 and not self.impact_dispersion
        return quadratic if is_quadratic else UnsolvedBrokerGame(quadratic, nominal)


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
