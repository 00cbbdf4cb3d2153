import numpy as np

import optgap


def test_both_learn_to_sell_and_can_be_restored(tmp_path):
    scenario = "execution-almgren-chriss:steps=20,max_speed=inf"
    learners = ["sb3-ppo:validations=2,learning_rate=0.003", "sb3-sac:validations=2,learning_rate=0.003"]
    optgap.run(scenarios=[scenario], controllers=[*learners, "idle"], seeds=1, budget=50_000, paths=50, out=tmp_path)
    results = optgap.load(tmp_path)
    idle, rows = results.rows.query("controller == 'idle'").iloc[0], results.rows.query("controller != 'idle'")
    assert list(rows.status) == ["ok", "ok"]
    for row in rows.itertuples():
        assert row.regret < idle.regret / 2
        holding_everything = np.array([[0.5, 100.0, 10.0, 0.0, 0.0]])
        assert results.policy(row.scenario, row.controller)(holding_everything) < 0
