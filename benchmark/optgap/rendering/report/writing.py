"""The report's files."""

import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import vl_convert

from optgap.boards.board import Board
from optgap.boards.naming import chosen
from optgap.hashing import digest
from optgap.rendering.address_space import cannot_draw
from optgap.rendering.report.charts import sized
from optgap.rendering.report.figures import Figure, scenario_figures
from optgap.rendering.report.latex import latex
from optgap.rendering.report.page import Section, page
from optgap.rendering.report.series import series_of
from optgap.rendering.report.sweeps import sweep_figures
from optgap.rendering.writing import require_writable, stem, write_board, write_folder_board
from optgap.storage.files import MARK, own_folder, require_own, write_atomically
from optgap.storage.store import Store

_PDF_WIDTH = 560
_LONGEST_FILE_NAME = 60


def write_report(whole: Board, scenarios: Sequence[str], controllers: Sequence[str], folder: Path) -> Iterator[Path]:
    """Yields the page, the LaTeX and the folder of PDFs, each once it is written.

    The leaderboard files there are written too. In a result folder they cover all its rows, whatever the report does.
    """
    board = chosen(whole, scenarios, controllers)
    series = series_of(board)
    sweeps = sweep_figures(board, series)
    has_twins = len({table.scenario for table in board.tables}) < len(board.tables)
    sections = [
        Section(
            file_name(f"{table.scenario}-{table.paths}-paths" if has_twins else table.scenario),
            table,
            sweeps[table] + scenario_figures(table, series),
            len(sweeps[table]),
        )
        for table in board.tables
    ]
    html = folder / f"{stem('report', board.split)}.html"
    tex = html.with_suffix(".tex")
    pdf_folder = folder / stem("figures", board.split)
    pdfs: dict[Figure, Path] = {}
    titles: dict[Figure, dict[str, str]] = {}
    for section in sections:
        for figure in section.figures:
            titles.setdefault(figure, section.title(figure, board.split))
            pdfs.setdefault(figure, pdf_folder / f"{section.slug}-{file_name(figure.name)}.pdf")
    require_writable(folder, board.split)
    for path in (html, tex, *pdfs.values()):
        require_own(path)

    folder.mkdir(parents=True, exist_ok=True)
    own_folder(pdf_folder)
    if (store := Store(folder)).has_runs:
        write_folder_board(store, board.split, whole)
    elif board is whole:
        write_board(board, folder)
    write_atomically(html, page(board, sections, series).encode())
    yield html
    write_atomically(tex, latex(board).encode())
    yield tex
    if reason := cannot_draw():
        warnings.warn(f"no PDFs were written: {reason}. The page can download each figure as SVG", stacklevel=2)
        return
    for figure, path in pdfs.items():
        write_atomically(path, _pdf(figure, titles[figure]))
    yield pdf_folder


def _pdf(figure: Figure, title: dict[str, str]) -> bytes:
    """With every row drawn. The mark goes in a comment after the last object, where it moves no offset."""
    spec = sized(figure.chart, figure.records, _PDF_WIDTH) | {"title": title}
    document = vl_convert.vegalite_to_pdf(spec, allowed_base_urls=[])
    body, keyword, end = document.rpartition(b"startxref")
    return body + f"% {MARK}\n".encode() + keyword + end


def file_name(name: str) -> str:
    """The name itself if it is safe on every file system, and else what is safe of it and a digest."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    safe = "-".join(re.findall(r"[a-z0-9]+", plain))[:_LONGEST_FILE_NAME]
    return safe if safe == name else f"{safe or 'scenario'}-{digest([name])[:6]}"
