"""The docs' examples run, in order, and give what the docs say. Their links lead somewhere."""

import os
import re
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import optgap
from support import ROOT, command

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), ROOT / "leaderboards/README.md"]
BLOCK = re.compile(r"^```(python|toml|sh|text)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NUMBER = re.compile(r"-?\d+\.?\d*(?:e[+-]?\d+)?")
LEARNERS = {
    "docs/recipes.md": ["sb3", "my-ppo", "tianshou", "pfhedge", "fitted-q"],
    "docs/plugins.md": ["backprop", "reinforce"],
}


def name_of(page):
    return str(page.relative_to(ROOT))


def words_and_numbers(text):
    return NUMBER.sub(" ", text).split(), [float(number) for number in NUMBER.findall(text)]


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=name_of)
def test_examples(page):
    """A block that starts with a file's name is saved under it. A text block is the output of the one before."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    Path("leaderboards").symlink_to(ROOT / "leaderboards")
    printed = ""
    for language, text in BLOCK.findall(page.read_text()):
        if named := re.match(r"# (\S+\.\w+)\n", text):
            Path(named[1]).write_text(text)
        elif language == "text":
            words, numbers = words_and_numbers(text)
            assert words_and_numbers(printed) == (words, pytest.approx(numbers, rel=0.01, abs=1e-9)), printed
        else:
            shell = ["bash", "-ec"] if language == "sh" else [sys.executable, "-c"]
            printed = command(*shell, text, env=environment).stdout
    for learner in LEARNERS.get(name_of(page), []):
        rows = optgap.load().rows
        assert rows[rows.controller.str.partition(":")[0] == learner].relative_regret.max() < 0.2, learner


@pytest.mark.slow
def test_the_tutorial_runs_in_a_real_kernel_and_ends_in_a_hedger_that_beats_the_formula():
    notebook = nbformat.read(ROOT / "docs/tutorial.ipynb", as_version=4)
    NotebookClient(notebook, kernel_name="python3").execute()
    shown = [
        output["data"]["text/plain"]
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        if "data" in output
    ]
    assert "band is better" in shown[1]
    assert all(name in shown[2] for name in ("delta", "band", "ppo-paired", "pathwise", "optimal"))
    assert "pathwise is better" in shown[3]
    assert "pathwise" in Path("tutorial-report/report.html").read_text()


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
