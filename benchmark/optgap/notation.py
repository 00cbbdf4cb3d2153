"""Numbers as people read them."""

import math
import re


def number(value: float | None, digits: int = 3) -> str:
    if value is None or not math.isfinite(value):
        return ""
    text = f"{value + 0.0:.{digits}g}"
    return f"{float(text):.0f}" if 1 <= abs(float(text)) < 1e6 and "e" in text else re.sub(r"e\+?(-?)0*", r"e\1", text)


def interval(low: float | None, high: float | None, digits: int = 3, open_ends: bool = False) -> str:
    """Empty if an end is unknown, unless it may have `open_ends`."""
    ends = [number(low, digits), number(high, digits)]
    if open_ends:
        return f"[{ends[0] or '-inf'}, {ends[1] or 'inf'}]"
    return f"[{', '.join(ends)}]" if all(ends) else ""


def short_count(count: int) -> str:
    """A whole number exactly, as 4e6 or 2.5e5 where that is shorter."""
    digits = str(count).rstrip("0")
    mantissa = f"{digits[:1]}.{digits[1:]}".rstrip(".")
    return min(str(count), f"{mantissa}e{len(str(count)) - 1}", key=len)
