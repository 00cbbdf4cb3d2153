"""The report's LaTeX and PDFs, and the choice of what is written."""

import html
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import optgap
from optgap.boards.board import draw_up
from optgap.rendering.report.latex import latex
from optgap.rendering.report.series import series_of
from optgap.rendering.report.sweeps import sweep_figures
from support import OPTGAP, UNWIND, cli, command, plugin, program, rows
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


def test_under_a_limit_on_address_space_it_writes_all_but_the_pdfs_and_says_why(folder):
    done = command("sh", "-c", 'ulimit -v 8000000 && exec "$@"', "sh", *OPTGAP, "report", folder, "--out", "limited")
    assert "`ulimit -v` allows 8 GB" in done.stderr
    assert Path("limited/report.html").read_bytes() == (folder / "report.html").read_bytes()


SWEEP = """
plugins = ["my plugin.py"]
paths = 50
scenarios = ["execution-signal:steps=20"]
controllers = ["heuristic", { name = "capped", grid = { rate = [2, 4, 20], cap = [5, 20, inf] } }]
"""
CAPPED = """
class Capped(Unwind):
    name = "capped"
    cap: float = 20.0
    def fit(self, task):
        return lambda obs: (-self.rate * obs["inventory"]).clip(-self.cap, self.cap)
"""


def test_a_sweep_gives_its_best_setting_a_map_and_the_command_that_tests_it():
    plugin(UNWIND + CAPPED, "my plugin.py")
    Path("sweep.toml").write_text(SWEEP)
    printed = cli("run", "sweep.toml").stdout
    tuned = optgap.load("optgap-results")
    best = tuned.rows.query("controller != 'heuristic'").sort_values("regret").iloc[0]
    assert (
        f"capped:cap={best['controller.cap']},rate={best['controller.rate']:g} is the best of 9".replace(".0,", ",")
        in printed
    )
    (line,) = re.findall(r"^  (optgap run .*)", printed, re.MULTILINE)
    cli(*shlex.split(line)[1:], "--out", "tested")
    assert [(row["controller"], row["split"]) for row in rows("tested").values()] == [(best.controller, "test")]

    cli("report", "optgap-results")
    assert line in html.unescape(Path("optgap-results/report-tune.html").read_text())
    assert re.search(r"caption\{Regret on .*, on the tune split.\}", Path("optgap-results/report-tune.tex").read_text())
    (picture,) = Path("optgap-results/figures-tune").glob("*map*")
    shown = command(program("pdftotext"), "-layout", picture, "-").stdout
    assert "tune split" in shown
    assert re.search(r"5 +20 +inf", shown)


def test_lines_are_named_by_what_varies_with_its_defaults_and_in_the_order_of_its_numbers():
    plugin(UNWIND + CAPPED)
    specs = [f"capped:rate={rate}" for rate in (100, 20, 3)]
    games = [f"execution-signal:steps={steps}" for steps in (10, 20)]
    board = optgap.run(scenarios=games, controllers=specs, plugins=["mine.py"], paths=9, quiet=True).board
    (figure,) = [each for each in sweep_figures(board, series_of(board))[board.tables[0]] if "steps" in each.name]
    assert [record["name"] for record in figure.records] == ["capped:rate=3", "capped:rate=20", "capped:rate=100"]
