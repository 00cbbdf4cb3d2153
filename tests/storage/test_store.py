"""A folder tells the truth, and optgap touches nothing in it that is not its own."""

import shutil
from pathlib import Path

import pytest

import optgap
from support import ON_SMALL, ROOT, SMALL, UNWIND, cli, plugin, refusal, run


def test_files_that_are_not_ours_are_left_alone():
    Path("mine/jobs").mkdir(parents=True)
    for name in ("leaderboard.md", "report.html", "jobs/notes.result"):
        Path("mine", name).write_text("my own")
    run = ["run", *ON_SMALL, "-c", "idle", "--out", "mine"]
    assert "leaderboard.md" in refusal(*run)
    Path("mine/leaderboard.md").rename("mine/old.md")
    cli(*run, "--force")
    assert "report.html" in refusal("report", "mine")
    assert {Path("mine", name).read_text() for name in ("old.md", "report.html", "jobs/notes.result")} == {"my own"}


@pytest.mark.parametrize("pattern", ["jobs/*.result", "runs/*.run", "leaderboard.json"])
def test_a_newer_format_is_refused_by_name(pattern):
    shutil.copytree(ROOT / "tests/fixtures/format-1", "folder")
    for newer in Path("folder").glob(pattern):
        content = newer.read_bytes()
        for spelling in (b'format\\":1', b'format":1', b'format": 1'):
            content = content.replace(spelling, spelling[:-1] + b"4")
        newer.write_bytes(content)
    line = refusal("report", "folder")
    assert "has format 4" in line
    assert any(path.name in line for path in Path("folder").glob(pattern))


def test_a_strangers_folder_runs_nothing_and_leads_nowhere_else():
    shutil.copytree(ROOT / "tests/fixtures/format-1", "theirs")
    Path("secret").write_text("private")
    Path("outside").mkdir()
    Path("theirs/figures").symlink_to(Path("outside").absolute())
    (next(Path("theirs/jobs").glob("*.files")) / "link").symlink_to(Path("secret").absolute())
    assert "is a link" in refusal("report", "theirs")
    cli("merge", "theirs", "--out", "ours")
    assert not [*Path("outside").iterdir(), *Path("ours").rglob("link")]
    (manifest,) = Path("theirs/runs").iterdir()
    manifest.write_text(manifest.read_text().replace('"key":"', '"key":"../../'))
    assert "damaged" in refusal("merge", "theirs", "--out", "ours")


UNSEEN = """
import subprocess

class Unseen(optgap.Controller):
    name = "unseen"

    def fit(self, task):
        rate = float(subprocess.check_output(["cat", "rate.txt"])) + task.seed / 100
        return lambda obs: -rate * obs["inventory"]
"""


def test_new_seeds_are_not_pooled_with_older_ones_of_other_figures():
    plugin(UNSEEN)
    for rate, seeds in (("5", 4), ("20", 2)):
        Path("rate.txt").write_text(rate)
        latest = run([SMALL], ["unseen"], plugins="mine.py", seeds=seeds, force=True)
    assert optgap.load().rows[["seeds", "regret"]].values.tolist() == [[2, latest.regret.item()]]


def test_a_failed_rerun_hides_no_good_result_of_the_same_code():
    good = run([SMALL], ["sysid-lqr"], seeds=1, budget=2e5)
    assert run([SMALL], ["sysid-lqr"], seeds=1, budget=2e5, force=True, timeout=0.001).status.item() == "failed"
    assert optgap.load().rows.regret.item() == good.regret.item()
    assert "a later rerun of the same code failed" in str(optgap.load())


def test_a_row_of_an_older_version_says_so_and_fails_the_gate():
    other = "broker-cost-up:steps=50"
    plugin(UNWIND)
    run([SMALL, other], ["unwind"], plugins="mine.py")
    shutil.copytree("optgap-results", "before")
    plugin(UNWIND.replace("-self.rate", "+self.rate"))
    run([SMALL], ["unwind"], plugins="mine.py")
    assert optgap.load().rows.set_index("scenario").older_version.to_dict() == {SMALL: False, other: True}
    assert not optgap.compare("optgap-results", baseline="before", margin=1, scenarios=other).passed.item()


def test_a_small_run_displaces_no_large_one():
    for budget, paths in ((20_000, 40), (2_000, 40), (20_000, 9)):
        run([SMALL], ["sysid-lqr"], seeds=1, budget=budget, paths=paths)
    loaded = optgap.load()
    assert sorted(loaded.rows[["budget", "paths"]].values.tolist()) == [[2_000, 40], [20_000, 9], [20_000, 40]]
    assert all(words in str(loaded) for words in ("sysid-lqr@2e4", "sysid-lqr@2e3", "9 test paths", "40 test paths"))


def test_the_gate_fails_a_row_whose_latest_run_failed():
    plugin(UNSEEN)
    Path("rate.txt").write_text("5")
    run([SMALL], ["unseen"], plugins="mine.py", seeds=1)
    shutil.copytree("optgap-results", "before")
    Path("rate.txt").unlink()
    run([SMALL], ["unseen"], plugins="mine.py", seeds=1)
    assert not optgap.compare("optgap-results", baseline="before", margin=1).passed.item()


def test_a_document_with_a_pasted_table_is_not_taken_for_the_report():
    found = optgap.evaluate("idle", "regulator", paths=2)
    table = optgap.report(found, out="doc").with_suffix(".tex")
    table.write_text("My paper\n" + table.read_text())
    with pytest.raises(optgap.InputError, match="won't replace it"):
        optgap.report(found, out="doc")
