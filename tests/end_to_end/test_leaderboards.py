"""The published boards agree with themselves, with their suites and with today's code."""

import itertools
import json
from decimal import Decimal
from pathlib import Path

import pytest

import optgap
from optgap.planning.plan import Plan, Request
from support import ROOT, UNWIND, cli, plugin, rows
from support.quotes import quoted_regrets

PUBLISHED = ROOT / "leaderboards"
each_board = pytest.mark.parametrize("suite", ["paper", "full"])


def protocol(row):
    return row.scenario_spec, row.controller, row.train_on_spec, row.seeds, row.paths, row.budget


@each_board
def test_a_board_is_its_whole_suite_at_one_commit_and_its_pages_are_current(suite):
    loaded = optgap.load(PUBLISHED / suite)
    assert set(loaded.rows.status) <= {"ok", "n/a"}
    assert not loaded.rows.realised_disagrees.any()
    published = {protocol(row.plan) for table in loaded.board.tables for row in table.rows}
    assert published == {protocol(planned.row) for planned in Plan(Request(suite)).rows}
    (machine,) = loaded.board.provenance()["environments"]
    assert len(machine["commit"]) == 40
    optgap.merge(loaded, out="again", figures_only=True)
    assert (PUBLISHED / suite / "leaderboard.md").read_text("utf-8") == Path("again/leaderboard.md").read_text("utf-8")
    stored = json.loads((PUBLISHED / suite / "leaderboard.json").read_text())["rows"]
    assert list(loaded.rows.payoff.dropna()) == pytest.approx(
        [row["payoff"] for row in stored if row["status"] == "ok"]
    )


def test_the_boards_are_small():
    packs = list(PUBLISHED.glob("*/results.*"))
    assert len(packs) == 2
    assert sum(pack.stat().st_size for pack in packs) < 20e6
    assert (PUBLISHED / "full/report.html").stat().st_size < 3e6


def test_rows_that_are_ten_times_apart_seldom_share_a_rank():
    ranked = optgap.load("full").rows.dropna(subset=["rank", "regret"])
    tied = [
        better["rank"] == worse["rank"]
        for _, track in ranked.groupby(["scenario", "access"])
        for better, worse in itertools.combinations(track.sort_values("regret").to_dict("records"), 2)
        if worse["regret"] > max(10 * better["regret"], 1e-12)
    ]
    assert len(tied) > 200
    assert sum(tied) <= 0.05 * len(tied)


@pytest.mark.parametrize(
    ("suite", "scenarios"),
    [("paper", ["broker-partial-xi100"]), ("full", ["market-making", "portfolio", "execution-transient"])],
)
def test_rows_that_need_no_training_come_out_as_published(suite, scenarios):
    found = optgap.run(scenarios=scenarios, controllers=["idle", "analytic", "certainty-equivalent"], paths=250)
    published = rows(PUBLISHED / suite)
    for row in found.rows.itertuples():
        assert row.regret == pytest.approx(published[row.scenario, row.controller]["regret"], rel=1e-6, abs=1e-12)
    gate = optgap.compare(found, baseline=PUBLISHED / suite)
    assert list(gate.verdict) == ["identical"] * len(found.rows)


def test_a_new_controller_is_ranked_among_the_published_rows_by_a_merge_or_against_them():
    chosen = ["-s", "broker-full-xi100", "-c", "unwind", *plugin(UNWIND)]
    cli("run", *chosen, "--paths", 250)
    cli("merge", PUBLISHED / "paper", "optgap-results", "--out", "merged")
    cli("run", *chosen, "--against", "paper", "--out", "against")
    ranks = (optgap.load(folder).rows.set_index(["scenario", "controller"])["rank"] for folder in ("merged", "against"))
    merged, against = ([rank["broker-full-xi100", name] for name in ("sysid-lqr", "unwind", "idle")] for rank in ranks)
    assert merged == against == sorted(set(merged))


@pytest.mark.parametrize("page", ["README.md", "docs/paper.md", "docs/learning.md"])
def test_each_regret_that_a_page_quotes_with_its_interval_is_that_of_the_row_which_it_names(page):
    """Figures from a study alone are written with "to"."""
    boards = {suite: rows(PUBLISHED / suite) for suite in ("paper", "full")}
    quotes = list(quoted_regrets((ROOT / page).read_text("utf-8"), {key for each in boards.values() for key in each}))
    assert quotes
    for quote in quotes:
        row = boards[quote.board][quote.scenario, quote.controller]
        for typed, column in zip(quote.figures, ("regret", "regret_low", "regret_high"), strict=True):
            last_place = 10.0 ** Decimal(typed).as_tuple().exponent
            assert float(typed) == pytest.approx(row[column], abs=0.51 * last_place), quote
