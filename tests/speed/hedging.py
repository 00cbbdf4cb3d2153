"""Processor time to a given regret on option-hedging: pathwise beside a band network of pfhedge's, which it needs.

Each trains with a budget that doubles, until its regret on the tune split is low enough. The time is the last fit's.
"""

import measure  # isort: skip
import time

import numpy as np
import torch
from pfhedge.instruments import BrownianStock, EuropeanOption
from pfhedge.nn import BlackScholes, Clamp, EntropicRiskMeasure, Hedger, MultiLayerPerceptron

import optgap
from optgap_controllers.pathwise.controller import Pathwise

GAME, STEPS, PATHS = "option-hedging", 20, 1000
TARGET = 0.004
MOST_BUDGET = 64_000_000
CALL = EuropeanOption(BrownianStock(sigma=0.2, cost=0.002), maturity=STEPS / 250)


class Band(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.delta, self.widths = BlackScholes(CALL), MultiLayerPerceptron(3, 2)

    def forward(self, inputs):
        market, holding = inputs[..., :3], inputs[..., 3:]
        delta, widths = self.delta(market), torch.nn.functional.leaky_relu(self.widths(market))
        return Clamp()(holding, delta - widths[..., :1], delta + widths[..., 1:])


def ours():
    for budget in 125_000 * 2 ** np.arange(6):
        task = optgap.make_task(GAME, access="simulator", budget=int(budget))
        started = time.process_time()
        policy = Pathwise().fit(task)
        yield budget, time.process_time() - started, policy


def pfhedge():
    """Its learning rate is constant, so one run serves every budget."""
    torch.manual_seed(0)
    hedger = Hedger(Band(), ["log_moneyness", "time_to_maturity", "volatility", "prev_hedge"], EntropicRiskMeasure(50))
    optimiser = torch.optim.Adam(hedger.parameters())

    @torch.no_grad()
    def policy(obs):
        inputs = [np.log(obs["price"] / 100), STEPS / 250 - obs["time"], np.full(len(obs), 0.2), obs["holding"]]
        return hedger.model(torch.tensor(np.column_stack(inputs), dtype=torch.float32))

    used = seconds = 0
    while used < MOST_BUDGET:
        more = used or 500_000
        started = time.process_time()
        hedger.fit(
            CALL, n_epochs=more // (STEPS * PATHS), n_paths=PATHS, optimizer=optimiser, validation=False, verbose=False
        )
        used, seconds = used + more, seconds + time.process_time() - started
        yield used, seconds, policy


measure.on_one_core()
Pathwise().fit(optgap.make_task(GAME, access="simulator", budget=1000))  # so that no fit pays for imports
measure.show("learner", "transitions", "seconds", "regret")
for name, fits in {"`pathwise`": ours(), "pfhedge": pfhedge()}.items():
    for budget, seconds, policy in fits:
        regret = optgap.evaluate(policy, GAME, split="tune").rows.regret[0]
        measure.show(name, f"{budget:,}", f"{seconds:.1f}", f"{regret:.2g}")
        if regret < TARGET:
            break
