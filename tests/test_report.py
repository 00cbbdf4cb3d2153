"""The report in a real browser, and users' text in every format."""

import csv
import html
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from support import SMALL, UNWIND, cli, command, plugin

NASTY = ["<script>document.title='hacked'</script><img src=x>", "=1+1;@SUM(A1)", r"a|b_ *c* $\input{x}$ 50% é [l](u) α"]
RAISES = """
class Raises(Unwind):
    name = "raises"
    def fit(self, task): raise ValueError("<b>bold</b> \\x1b[31m| & \\n# heading")

class Logs(Jitter):
    name = "logs"
    def fit(self, task):
        task.log(validation=-1.0)
        return super().fit(task)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    entries = [f'{{ name = "logs:rate={5 + n}", label = {json.dumps(label)} }}' for n, label in enumerate(NASTY)]
    (folder / "suite.toml").write_text(
        f'scenarios = [{{ name = "{SMALL}", label = "../../<i>up" }}, "broker-partial-xi0:steps=50"]\n'
        f'controllers = [{", ".join(entries)}, "raises", "idle", "analytic", "frozen"]\nseeds = 2\npaths = 50'
    )
    printed = cli("run", "suite.toml", *plugin(UNWIND + RAISES, folder / "mine.py"), cwd=folder, status=1)
    assert "\x1b" not in printed.stdout + printed.stderr
    cli("report", "optgap-results", cwd=folder)
    return folder / "optgap-results"


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_works_offline_sorts_and_keeps_text_as_text(folder, tmp_path):
    page = (folder / "report.html").read_text()
    assert not re.findall(r'<[^>]+(?:src|href)="(?!data:|#)', page)
    probe = """<script>addEventListener("load", () => {
      const table = document.querySelector(".board"), header = table.tHead.rows[0].cells[4];
      const sorted = () => { header.firstChild.click(); return [...table.tBodies[0].rows].map(r => r.cells[4].textContent) };
      document.body.textContent = JSON.stringify({ up: sorted(), down: sorted(), title: document.title,
        images: [...document.images].map(image => image.naturalWidth > 0), text: table.textContent,
        overflows: document.documentElement.scrollWidth > innerWidth });
    })</script>"""
    Path("probed.html").write_text(page.replace("</body>", probe))
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom window-size=500,900" + " no-sandbox" * (os.geteuid() == 0)
    browser = ["chromium", f"--user-data-dir={tmp_path}/profile", *(f"--{flag}" for flag in flags.split())]
    dom = command(*browser, Path("probed.html").absolute().as_uri()).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))
    regrets = [float(cell) for cell in seen["up"][:-1]]
    assert regrets == sorted(regrets) == [float(cell) for cell in seen["down"][-2::-1]]
    assert (seen["title"], seen["images"], seen["overflows"]) == ("optgap leaderboard", [True] * 8, False)
    assert all(label in seen["text"] for label in [*NASTY, "<b>bold</b>"])


def test_markdown_shows_labels_as_typed(folder):
    rendered = MarkdownIt().enable("table").render((folder / "leaderboard.md").read_text())
    cells = [html.unescape(cell) for cell in re.findall(r"<td[^>]*>([^<]*)</td>", rendered)]
    assert set(NASTY) <= set(cells)
    assert set(re.findall(r"<(\w+)", rendered)) == {
        "h1",
        "h2",
        "p",
        "ul",
        "li",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }


def test_a_spreadsheet_runs_no_label(folder):
    text = (folder / "leaderboard.csv").read_text("utf-8-sig")
    labels = {row["controller"] for row in csv.DictReader(text.splitlines())}
    assert {"'=1+1;'@SUM(A1)", NASTY[2]} <= labels


def test_latex_and_file_names_are_safe(folder):
    tex = (folder / "report.tex").read_text()
    assert r"a\textbar{}b\_ {*}c{*} \$\textbackslash{}input\{x\}\$ 50\% é {[}l](u) $\alpha$" in tex
    figures = list((folder / "figures").iterdir())
    assert len(figures) == len(list(folder.parent.rglob("*.pdf"))) == 8
    assert all(re.fullmatch(r"[a-z0-9-]+\.pdf", f.name) and f.read_bytes().startswith(b"%PDF") for f in figures)
    if shutil.which("pdflatex"):
        body = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{tex}\end{{document}}"
        Path("paper.tex").write_text(body)
        command("pdflatex", "-halt-on-error", "paper.tex")
