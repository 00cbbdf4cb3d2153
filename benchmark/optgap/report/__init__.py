"""`optgap report`: one self-contained HTML page, a LaTeX table and PDF figures."""

import re
import unicodedata
from pathlib import Path

from optgap.board import Board
from optgap.report.figures import draw
from optgap.report.latex import latex
from optgap.report.page import page
from optgap.sources import digest_of
from optgap.store import own_folder, require_own, write_atomically
from optgap.tables import MARK, require_writable, stem, write_board


def write_report(board: Board, folder: Path) -> list[Path]:
    """Write the report, and the board that it shows. Returns what was written."""
    html, tex = (folder / f"{stem('report', board.split)}.{extension}" for extension in ("html", "tex"))
    pdfs = folder / stem("figures", board.split)
    require_writable(folder, board.split)
    figures = {scenario: draw([row for row, _ in group]) for scenario, group in board.by_scenario().items()}
    files = {html: page(board, figures).encode(), tex: latex(board.records).encode()}
    for scenario, drawn in figures.items():
        files |= {pdfs / f"{_file_name(scenario)}-{figure.name}.pdf": figure.pdf for figure in drawn}
    for path in files:
        require_own(path, MARK.encode())
    folder.mkdir(parents=True, exist_ok=True)
    own_folder(pdfs)
    for path, content in files.items():
        write_atomically(path, content)
    write_board(board, folder)
    return [html, tex, pdfs]


def _file_name(name: str) -> str:
    """The name itself if it is safe on every file system, and else what is safe of it and a digest."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    safe = "-".join(re.findall(r"[a-z0-9]+", plain))[:60]
    return safe if safe == name else f"{safe or 'scenario'}-{digest_of([name.encode()])[:6]}"
