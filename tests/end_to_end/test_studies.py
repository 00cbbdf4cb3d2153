import sys
from pathlib import Path

import pytest

from support import ROOT, command

EXPECTED = {
    "a_simulator": "identity_error",
    "b_full_information": "ppo-lstm",
    "c_diagnosis": "across_actions",
    "d_partial_information": "certainty-equivalent",
    "e_cost_shifts": "the paper's ratio",
    "f_beyond": "gap_closed",
}


@pytest.mark.parametrize("script", sorted(ROOT.glob("studies/?_*.py")), ids=lambda script: script.stem)
def test_a_study_writes_its_tables_and_figure(script):
    command(sys.executable, script, "--fast", "--out", "out")
    table = Path("out", script.stem.replace("_", "-") + ".md")
    assert EXPECTED[script.stem] in table.read_text()
    assert "nan" not in table.read_text().split()
    assert table.with_suffix(".pdf").stat().st_size > 1000
