"""The report's LaTeX and PDFs, and the choice of what is written."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import optgap
from optgap.boards.board import draw_up
from optgap.rendering.report.latex import latex
from optgap.rendering.report.series import series_of
from optgap.rendering.report.sweeps import sweep_figures
from support import cli, command, program, rows
from support.boards import made_row


def typeset(tables, options="10pt"):
    """The text of an article with these tables, in which nothing may overflow."""
    Path("paper.tex").write_text(
        rf"\documentclass[{options}]{{article}}\usepackage{{booktabs}}\begin{{document}}"
        + f"\n{tables}\\end{{document}}"
    )
    log = command(program("pdflatex"), "-halt-on-error", "paper.tex").stdout
    assert not re.findall(r"Overfull.*|Float too large.*", log)
    return command(program("pdftotext"), "paper.pdf", "-").stdout


def test_hostile_labels_are_typeset_as_text(folder):
    text = typeset((folder / "report.tex").read_text())
    assert "@SUM(A1)" in text
    assert "input{x}" in text


@pytest.mark.parametrize("options", ["10pt", "12pt,a4paper"])
def test_long_wide_and_many_tables_fit_the_page(options):
    random = np.random.default_rng(0)
    names = ["W" * 70, "".join(map(chr, range(33, 0x180))), "策略" * 9, "ppo:" + "final_exploration=0.25," * 5]
    long = [
        made_row(f"{names[n % 4]} {n}", 1e-12 * random.gamma(9, size=(2, 9)), "S" * 150, remarks=["a remark " * 20])
        for n in range(24)
    ]
    tall = [made_row(f"row{n}", -1e20 * random.gamma(9, size=9), "tall") for n in range(130)]
    many = [made_row("only", [1, 2], f"game-{n}") for n in range(70)]
    text = typeset(latex(draw_up([*long, *tall, *many])), options)
    assert len(set(re.findall(r"row\d+", text))) == 130
    assert "game-69" in text


def test_figures_have_safe_names_and_every_row(folder):
    figures = list((folder / "figures").iterdir())
    assert len(figures) == len(list(folder.parent.rglob("*.pdf"))) > 12
    assert all(re.fullmatch(r"[a-z0-9-]+\.pdf", figure.name) for figure in figures)
    (regret,) = (folder / "figures").glob("i-up-*-regret.pdf")
    shown = command(program("pdftotext"), regret, "-")
    assert shown.stderr == ""
    assert {"idle", "heuristic", "analytic", "frozen", "=1+1;@SUM(A1)@4e6"} <= set(shown.stdout.splitlines())


def test_a_report_of_some_rows_leaves_the_board_whole_and_can_be_written_again(folder):
    shutil.copytree(folder, "copy")
    cli("report", "copy", "-s", "*up", "-c", "idle", "-c", "analytic")
    tables = Path("copy/report.tex").read_text()
    assert (tables.count(r"\caption"), tables.count(r"\tabularnewline")) == (1, 2)
    assert rows("copy") == rows(folder)


def test_a_sweep_is_in_the_order_of_its_numbers_with_inf_last():
    speeds = ["2", "10", "100", "inf"]
    found = [
        optgap.evaluate("heuristic", f"execution-signal:steps=10,max_speed={speed}", paths=9) for speed in speeds[::-1]
    ]
    board = optgap.merge(found).board
    (figure,) = sweep_figures(board, series_of(board))[board.tables[0]]
    assert figure.records[0]["x"] == figure.chart["layer"][0]["encoding"]["x"]["sort"] == speeds
