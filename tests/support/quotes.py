"""The regrets that a page quotes as "mean [low, high]", each with the row of a board that a reader would take it for.

A comment such as <!-- board: paper, scenario: merton --> says which board the text below it quotes, and its usual
scenario. A figure belongs to the last controller and scenario that are named before it: in its paragraph, or in a
table in its own cell, else in its column's heading, else in its line's first cell.
"""

import re
from typing import NamedTuple

FIGURES = re.compile(r"([\d.e-]+) (?:\| )?\[([\d.e-]+), ([\d.e-]+)\]")
SOURCE = re.compile(r"<!-- board: (\w+)(?:, scenario: (\S+))? -->")


class Quote(NamedTuple):
    board: str
    scenario: str
    controller: str
    figures: tuple[str, str, str]


def quoted_regrets(text, published):
    """`published` has the (scenario, controller) of every row."""
    scenarios, controllers = map(set, zip(*published, strict=True))
    board = usual_scenario = None
    for paragraph in re.split(r"\n\n|\n(?=- )", text):
        if source := SOURCE.search(paragraph):
            board, usual_scenario = source.groups()
        for found in FIGURES.finditer(paragraph):
            names = re.findall(r"`([^`]+)`", _context(paragraph, found.start()))[::-1]
            scenario = next((name for name in names if name in scenarios), usual_scenario)
            controller = next((name for name in names if name in controllers), None)
            yield Quote(board, scenario, controller, found.groups())


def _context(paragraph, place):
    """The text that says whose figure stands at this place, with the most telling part last."""
    before = paragraph[:place]
    if not paragraph.startswith("|"):
        return before
    headings = paragraph.partition("\n")[0].split("|")
    cells = before.rpartition("\n")[2].split("|")
    return cells[1] + headings[len(cells) - 1] + cells[-1]
