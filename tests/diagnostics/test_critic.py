import numpy as np

import optgap
from support import scenario


def test_the_critic_diagnostic_tells_a_true_critic_from_a_blind_one():
    spec = "broker-full-xi100:steps=50,max_speed=inf"
    game = scenario(spec).game

    def state(obs):
        return np.column_stack([obs[name] for name in game.states])

    def diagnose(critic):
        return optgap.diagnose_critic(spec, lambda o: game.optimal(o.step, state(o)), critic, rollouts=200)

    exact = diagnose(lambda obs: game.value(obs.step, state(obs)))
    coarse_critic = diagnose(lambda obs: 0.8 * game.value(obs.step, state(obs)))
    assert min(exact.across_states, coarse_critic.across_states) > 0.9
    assert exact.across_actions > 0.8 > 0.4 > coarse_critic.across_actions
