"""Gârleanu and Pedersen's dynamic portfolio, over a finite horizon. See docs/games/portfolio.md."""

from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt, Le, Lt

import optgap
from optgap import Count, NonNegative, Positive

type Decay = Annotated[float, Ge(0), Le(1)]
_RULE_OF_THUMB_SHARE = 0.1  # of the way to the Markowitz portfolio, in each step
_SINGULAR = 1e-9


class Portfolio(optgap.Scenario):
    """Trade correlated assets toward a fast and a slow signal, at a quadratic cost."""

    name = "portfolio"
    assets: Annotated[Count, Le(50), "the number of assets, each with an action and two signals"] = 3
    steps: Annotated[optgap.Steps, "the number of steps, which are also the unit of time"] = 250
    risk_aversion: Annotated[Positive, "γ: positions x cost (γ/2) xᵀΣx in a step"] = 1.0
    trading_cost: Annotated[Positive, "λ: trades u cost (λ/2) uᵀΣu"] = 20.0
    correlation: Annotated[float, Gt(-1), Lt(1), "between any two assets' returns, whose variance is 1"] = 0.3
    fast_decay: Annotated[Decay, "the share of the fast signal that is lost in a step"] = 0.2
    slow_decay: Annotated[Decay, "the share of the slow signal that is lost in a step"] = 0.02
    fast_vol: Annotated[NonNegative, "the deviation of the fast signal's shock, in return per step"] = 0.05
    slow_vol: Annotated[NonNegative, "the deviation of the slow signal's shock, in return per step"] = 0.01
    max_trade: Annotated[float, Gt(0), "the limit on each trade, in shares per step; inf for none"] = 1.0

    def build(self) -> optgap.Game:
        n = self.assets
        if 1 + (n - 1) * self.correlation < _SINGULAR:
            raise optgap.InputError(f"{n} assets can't all have this correlation; it must be above {-1 / (n - 1):.4g}")
        covariance = np.full((n, n), self.correlation) + (1 - self.correlation) * np.eye(n)
        risk = self.risk_aversion * covariance
        # Each of these picks its own n entries of z = (state, action), or of the noise.
        position, fast, slow, trade = np.eye(4 * n).reshape(4, n, 4 * n)
        fast_noise, slow_noise, return_noise = np.eye(3 * n).reshape(3, n, 3 * n)
        held = position + trade

        # Gârleanu and Pedersen trade a share a/λ of the way to an aim, which discounts each signal by its decay.
        aversion = self.risk_aversion
        a = (np.sqrt(aversion**2 + 4 * aversion * self.trading_cost) - aversion) / 2
        aim = np.linalg.solve(
            risk, fast / (1 + a * self.fast_decay / aversion) + slow / (1 + a * self.slow_decay / aversion)
        )
        markowitz = np.linalg.solve(risk, fast + slow)
        return optgap.LinearQuadraticGame(
            states=[f"{kind}_{asset}" for kind in ("position", "fast_signal", "slow_signal") for asset in range(n)],
            steps=self.steps,
            horizon=self.steps,
            dynamics=np.vstack([held, (1 - self.fast_decay) * fast, (1 - self.slow_decay) * slow]),
            noise=np.vstack([0 * return_noise, self.fast_vol * fast_noise, self.slow_vol * slow_noise]),
            reward=held.T @ (fast + slow - risk / 2 @ held) - self.trading_cost / 2 * trade.T @ covariance @ trade,
            payoff_noise=held.T @ np.linalg.cholesky(covariance) @ return_noise,
            max_action=self.max_trade,
            analytic_gain=(a / self.trading_cost * (aim - position))[:, :-n],
            heuristic_gain=(_RULE_OF_THUMB_SHARE * (markowitz - position))[:, :-n],
        )
