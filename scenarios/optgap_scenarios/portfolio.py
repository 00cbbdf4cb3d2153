"""Gârleanu and Pedersen's dynamic portfolio, over a finite horizon. See docs/games/portfolio.md."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt, Le, Lt

import optgap
from optgap import Count, NonNegative, Positive

Decay = Annotated[float, Ge(0), Le(1)]


class Portfolio(optgap.Scenario):
    """Trade correlated assets toward a fast and a slow signal, at a quadratic cost."""

    name = "portfolio"
    assets: Annotated[Count, Le(50)] = 3
    steps: optgap.Steps = 250
    risk_aversion: Positive = 1.0
    trading_cost: Positive = 20.0
    correlation: Annotated[float, Gt(-1), Lt(1)] = 0.3
    fast_decay: Decay = 0.2
    slow_decay: Decay = 0.02
    fast_vol: NonNegative = 0.05
    slow_vol: NonNegative = 0.01
    max_trade: Annotated[float, Gt(0)] = 1.0

    def build(self) -> optgap.Game:
        n, aversion, cost = self.assets, self.risk_aversion, self.trading_cost
        if 1 + (n - 1) * self.correlation < 1e-9:
            raise ValueError(f"{n} assets can't all have this correlation; it must be above {-1 / (n - 1):.4g}")
        covariance = np.full((n, n), self.correlation) + (1 - self.correlation) * np.eye(n)
        position, fast, slow, trade = np.eye(4 * n).reshape(4, n, 4 * n)
        fast_noise, slow_noise, return_noise = np.eye(3 * n).reshape(3, n, 3 * n)
        held = position + trade
        rate = (np.sqrt(aversion**2 + 4 * aversion * cost) - aversion) / 2
        lasting = fast / (1 + rate * self.fast_decay / aversion) + slow / (1 + rate * self.slow_decay / aversion)
        aim = np.linalg.solve(aversion * covariance, lasting)
        return optgap.LinearQuadraticGame(
            states=[f"{kind}_{asset}" for kind in ("position", "fast_signal", "slow_signal") for asset in range(n)],
            steps=self.steps,
            horizon=self.steps,
            dynamics=np.vstack([held, (1 - self.fast_decay) * fast, (1 - self.slow_decay) * slow]),
            noise=np.vstack([0 * return_noise, self.fast_vol * fast_noise, self.slow_vol * slow_noise]),
            reward=held.T @ (fast + slow - aversion / 2 * covariance @ held) - cost / 2 * trade.T @ covariance @ trade,
            payoff_noise=held.T @ np.linalg.cholesky(covariance) @ return_noise,
            max_action=self.max_trade,
            analytic_gain=(rate / cost * (aim - position))[:, : 3 * n],
        )
