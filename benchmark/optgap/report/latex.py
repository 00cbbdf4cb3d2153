"""The board as LaTeX tables, one for each scenario."""

import re
import unicodedata

from optgap import tables
from optgap.errors import printable

_SPECIAL = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after \\ it would start an optional argument
    "*": "{*}",
}


def _text(text: str) -> str:
    return "".join(map(_character, printable(text)))


def _character(character: str) -> str:
    """pdfLaTeX stops at a character that it has no font for, so Greek is spelt out and the rest numbered."""
    if character <= "\u017f":
        return _SPECIAL.get(character, character)
    if "α" <= character <= "ω" and character not in "ος":
        return f"$\\{unicodedata.name(character).split()[-1].lower().replace('lamda', 'lambda')}$"
    return {"−": "$-$", "–": "--", "—": "---", "’": "'"}.get(character, f"{{[}}U+{ord(character):04X}]")


def _figure(text: str) -> str:
    powers = re.sub(r"e\+?(-?\d+)", r"{\\times}10^{\1}", text)
    return f"${powers}$" if text else ""


def latex(records: list[tables.Record]) -> str:
    lines = [f"% {tables.MARK}. It needs \\usepackage{{booktabs}}."]
    for scenario, group in tables.by_scenario(records):
        rows = tables.cells(group)
        words = [name in ("rank", "controller", "access") for name in rows[0]]
        body = [
            [(_text if word else _figure)(cell) for word, cell in zip(words, row.values(), strict=True)] for row in rows
        ]
        remarks = [f"{record['controller']}: {note}." for record in group for note in tables.notes(record)]
        lines += [
            r"\begin{table}[ht]\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            f"\\caption{{{_text(' '.join([f'{scenario} ({tables.heading(group)}).', *remarks]))}}}",
            f"\\begin{{tabular}}{{{''.join('l' if word else 'r' for word in words)}}}",
            r"\toprule",
            " & ".join(map(_text, rows[0])) + r" \\ \midrule",
            *(" & ".join(cells) + r" \\" for cells in body),
            r"\bottomrule",
            "\\end{tabular}\n\\end{table}\n",
        ]
    return "\n".join(lines)
