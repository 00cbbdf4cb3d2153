"""Tables as LaTeX that needs only booktabs, and fits the page of an `article`."""

import math
import re
import unicodedata

from optgap.boards.board import Board
from optgap.boards.overview import Overview, overview
from optgap.boards.table import Table
from optgap.contracts.tracks import TRACKS
from optgap.rendering import cells
from optgap.storage.files import MARK
from optgap.wording import printable

HEADER = f"% {MARK}. It needs \\usepackage{{booktabs}}.\n"

_SPECIAL = {character: f"\\{character}" for character in "&%$#_{}"} | {
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}", "'": r"\textquotesingle{}"},
    **{"[": "{[}", "*": "{*}"},  # after \\ these would start its options
    **{"−": "$-$", "–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''", "…": r"\dots{}"},
}
_ONLY_IN_T1 = {  # the default font encoding lacks these
    **{"«": r"\guillemotleft", "»": r"\guillemotright", "„": r"\quotedblbase", '"': r"\textquotedbl"},
    **{"ð": r"\dh", "Ð": r"\DH", "þ": r"\th", "Þ": r"\TH", "đ": r"\dj", "Đ": r"\DJ", "ŋ": r"\ng", "Ŋ": r"\NG"},
    **{letter: f"\\k{{{unicodedata.normalize('NFD', letter)[0]}}}" for letter in "ąĄęĘįĮųŲ"},
}
_IN_NO_FONT = "ĦħĸĿŀŉŦŧſ"
_LAST_LATIN = "\u017f"

# Lengths in em, at \footnotesize.
_LINE_WIDTH = 40.0
_COLUMN_GAP = 0.8
_LETTER = 0.56
_NARROWEST_NAME = 8.0
_LINES_A_PAGE = 46
_TABLES_IN_WAITING = 12  # LaTeX stops when too many floats wait for a page
_LONGEST_WORD = 14
_BREAK = r"\hfil\penalty0\hfilneg{}"  # the line may end short here, even in a justified caption
_WORD_COLUMNS = ("rank", cells.VERSUS)

type Entry = tuple[dict[str, str], list[str]]
"""A row's cells and its notes."""


def latex(board: Board) -> str:
    floats = [each for table in board.tables for each in table_floats(board, table)]
    if across := overview(board):
        floats += overview_floats(across, board.split)
    for place in range(_TABLES_IN_WAITING, len(floats), _TABLES_IN_WAITING):
        floats[place] = "\\clearpage\n" + floats[place]
    return HEADER + "\n".join(floats)


def table_floats(board: Board, table: Table) -> list[str]:
    entries = [
        (shown, [f"{table.name(row)}: {note}." for note in cells.notes(board, table, row)])
        for row, shown in cells.cells(board, table).items()
    ]
    about = "; ".join(filter(None, [cells.protocol([table], board.split), cells.facts(table)]))
    what = "Payoff" if table.game.optimum is None else "Regret"
    return _floats(_caption(f"{what} on {table.scenario}", board.split), f"{about}.", entries)


def _caption(subject: str, split: str) -> str:
    return f"{subject}." if split == "test" else f"{subject}, on the {split} split."


def overview_floats(across: Overview, split: str) -> list[str]:
    floats = []
    for group in across.groups:
        rows = sorted(cells.group_cells(across, group), key=lambda shown: list(TRACKS).index(shown["access"]))
        about = f"{cells.group_heading(across, group)}. {cells.overview_scale(across)}"
        floats += _floats(
            _caption(f"Mean regret on {len(group.tables)} games", split), about, [(shown, []) for shown in rows]
        )
    return floats


def _floats(caption: str, about: str, entries: list[Entry]) -> list[str]:
    """One float, or several for a table that is longer than a page. The rows come track by track."""
    columns = _fitting_columns([shown for shown, _ in entries])
    name_width = _LINE_WIDTH - sum(columns.values())
    pages: list[tuple[list[str], list[str]]] = []
    room = 0
    track = None
    for shown, notes in entries:
        height = _lines(shown["controller"], name_width) + sum(_lines(note, _LINE_WIDTH) for note in notes)
        if height > room:
            pages.append(([], [_text(about)]))
            room = _LINES_A_PAGE - 2 * _lines(caption, _LINE_WIDTH) - _lines(about, _LINE_WIDTH)
            track = None
        body, footer = pages[-1]
        if shown["access"] != track:
            track = shown["access"]
            body.append(f"\\midrule\\multicolumn{{{1 + len(columns)}}}{{@{{}}l}}{{\\emph{{{track}}}}} \\\\")
            room -= 2
        figures = [(_text if name in _WORD_COLUMNS else _number)(shown[name]) for name in columns]
        body.append(" & ".join([f"\\raggedright {_text(shown['controller'])}", *figures]) + r" \tabularnewline")
        footer += map(_text, notes)
        room -= height
    return [_float(caption + (" Continued." if page else ""), columns, *pages[page]) for page in range(len(pages))]


def _float(caption: str, columns: dict[str, float], body: list[str], notes: list[str]) -> str:
    names = f"p{{\\dimexpr\\linewidth-{sum(columns.values()):.1f}em}}"
    heads = [r"\shortstack[r]{gap\\closed}" if name == "gap closed" else name.replace("%", r"\%") for name in columns]
    return "\n".join(
        [
            r"\begin{table}[!htbp]\centering",
            f"\\caption{{{_text(caption)}}}",
            f"\\footnotesize\\setlength{{\\tabcolsep}}{{{_COLUMN_GAP / 2}em}}",
            f"\\begin{{tabular}}{{@{{}}{names}{'r' * len(columns)}@{{}}}}",
            r"\toprule",
            " & ".join(["controller", *heads]) + r" \\",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            *(f"\\par{{\\raggedright {note}\\par}}" for note in notes),
            "\\end{table}\n",
        ]
    )


def _fitting_columns(rows: list[dict[str, str]]) -> dict[str, float]:
    """Each column's width beside the names'. What the caption implies is left out, and then what doesn't fit."""
    implied = ("controller", "access", "seeds", cells.STEPS, *(["payoff"] if "regret" in rows[0] else []))
    widths = {}
    for name in (name for name in rows[0] if name not in implied):
        head = _LETTER * len("closed" if name == "gap closed" else name) * (1.35 if name.isupper() else 1)
        widths[name] = _COLUMN_GAP + max(head, *(_width(row[name]) for row in rows))
    for name in ("at start", cells.VERSUS, "gap closed", "RMSE"):
        if _LINE_WIDTH - sum(widths.values()) < _NARROWEST_NAME:
            widths.pop(name, None)
    return widths


def _width(cell: str) -> float:
    """An upper bound on that of a number in mathematics, or of a short word."""
    exponents = re.findall(r"e(-?\d+)", cell)
    plain = re.sub(r"e-?\d+", ".10", cell)
    width = sum(0.28 if character in ".,[] " else 0.79 if character == "-" else 0.51 for character in plain)
    return width + sum(0.3 + 0.44 * len(exponent) for exponent in exponents)


def _lines(text: str, width: float) -> int:
    """An upper bound, which allows for lines that break early."""
    letters = _letters(text)
    return 1 if letters * _LETTER <= width else math.ceil(1.4 * letters * _LETTER / width)


def _number(text: str) -> str:
    powers = re.sub(r"e(-?\d+)", r"{\\cdot}10^{\1}", text)
    powers = re.sub(r"at (least|most) ", r"\\mbox{at \1 }", powers).replace("inf", r"\infty")
    return f"${powers}$" if text else ""


def _text(text: str) -> str:
    return " ".join(map(_word, printable(text).split(" ")))


def _word(word: str) -> str:
    """A long one may break after its punctuation, and elsewhere if it must."""
    pieces = [word]
    if _letters(word) > _LONGEST_WORD:
        pieces = [part for piece in re.split(r"(?<=[:,=_/-])", word) for part in _short_parts(piece)]
    return _BREAK.join(re.sub(r"-(?=-)", "-{}", "".join(map(_character, piece))) for piece in pieces if piece)


def _short_parts(piece: str) -> list[str]:
    return [piece] if _letters(piece) <= _LONGEST_WORD else list(piece)


def _letters(text: str) -> float:
    """Its width, in ordinary letters."""
    return sum(9 if each > _LAST_LATIN else 1.8 if each.isupper() or each in "mw@%" else 1 for each in text)


def _character(character: str) -> str:
    """pdfLaTeX stops at a character that it has no font for, so Greek is spelt out and the rest numbered."""
    if character in _SPECIAL:
        return _SPECIAL[character]
    if character in _ONLY_IN_T1:
        return f"{{\\fontencoding{{T1}}\\selectfont{_ONLY_IN_T1[character]}}}"
    if character <= _LAST_LATIN and character not in _IN_NO_FONT:
        return character
    if "α" <= character <= "ω" and character not in "ος":
        return f"$\\{unicodedata.name(character).split()[-1].lower().replace('lamda', 'lambda')}$"
    return f"{{[}}U+{ord(character):04X}]"
