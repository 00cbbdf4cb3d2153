import optgap
from optgap_controllers import baselines, learners
from optgap_controllers.sysid.controller import SysidLQR


@optgap.hookimpl
def optgap_register_controllers() -> list[type]:
    return [
        baselines.Idle,
        baselines.Analytic,
        baselines.Optimal,
        baselines.Frozen,
        baselines.CertaintyEquivalent,
        learners.PPO,
        learners.RecurrentPPO,
        learners.ShapedPPO,
        learners.ResidualPPO,
        learners.Supervised,
        learners.RecurrentSupervised,
        learners.GuidedPPO,
        learners.FilteredPPO,
        learners.GuidedResidualPPO,
        SysidLQR,
    ]
