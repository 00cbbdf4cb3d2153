"""A policy's map as a picture: its first action, the optimal one, and where its regret is lost."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import vl_convert

from optgap.errors import InputError
from optgap.rendering.address_space import cannot_draw
from optgap.storage.files import write_atomically

_SIDE = 250
_CONVERTERS: dict[str, Any] = {
    ".png": lambda spec: vl_convert.vegalite_to_png(spec, scale=2, allowed_base_urls=[]),
    ".pdf": lambda spec: vl_convert.vegalite_to_pdf(spec, allowed_base_urls=[]),
    ".svg": lambda spec: vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode(),
}
_SIGNED = ["#2166ac", "#92c5de", "#d9d9d9", "#f4a582", "#b2182b"]
_OF_CHOICES = ["#d9d9d9", "#b2182b", "#2166ac", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#000000"]


def require_picture_file(path: Path) -> None:
    if path.suffix.lower() not in _CONVERTERS:
        raise InputError(f"plot can't be {path.name!r}: its name should end in {', '.join(_CONVERTERS)}")
    if not path.parent.is_dir():
        raise InputError(f"plot can't be {str(path)!r}: its folder does not exist")
    if reason := cannot_draw():
        raise InputError(f"plot can't be written: {reason}")


def write_picture(table: pd.DataFrame, path: Path) -> None:
    shown = next(name for name in ("choice", "trade", "action", "action_0") if name in table)
    data = pd.DataFrame({"own": table[shown], "best": table[f"optimal_{shown}"], "regret": table.regret})
    fields = list(table.index.names)
    for axis, field in zip("xy", fields, strict=False):
        middles = table.index.get_level_values(field).to_numpy()
        half = np.diff(np.unique(middles)).min(initial=np.ptp(middles) or 1.0) / 2
        data = data.assign(**{axis: middles, f"{axis}_from": middles - half, f"{axis}_to": middles + half})
    panels = _lines(fields[0], shown) if len(fields) == 1 else _maps(fields, shown, _action_colour(table, shown))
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
    is_choice = shown == "choice"
    action = {"field": "value", "type": "nominal", "title": shown} if is_choice else _axis("value", shown)
    title = f"The {'usual' if is_choice else 'mean'} {shown}"
    both = {"x": _axis("x", field), "y": action, "color": names, "strokeDash": names}
    regret = {"x": _axis("x", field), "y": {"field": "regret", "type": "quantitative"}}
    return [
        {"title": title, "transform": [{"fold": ["own", "best"]}], "mark": "line", "encoding": both},
        {"title": "Where its regret is lost", "mark": {"type": "area", "color": "#6a51a3"}, "encoding": regret},
    ]


def _action_colour(table: pd.DataFrame, shown: str) -> dict[str, Any]:
    """Grey is no action. A tenth of the largest one already has a clear colour, so that a band's edge shows."""
    if shown == "choice":
        names = [name.removeprefix("choice=") for name in table if name.startswith("choice=")]
        return {"type": "nominal", "scale": {"domain": names, "range": _OF_CHOICES}}
    largest = float(abs(table[f"optimal_{shown}"]).max()) or 1.0
    domain = [largest * share for share in (-1, -0.1, 0, 0.1, 1)]
    return {"type": "quantitative", "scale": {"domain": domain, "range": _SIGNED, "clamp": True}}


def _maps(fields: list[str], shown: str, action_colour: dict[str, Any]) -> list[dict[str, Any]]:
    cells = {
        "x": _axis("x_from", fields[0]),
        "x2": {"field": "x_to"},
        "y": _axis("y_from", fields[1]),
        "y2": {"field": "y_to"},
    }
    colours: dict[str, dict[str, Any]] = {
        "The policy": action_colour | {"field": "own", "legend": None},
        "The optimal policy": action_colour | {"field": "best", "title": shown},
        "Where its regret is lost": {"field": "regret", "type": "quantitative", "scale": {"scheme": "purples"}},
    }
    return [
        {"title": title, "mark": "rect", "encoding": cells | {"color": colour}} for title, colour in colours.items()
    ]
