"""The published boards agree with themselves, with their suites and with today's code."""

import json

import pytest
from optgap.plan import Plan, Request

import optgap
from optgap import tables
from support import ROOT, UNWIND, cli, plugin, rows

PUBLISHED = ROOT / "leaderboards"
each_board = pytest.mark.parametrize("suite", ["paper", "full"])


@each_board
def test_a_board_is_whole_and_its_forms_agree(suite):
    document = json.loads((PUBLISHED / suite / "leaderboard.json").read_text())
    published, asked = document["rows"], Plan(Request(suite)).rows
    assert {row["status"] for row in published} <= {"ok", "n/a"}
    assert {(r["scenario"], r["controller"], r["seeds"], r["paths"], r["budget"]) for r in published} == {
        (r.scenario_spec, r.controller_spec, r.seeds, r.paths, r.budget) for r in asked
    }
    assert (PUBLISHED / suite / "leaderboard.md").read_text("utf-8") == tables.markdown(published, "test")
    assert not any(row["realised_disagrees"] for row in published)
    recomputed = optgap.load(PUBLISHED / suite).rows
    assert list(recomputed.payoff.dropna()) == pytest.approx(
        [row["payoff"] for row in published if row["status"] == "ok"]
    )
    assert all(len(machine["commit"]) == 40 for machine in document["provenance"]["environments"])


def test_they_fit_in_ten_megabytes():
    assert sum(file.stat().st_size for file in PUBLISHED.rglob("*") if file.is_file()) < 10**7


@pytest.mark.parametrize(
    ("suite", "scenarios", "paths"),
    [("paper", ["broker-partial-xi100"], 250), ("full", ["market-making", "portfolio", "execution-transient"], 100)],
)
def test_rows_that_need_no_training_come_out_as_published(suite, scenarios, paths):
    found = optgap.run(scenarios=scenarios, controllers=["idle", "analytic", "certainty-equivalent"], paths=paths)
    published = rows(PUBLISHED / suite)
    for row in found.rows.itertuples():
        assert row.regret == pytest.approx(published[row.scenario, row.controller]["regret"], rel=1e-6, abs=1e-12)
    assert cli("compare", "optgap-results", "--baseline", PUBLISHED / suite).stdout.count("identical") == len(
        found.rows
    )


def test_a_new_controller_is_ranked_among_the_published_rows():
    cli("run", "-s", "broker-full-xi100", "-c", "unwind", "--paths", 250, *plugin(UNWIND))
    cli("merge", PUBLISHED / "paper", "optgap-results", "--out", "both")
    rank = {name: rows("both")["broker-full-xi100", name]["rank"] for name in ("sysid-lqr", "unwind", "idle")}
    assert rank["sysid-lqr"] < rank["unwind"] < rank["idle"]
