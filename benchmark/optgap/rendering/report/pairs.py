"""The verdicts on pairs of rows that the page offers. They are `compare`'s, worked out beforehand."""

import itertools
from typing import Any

from optgap.boards.pairing import mismatch
from optgap.boards.row import Row
from optgap.boards.table import ANALYTIC, HEURISTIC, Table
from optgap.comparing.verdicts import UNDECIDED, verdict
from optgap.notation import number

MOST_ROWS_FOR_ALL_PAIRS = 200


def pair_verdicts(table: Table, sentences: dict[str, int]) -> dict[str, list[Any]]:
    """By the two rows' places in the table: the gain, its interval, its sign if that is known, and further sentences.

    Those repeat, so they are given by their numbers in `sentences`, to which new ones are added.
    """
    places = {row: place for place, row in enumerate(table.rows)}
    verdicts = {}
    for first, second in _pairs(table):
        figures: list[Any] = [None, None, None]
        if reason := mismatch(first, second):
            remarks = [reason]
        else:
            found = verdict(table, first, second)
            gain = found.gain
            sign = None if found.words == UNDECIDED else (gain.mean > 0) - (gain.mean < 0)
            figures = [number(gain.mean), found.bounds, sign]
            remarks = [found.advice, *found.remarks] if sign is None else found.remarks
        numbers = [sentences.setdefault(remark, len(sentences)) for remark in remarks]
        verdicts[f"{places[first]} {places[second]}"] = [*figures, *numbers]
    return verdicts


def _pairs(table: Table) -> list[tuple[Row, Row]]:
    """A long table has too many pairs: each row meets its neighbours, the references and the tracks' leaders."""
    rows = [row for row in table.rows if row.ok]
    if len(rows) <= MOST_ROWS_FOR_ALL_PAIRS:
        return list(itertools.combinations(rows, 2))
    anchors = [ranking.rows[0] for ranking in table.rankings.values() if ranking.rows]
    anchors += filter(None, map(table.reference, (HEURISTIC, ANALYTIC)))
    places = {row: place for place, row in enumerate(rows)}
    pairs = [*itertools.pairwise(rows), *itertools.product(anchors, rows)]
    return list({(a, b) if places[a] < places[b] else (b, a): None for a, b in pairs if a is not b})
