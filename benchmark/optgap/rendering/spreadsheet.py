"""Records as CSV."""

import csv
import io
import re
from collections.abc import Collection
from typing import Any

from optgap.boards.board import Record
from optgap.wording import printable


def spreadsheet(records: Collection[Record]) -> bytes:
    names = list(dict.fromkeys(name for record in records for name in record))
    stream = io.StringIO()
    writer = csv.writer(stream)
    writer.writerow(map(_as_text, names))
    writer.writerows([_as_text(record.get(name)) for name in names] for record in records)
    text = stream.getvalue()
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")  # Excel needs the mark to read accents


def _as_text(value: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, and in many locales a ; starts a cell."""
    return re.sub(r"(^|;)(\s*[=+\-@])", r"\1'\2", printable(value)) if isinstance(value, str) else value
