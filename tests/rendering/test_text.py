"""Users' text stays text in Markdown and in a spreadsheet."""

import csv
import html
import re

from markdown_it import MarkdownIt

from support import NASTY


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
