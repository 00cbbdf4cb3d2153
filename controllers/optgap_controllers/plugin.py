import optgap
from optgap_controllers import baselines
from optgap_controllers.dqn.controller import DQN
from optgap_controllers.fitted_q.controller import FittedQ
from optgap_controllers.neural import controllers as neural
from optgap_controllers.pathwise.controller import Pathwise
from optgap_controllers.sac.controller import SAC
from optgap_controllers.sysid.controller import SysidLQR


@optgap.hookimpl
def optgap_register_controllers() -> list[type]:
    return [
        baselines.Idle,
        baselines.Heuristic,
        baselines.Analytic,
        baselines.Optimal,
        baselines.Frozen,
        baselines.CertaintyEquivalent,
        neural.FeedForwardPPO,
        neural.RecurrentPPO,
        neural.PairedPPO,
        neural.ShapedPPO,
        neural.ResidualPPO,
        neural.Supervised,
        neural.RecurrentSupervised,
        neural.GuidedPPO,
        neural.FilteredPPO,
        neural.GuidedResidualPPO,
        SAC,
        DQN,
        FittedQ,
        SysidLQR,
        Pathwise,
    ]
