import optgap
from optgap_scenarios import broker


@optgap.hookimpl
def optgap_register_scenarios() -> list[type]:
    return [*broker.PRESETS]
