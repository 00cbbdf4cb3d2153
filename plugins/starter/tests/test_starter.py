import optgap


def test_hill_climbing_beats_idling_and_not_the_optimum(tmp_path):
    results = optgap.run(
        scenarios=["tracking"], controllers=["hill-climb", "idle"], seeds=3, budget=100_000, out=tmp_path
    )
    rows = results.rows.set_index("controller")
    assert 0 < rows.regret["hill-climb"] < rows.regret["idle"] / 4
    assert rows["rank"].to_dict() == {"hill-climb": 1, "idle": 2}
