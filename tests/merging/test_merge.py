from pathlib import Path

import pytest

import optgap
from support import ON_SMALL, SMALL, UNWIND, cli, plugin, refusal, results, rows, run


def test_shards_split_the_jobs_before_the_cache_and_merge_into_the_whole():
    whole = ["run", *ON_SMALL, "-c", "sysid-lqr", "-c", "frozen", "-c", "idle", "--seeds", 4, "--budget", 5000]
    cli(*whole, "--out", "whole")
    for shard in (1, 2):
        cli(*whole, "--shard", f"{shard}/2", "--out", shard)
        assert len(results(str(shard))) == 3
    assert "0 of 3 jobs" in cli(*whole, "--shard", "1/2", "--out", 1).stderr
    assert rows("1")["sysid-lqr"]["status"] == "missing"
    for _ in range(2):
        cli("merge", 1, 2, "--out", "joined")
    assert rows("joined") == rows("whole")
    assert len(results("joined")) == 6
    assert "0 of 6 jobs" in cli(*whole, "--out", "joined").stderr


def test_rows_merge_if_their_figures_agree_and_two_versions_never_pool():
    for out, edit in (("first", ""), ("commented", "# a remark"), ("changed", "Jitter.rate = 5")):
        plugin(UNWIND + edit)
        run([SMALL], ["jitter", "idle"], plugins="mine.py", seeds=2, budget=len(edit) * (out == "changed"), out=out)
    assert len(optgap.merge("first", "commented").rows) == 2
    run([SMALL], ["jitter"], plugins="mine.py", seeds=2, budget=0, out="changed")
    assert "the source of the controller differs" in refusal("merge", "first", "changed", "--out", "mixed")
    assert not Path("mixed").exists()


def test_weights_survive_a_merge_with_a_copy_that_lacks_them():
    plugin(UNWIND)
    run([SMALL], ["jitter"], plugins="mine.py", seeds=1, out="whole")
    optgap.merge("whole", out="bare", figures_only=True)
    for merged in (
        optgap.merge("whole", "bare", out="a"),
        optgap.merge("bare", "whole", out="b"),
        optgap.merge("whole", out="bare"),
    ):
        assert (merged.files(SMALL, "jitter") / "seed.txt").exists()


def test_a_merge_says_when_a_seed_has_other_figures_in_a_later_run():
    plugin(UNWIND.replace("np.random.rand()", "np.random.default_rng().random()"))
    for out, seeds in (("first", 3), ("later", 1)):
        later = run([SMALL], ["jitter"], plugins="mine.py", seeds=seeds, out=out)
    with pytest.warns(UserWarning, match="only the later run's seeds count"):
        assert optgap.merge("first", "later").rows.regret.item() == later.regret.item()
