"""The kinds of chart, as Vega-Lite specifications that the page and the PDFs both draw.

Each reads the dataset `rows`, with one record for each line or bar. Users' text is only ever data or an axis's
title, and never part of an expression.
"""

from typing import Any

type Spec = dict[str, Any]

_INK = "currentColor"  # follows the page's theme, and is black in a file
_FONT = "Helvetica, Arial, Liberation Sans, sans-serif"
_ROW_HEIGHT = 28
_LINES_HEIGHT = 280
_CONFIG = {
    "aria": False,
    "font": _FONT,
    "background": None,
    "view": {"stroke": None},
    "axis": {
        **{f"{part}Color": _INK for part in ("label", "title", "grid", "tick", "domain")},
        **{"gridOpacity": 0.13, "tickOpacity": 0.4, "domainOpacity": 0.4, "labelFontSize": 12, "titleFontSize": 12},
        **{"titleFontWeight": "normal", "titlePadding": 8, "labelOverlap": "greedy", "labelSeparation": 6},
    },
}
_TICK_LABEL = (
    "datum.label == '' ? '' : datum.value == 0 ? '0' : replace(format(datum.value, "
    "abs(datum.value) < 1e-3 || abs(datum.value) >= 1e4 ? '.3~e' : '.6~g'), '+', '')"
)
_NAME_TIP = {"field": "name", "title": "row"}
_ROWS: Spec = {
    "field": "name",
    "type": "nominal",
    "sort": None,
    "axis": {"title": None, "ticks": False, "domain": False, "labelLimit": {"expr": "figureWidth * 0.4"}},
}
_OWN_COLOUR = {"field": "colour", "type": "nominal", "scale": None}
_LINE = {"type": "line", "strokeWidth": 2, "strokeDash": {"expr": "datum.dash"}}


def _chart(height: Any, transform: list[Spec], encoding: Spec, layers: list[Spec], has_legend: bool = False) -> Spec:
    plot = {"transform": transform, "encoding": encoding, "layer": layers}
    return {
        "data": {"name": "rows"},
        "height": height,
        "autosize": {"type": "fit-x", "contains": "padding"},
        "padding": {"left": 4, "right": 14, "top": 6, "bottom": 4},
        "layer": [plot, _legend()] if has_legend else [plot],
        "config": _CONFIG,
    }


def sized(spec: Spec, records: list[Spec], width: int) -> Spec:
    """The specification with its data. The page's script does the same, at the reader's width."""
    return spec | {"datasets": {"rows": records}, "width": width, "params": [{"name": "figureWidth", "value": width}]}


def _legend() -> Spec:
    """Drawn by hand, since a stock legend needs a scale, and our colours and dashes are data."""
    transform = [
        {"calculate": "length(datum.name)", "as": "letters"},
        {"window": [{"op": "row_number", "as": "number"}]},
        {"joinaggregate": [{"op": "max", "field": "letters", "as": "longest"}]},
        {"calculate": "max(1, floor((figureWidth - 90) / (50 + 6.5 * datum.longest)))", "as": "columns"},
        {"calculate": "(figureWidth - 90) / datum.columns * ((datum.number - 1) % datum.columns)", "as": "left"},
        {"calculate": f"{_LINES_HEIGHT + 58} + 18 * floor((datum.number - 1) / datum.columns)", "as": "top"},
    ]
    place = {"x": {"value": {"expr": "datum.left"}}, "y": {"value": {"expr": "datum.top"}}}
    end = {"x2": {"value": {"expr": "datum.left + 24"}}, "y2": place["y"]}
    text = {
        "type": "text",
        "align": "left",
        "dx": 30,
        "color": _INK,
        "fontSize": 12,
        "limit": {"expr": "figureWidth - 120"},
    }
    layers: list[Spec] = [
        {"mark": _LINE | {"type": "rule"}, "encoding": place | end | {"color": _OWN_COLOUR}},
        {"mark": text, "encoding": place | {"text": {"field": "name"}}},
    ]
    return {"transform": transform, "layer": layers}


def _axis(field: str, title: str, log: bool = False) -> Spec:
    scale = {"type": "log", "nice": False, "padding": 10} if log else {"zero": False, "nice": False, "padding": 10}
    title = f"{title} (log scale)" if log else title
    return {
        "field": field,
        "type": "quantitative",
        "scale": scale,
        "axis": {"title": title, "tickCount": 6, "labelExpr": _TICK_LABEL},
    }


def _drawable(log: bool, *fields: str) -> list[Spec]:
    """FIELD_at is where each is drawn. A log axis has no 0, so that goes to its edge, below the least of the first."""
    if not log:
        return [{"calculate": f"datum.{field}", "as": f"{field}_at"} for field in fields]
    return [
        {"calculate": f"datum.{fields[0]} > 0 ? datum.{fields[0]} : null", "as": "positive"},
        {"joinaggregate": [{"op": "min", "field": "positive", "as": "least"}]},
        *({"calculate": f"max(datum.{field}, (datum.least || 1) / 4)", "as": f"{field}_at"} for field in fields),
    ]


def _tip(field: str, title: str) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, "format": ".5~g"}


def _worse_side(is_regret: bool) -> Spec:
    return {"test": "datum.bound", "value": "triangle-right" if is_regret else "triangle-left"}


def intervals(title: str, log: bool) -> Spec:
    """Records: `mean`, `low`, `high`, a list of `seeds`, and whether the mean is a `bound`."""
    bounds = [_NAME_TIP, _tip("mean", "mean"), _tip("low", "95% from"), _tip("high", "95% to")]
    each_seed = [
        {"calculate": "sequence(length(datum.seeds))", "as": "seed"},
        {"flatten": ["seeds", "seed"], "as": ["value", "index"]},
        {"calculate": "max(datum.value, datum.least / 4)" if log else "datum.value", "as": "value_at"},
        {"calculate": "(datum.index + 0.5) / length(datum.seeds)", "as": "place"},
    ]
    layers: list[Spec] = [
        {
            "mark": {"type": "rule", "strokeWidth": 3, "strokeCap": "round"},
            "encoding": {"x": _axis("low_at", title, log), "x2": {"field": "high_at"}, "tooltip": bounds},
        },
        {
            "transform": each_seed,
            "mark": {
                "type": "point",
                "size": 14,
                "strokeWidth": 1,
                "opacity": 1,
                "yOffset": {"expr": "22 * datum.place - 11"},
            },
            "encoding": {
                "x": _axis("value_at", title, log),
                "color": {"value": _INK},
                "tooltip": [_NAME_TIP, {"field": "index", "title": "seed"}, _tip("value", "mean")],
            },
        },
        {
            "transform": [{"calculate": f"{str(log).lower()} && datum.mean <= 0", "as": "is_off_axis"}],
            "mark": {"type": "point", "filled": True, "size": 90, "opacity": 0.9},
            "encoding": {
                "x": _axis("mean_at", title, log),
                "shape": {
                    "condition": [_worse_side(log), {"test": "datum.is_off_axis", "value": "triangle-left"}],
                    "value": "circle",
                },
                "tooltip": bounds,
            },
        },
    ]
    encoding = {"y": _ROWS | {"axis": _ROWS["axis"] | {"grid": True}}, "color": _OWN_COLOUR}
    return _chart({"step": _ROW_HEIGHT}, _drawable(log, "mean", "low", "high"), encoding, layers)


def curves(x_title: str, y_title: str, log: bool = False) -> Spec:
    """Records: lists `x` and `y`, of each point's `seed`, and of whether it is `marked`."""
    transform = [{"flatten": ["x", "y", "seed", "marked"]}, *_drawable(log, "y")]
    tooltip = [_NAME_TIP, {"field": "seed", "title": "seed"}, _tip("x", "x"), _tip("y", "y")]
    encoding = {"x": _axis("x", x_title), "y": _axis("y_at", y_title, log), "tooltip": tooltip}
    layers: list[Spec] = [
        {
            "mark": _LINE | {"strokeWidth": 1.5},
            "encoding": {"color": _OWN_COLOUR, "detail": [{"field": "name"}, {"field": "seed"}]},
        },
        {"mark": {"type": "circle", "size": 120, "opacity": 0}},  # something to point at
        {
            "transform": [{"filter": "datum.marked"}],
            "mark": {"type": "point", "shape": "diamond", "size": 80, "stroke": _INK, "strokeWidth": 1, "opacity": 1},
            "encoding": {"fill": _OWN_COLOUR},
        },
    ]
    return _chart(_LINES_HEIGHT, transform, encoding, layers, has_legend=True)


def sweep(x_title: str, y_title: str, log: bool, x_scale: str, order: list[Any]) -> Spec:
    """Records: lists `x`, `y`, `low`, `high` and `bound`. `x_scale` is "log", "linear", or "point" in this `order`."""
    transform = [{"flatten": ["x", "y", "low", "high", "bound"]}, *_drawable(log, "y", "low", "high")]
    named = {
        "field": "x",
        "type": "nominal",
        "sort": list(map(str, order)),
        "axis": {"title": x_title, "labelAngle": 0},
    }
    tooltip = [_NAME_TIP, {"field": "x"}, _tip("y", "mean"), _tip("low", "95% from"), _tip("high", "95% to")]
    encoding = {"x": named if x_scale == "point" else _axis("x", x_title, x_scale == "log"), "tooltip": tooltip}
    mean = _axis("y_at", y_title, log)
    shape = {
        "condition": {"test": "datum.bound", "value": "triangle-up" if log else "triangle-down"},
        "value": "circle",
    }
    layers: list[Spec] = [
        {"mark": _LINE, "encoding": {"y": mean, "color": _OWN_COLOUR, "detail": {"field": "name"}}},
        {
            "mark": {"type": "rule", "strokeWidth": 1.5},
            "encoding": {"y": mean | {"field": "low_at"}, "y2": {"field": "high_at"}, "color": _OWN_COLOUR},
        },
        {
            "mark": {"type": "point", "filled": True, "size": 60, "opacity": 1},
            "encoding": {"y": mean, "color": _OWN_COLOUR, "shape": shape},
        },
    ]
    return _chart(_LINES_HEIGHT, transform, encoding, layers, has_legend=True)


def shares(x_title: str, longest_label: int = 0) -> Spec:
    """Records: lists of each `part` and its `share` of the row's regret. Labels slant only where they can't fit."""
    angle = {"expr": f"figureWidth * 0.7 / length(domain('x')) < {6.5 * longest_label} ? -40 : 0"}
    labels = {"labelAngle": angle, "labelOverlap": False if longest_label else "greedy"}
    parts = {
        "field": "part",
        "type": "nominal",
        "sort": None,
        "axis": {"title": x_title, "ticks": False, "domain": False} | labels,
    }
    tooltip = [_NAME_TIP, {"field": "part"}, {"field": "share", "type": "quantitative", "format": ".1%"}]
    shade = {
        "field": "share",
        "type": "quantitative",
        "scale": {"domain": [0, 1], "range": [0.03, 0.6], "type": "sqrt", "clamp": True},
    }
    layers: list[Spec] = [
        {
            "mark": {"type": "rect", "width": {"band": 0.96}, "height": {"band": 0.9}},
            "encoding": {"color": _OWN_COLOUR, "opacity": shade | {"legend": None}},
        },
        {
            "transform": [
                {"filter": "datum.share >= 0.005"},
                {"calculate": "round(100 * datum.share)", "as": "percent"},
            ],
            "mark": {"type": "text", "color": _INK, "fontSize": {"expr": "bandwidth('x') < 13 ? 0 : 11"}},
            "encoding": {"text": {"field": "percent"}},
        },
    ]
    return _chart(
        {"step": _ROW_HEIGHT}, [{"flatten": ["part", "share"]}], {"x": parts, "y": _ROWS, "tooltip": tooltip}, layers
    )
