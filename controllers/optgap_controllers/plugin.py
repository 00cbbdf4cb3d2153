import optgap
from optgap_controllers import baselines


@optgap.hookimpl
def optgap_register_controllers() -> list[type]:
    return [
        baselines.Idle,
        baselines.Analytic,
        baselines.Optimal,
        baselines.Frozen,
        baselines.CertaintyEquivalent,
    ]
