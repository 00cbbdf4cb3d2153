"""A policy's map as a picture: its first action, the optimal one, and where its regret is lost."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import vl_convert

from optgap.errors import InputError
from optgap.storage.files import write_atomically

_SIDE = 250
_CONVERTERS: dict[str, Any] = {
    ".png": lambda spec: vl_convert.vegalite_to_png(spec, scale=2, allowed_base_urls=[]),
    ".pdf": lambda spec: vl_convert.vegalite_to_pdf(spec, allowed_base_urls=[]),
    ".svg": lambda spec: vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode(),
}
_SIGNED = ["#2166ac", "#92c5de", "#d9d9d9", "#f4a582", "#b2182b"]


def require_picture_file(path: Path) -> None:
    if path.suffix.lower() not in _CONVERTERS:
        raise InputError(f"plot can't be {path.name!r}: its name should end in {', '.join(_CONVERTERS)}")
    if not path.parent.is_dir():
        raise InputError(f"plot can't be {str(path)!r}: its folder does not exist")


def write_picture(table: pd.DataFrame, path: Path) -> None:
    shown = next(name for name in ("trade", "action", "action_0") if name in table)
    data = pd.DataFrame({"own": table[shown], "best": table[f"optimal_{shown}"], "regret": table.regret})
    fields = list(table.index.names)
    for axis, field in zip("xy", fields, strict=False):
        middles = table.index.get_level_values(field).to_numpy()
        half = np.diff(np.unique(middles)).min(initial=np.ptp(middles) or 1.0) / 2
        data = data.assign(**{axis: middles, f"{axis}_from": middles - half, f"{axis}_to": middles + half})
    panels = _lines(fields[0], shown) if len(fields) == 1 else _maps(fields, shown, float(abs(data.best).max()) or 1.0)
    spec = {
        "data": {"values": data.to_dict("records")},
        "hconcat": [panel | {"width": _SIDE, "height": _SIDE} for panel in panels],
        "resolve": {"scale": {"color": "independent", "strokeDash": "independent"}},
        "config": {"axis": {"grid": False}},
    }
    write_atomically(path, _CONVERTERS[path.suffix.lower()](spec))


def _axis(column: str, title: str) -> dict[str, Any]:
    return {"field": column, "type": "quantitative", "title": title, "scale": {"zero": False, "nice": False}}


def _lines(field: str, shown: str) -> list[dict[str, Any]]:
    names = {"field": "key", "legend": {"title": None, "labelExpr": "datum.value == 'own' ? 'policy' : 'optimal'"}}
    both = {"x": _axis("x", field), "y": _axis("value", shown), "color": names, "strokeDash": names}
    regret = {"x": _axis("x", field), "y": {"field": "regret", "type": "quantitative"}}
    return [
        {"title": f"The mean {shown}", "transform": [{"fold": ["own", "best"]}], "mark": "line", "encoding": both},
        {"title": "Where its regret is lost", "mark": {"type": "area", "color": "#6a51a3"}, "encoding": regret},
    ]


def _maps(fields: list[str], shown: str, largest: float) -> list[dict[str, Any]]:
    """Grey is no action. A tenth of the largest one already has a clear colour, so that a band's edge shows."""
    cells = {
        "x": _axis("x_from", fields[0]),
        "x2": {"field": "x_to"},
        "y": _axis("y_from", fields[1]),
        "y2": {"field": "y_to"},
    }
    signed = {"domain": [largest * share for share in (-1, -0.1, 0, 0.1, 1)], "range": _SIGNED, "clamp": True}
    colours: dict[str, dict[str, Any]] = {
        "The policy": {"field": "own", "scale": signed, "legend": None},
        "The optimal policy": {"field": "best", "scale": signed, "title": shown},
        "Where its regret is lost": {"field": "regret", "scale": {"scheme": "purples"}},
    }
    return [
        {"title": title, "mark": "rect", "encoding": cells | {"color": colour | {"type": "quantitative"}}}
        for title, colour in colours.items()
    ]
