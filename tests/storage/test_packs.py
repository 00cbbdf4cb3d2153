"""A packed folder is the folder."""

from pathlib import Path

import pytest

import optgap
from optgap import limits
from optgap.storage.packs import PACK, write_pack
from support import ROOT

FOLDER = ROOT / "tests/fixtures/format-2"


def test_a_pack_gives_the_folders_board():
    write_pack(FOLDER, Path())
    assert optgap.load(".").rows.equals(optgap.load(FOLDER).rows)


@pytest.mark.parametrize("kept", [0, 10, 50_000])
def test_a_pack_that_was_cut_short_is_named(kept):
    write_pack(FOLDER, Path())
    Path(PACK).write_bytes(Path(PACK).read_bytes()[:kept])
    with pytest.raises(optgap.InputError, match=r"results\.tar\.xz' is damaged"):
        optgap.load(".")


def test_a_pack_past_the_limit_is_refused(monkeypatch):
    write_pack(FOLDER, Path())
    monkeypatch.setattr(limits, "PACK_BYTES", 1000)
    with pytest.raises(optgap.InputError, match="more than 1,000 bytes"):
        optgap.load(".")
