"""What a release stored opens, whole, for ever."""

import json

import pytest

import optgap
from support import ROOT

FIXTURES = ROOT / "tests/fixtures"
MEANS = (
    "regret",
    "payoff",
    "realised_payoff",
    "action_rmse",
    "gap_closed",
    "clipped_share",
    "transitions",
    "seeds",
    "floor",
)


@pytest.mark.parametrize("name", ["format-1", "format-1-policies", "format-2"])
def test_a_folder_opens_with_its_means_unchanged_and_reports(name):
    loaded = optgap.load(FIXTURES / name)
    stored = json.loads((FIXTURES / name / "leaderboard.json").read_text())["rows"]
    assert len(stored) == len(loaded.rows) > 2
    for expected in stored:
        row = loaded.rows.set_index(["scenario", "controller"]).loc[expected["scenario"], expected["controller"]]
        kept = {column: expected[column] for column in MEANS if expected[column] is not None}
        assert dict(row[list(kept)]) == pytest.approx(kept)
    assert stored[0]["controller"] in optgap.report(loaded, out="report").read_text()


@pytest.mark.parametrize("name", ["format-1-policies", "format-2"])
def test_each_saved_policy_earns_what_it_did(name):
    loaded = optgap.load(FIXTURES / name)
    learners = loaded.rows.query("transitions > 0")
    assert len(learners) >= 10
    for row in learners.itertuples():
        again = optgap.evaluate(loaded.policy(row.scenario, row.controller), row.scenario, paths=row.paths)
        stored = loaded.per_path.query("controller == @row.controller")
        assert list(again.per_path.regret) == pytest.approx(list(stored.regret), rel=1e-3), row.controller


def test_a_format_1_row_meets_a_weighted_one_on_their_plain_paths():
    old = optgap.load(FIXTURES / "format-1-policies")
    (scenario,) = set(old.rows.scenario)
    new = optgap.run(scenarios=scenario, controllers=["idle", "heuristic"], paths=20)
    gate = optgap.compare(new, ["idle"], baseline=old, margin=0).iloc[0]
    assert (gate.verdict, gate.passed) == ("identical", True)
    assert "plain paths" in gate.notes
    merged = optgap.merge(old, new)
    pair = optgap.compare(merged, ["heuristic", "sysid-lqr"]).iloc[0]
    plain = merged.per_path.groupby("controller").payoff.mean()
    assert pair.difference == pytest.approx(plain["heuristic"] - plain["sysid-lqr"])
    assert "plain paths" in pair.notes
