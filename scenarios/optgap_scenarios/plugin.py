import optgap
from optgap_scenarios import execution
from optgap_scenarios.american_put.presets import AmericanPut
from optgap_scenarios.avellaneda_stoikov.presets import AvellanedaStoikov
from optgap_scenarios.broker import presets as broker
from optgap_scenarios.hedging.presets import OptionHedging
from optgap_scenarios.market_making.presets import MarketMaking
from optgap_scenarios.merton.presets import Merton
from optgap_scenarios.portfolio import Portfolio
from optgap_scenarios.regulator import Regulator
from optgap_scenarios.signal.presets import SignalBand, SignalLimit


@optgap.hookimpl
def optgap_register_scenarios() -> list[type]:
    return [
        *broker.PRESETS,
        *execution.PRESETS,
        *(Portfolio, MarketMaking, Regulator),
        *(SignalBand, SignalLimit, OptionHedging, Merton, AvellanedaStoikov, AmericanPut),
    ]
