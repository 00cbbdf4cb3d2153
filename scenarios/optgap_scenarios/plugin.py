import optgap
from optgap_scenarios import broker, execution
from optgap_scenarios.market_making import MarketMaking
from optgap_scenarios.portfolio import Portfolio


@optgap.hookimpl
def optgap_register_scenarios() -> list[type]:
    executions = [execution.AlmgrenChriss, execution.Signal, execution.Transient, execution.HiddenSignal]
    return [*broker.PRESETS, *executions, Portfolio, MarketMaking]
