"""The kinds of chart, as Vega-Lite specifications that the page and the PDFs both draw.

Each reads the dataset `rows`, with one record for each line or bar. Users' text is only ever data or an axis's
title, and never part of an expression.
"""

from typing import Any

type Spec = dict[str, Any]

_INK = "currentColor"  # follows the page's theme, and is black in a file
_FONT = "Helvetica, Arial, Liberation Sans, sans-serif"
_ROW_HEIGHT = 30
_GUTTER = 24  # between the end of a log axis and where 0 is drawn
_MOST_DECADES = 9
_LINES_HEIGHT = 280
_CONFIG = {
    "aria": False,
    "font": _FONT,
    "background": None,
    "view": {"stroke": None},
    "title": {"anchor": "start", "color": _INK, "subtitleColor": _INK, "limit": {"expr": "figureWidth - 20"}},
    "axis": {
        **{f"{part}Color": _INK for part in ("label", "title", "grid", "tick", "domain")},
        **{"gridOpacity": 0.13, "tickOpacity": 0.4, "domainOpacity": 0.4, "labelFontSize": 12, "titleFontSize": 12},
        **{"titleFontWeight": "normal", "titlePadding": 8, "labelOverlap": "greedy", "labelSeparation": 6},
    },
}
_TICK_LABEL = (
    "datum.label == '' ? '' : datum.value == 0 ? '0' : replace(format(datum.value, "
    "abs(datum.value) < 1e-3 || abs(datum.value) >= 1e5 ? '.3~e' : '.6~g'), '+', '')"
)
_LETTERS = "max(ceil(figureWidth / 17), ceil(length(datum.label) / 3))"  # in a line of a row's name
_WRAPPED_NAME = f"[{', '.join(f'substring(datum.label, {n} * {_LETTERS}, {n + 1} * {_LETTERS})' for n in range(3))}]"
_NAME_TIP = {"field": "name", "title": "row"}
_ROWS: Spec = {
    "field": "name",
    "type": "nominal",
    "sort": None,
    "axis": {
        "title": "controller",
        "ticks": False,
        "domain": False,
        "labelLimit": 0,
        "labelExpr": _WRAPPED_NAME,
        "labelOverlap": False,
        "labelBaseline": "middle",
        "labelOffset": {"expr": f"length(datum.label) > {_LETTERS} ? -6 : 0"},
        "labelLineHeight": 12,
    },
}
_OWN_COLOUR = {"field": "colour", "type": "nominal", "scale": None}
_UNLESS_PICKED = "(picked && picked != datum.name ? 0.08 : 1)"
_SHOWN = {"opacity": {"expr": _UNLESS_PICKED}}
_LINE = {"type": "line", "strokeWidth": 2, "strokeDash": {"expr": "datum.dash"}} | _SHOWN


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
    params = [{"name": "figureWidth", "value": width}, {"name": "picked", "value": ""}]
    return spec | {"datasets": {"rows": records}, "width": width, "params": params}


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
        "cursor": "pointer",
        "fontSize": {"expr": "min(12, 1.9 * (figureWidth - 115) / datum.letters)"},
        "opacity": {"expr": f"max(0.4, {_UNLESS_PICKED})"},
    }
    layers: list[Spec] = [
        {"mark": _LINE | {"type": "rule"}, "encoding": place | end | {"color": _OWN_COLOUR}},
        {"mark": text, "encoding": place | {"text": {"field": "name"}}},
    ]
    return {"transform": transform, "layer": layers}


def _axis(field: str, title: str, log: bool = False) -> Spec:
    scale = {"type": "log", "padding": _GUTTER + 10} if log else {"zero": False, "padding": 10}
    is_among_zeros = (
        f"scale('y', datum.value) > height - {_GUTTER}" if field == "y_at" else f"scale('x', datum.value) < {_GUTTER}"
    )
    labels = f"{is_among_zeros} ? '' : {_TICK_LABEL}" if log else _TICK_LABEL
    axis = {"title": f"{title} (log scale)" if log else title, "tickCount": 6, "labelExpr": labels}
    return {"field": field, "type": "quantitative", "scale": scale | {"nice": False}, "axis": axis}


def _drawable(log: bool, *fields: str) -> list[Spec]:
    """FIELD_at is where each is drawn. A log axis spans the first one's values, over nine decades at most.

    What is below that is at its end, and FIELD_off pixels beyond.
    """
    least = "(datum.least || 1)" if log else "-MAX_VALUE"
    first = f"datum.{fields[0]}"
    transform: list[Spec] = [
        {"joinaggregate": [{"op": "max", "field": fields[0], "as": "greatest"}]},
        {"calculate": f"{first} > max(0, datum.greatest * 1e-{_MOST_DECADES}) ? {first} : null", "as": "on_axis"},
        {
            "calculate": f"datum.on_axis && datum.low > 0 ? max(datum.low, {first} / 10) : datum.on_axis",
            "as": "on_axis",
        },
        {"joinaggregate": [{"op": "min", "field": "on_axis", "as": "least"}]},
    ]
    for field in fields:
        transform.append({"calculate": f"max(datum.{field}, {least})", "as": f"{field}_at"})
        transform.append({"calculate": f"datum.{field} < {least} ? {_GUTTER} : 0", "as": f"{field}_off"})
    return transform


def _zero_line(channel: str, field: str, axis: Spec) -> Spec:
    """Cuts the log axis off from the strip in which zeros are drawn, if there are any."""
    transform = [
        {"filter": f"datum.{field}_off"},
        {"window": [{"op": "row_number", "as": "n"}]},
        {"filter": "datum.n == 1"},
    ]
    is_x = channel == "x"
    across = "y" if is_x else "x"
    offset = {f"{channel}Offset": -_GUTTER / 2 if is_x else _GUTTER / 2}
    label = (
        {"baseline": "bottom", "align": "right", "dx": -3} if is_x else {"align": "right", "dx": -7, "dy": _GUTTER / 2}
    )
    encoding = {channel: axis, "color": {"value": _INK}, "tooltip": None, across: {"value": 0}}
    rule = {"type": "rule", "strokeDash": [2, 3], "opacity": 0.6} | offset
    layers = [
        {"mark": rule, "encoding": encoding | {f"{across}2": {"value": "height" if is_x else "width"}}},
        {"mark": {"type": "text", "text": "≤ 0", "fontSize": 11} | offset | label, "encoding": encoding},
    ]
    return {"transform": transform, "layer": layers}


def _off(channel: str, field: str) -> Spec:
    return {f"{channel}Offset": {"expr": f"{'-' * channel.startswith('x')}datum.{field}_off"}}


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
        {"calculate": "max(datum.value, datum.least || 1)" if log else "datum.value", "as": "value_at"},
        {"calculate": "(datum.index + 0.5) / length(datum.seeds)", "as": "place"},
    ]
    layers: list[Spec] = [
        {
            "mark": {"type": "rule", "strokeWidth": 3, "strokeCap": "round"} | _off("x", "low") | _off("x2", "high"),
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
                "xOffset": {"expr": f"datum.value <= 0 || datum.mean_off ? {-_GUTTER * log} : 0"},
            },
            "encoding": {
                "x": _axis("value_at", title, log),
                "color": {"value": _INK},
                "tooltip": [_NAME_TIP, {"field": "index", "title": "seed"}, _tip("value", "mean")],
            },
        },
        {
            "mark": {"type": "point", "filled": True, "size": 90, "opacity": 0.9} | _off("x", "mean"),
            "encoding": {
                "x": _axis("mean_at", title, log),
                "shape": {"condition": _worse_side(log), "value": "circle"},
                "tooltip": bounds,
            },
        },
        _zero_line("x", "mean", _axis("mean_at", title, log)),
    ]
    encoding = {"y": _ROWS | {"axis": _ROWS["axis"] | {"grid": True}}, "color": _OWN_COLOUR}
    return _chart({"step": _ROW_HEIGHT}, _drawable(log, "mean", "low", "high"), encoding, layers)


def curves(x_title: str, y_title: str, log: bool = False) -> Spec:
    """Records: lists `x` and `y`, of each point's `seed`, and of whether it is `marked`.

    The seed −1 is a row's bold line. Any others are faint, unless the row is picked.
    """
    transform = [{"flatten": ["x", "y", "seed", "marked"]}, *_drawable(log, "y")]
    tooltip = [_NAME_TIP, _tip("x", x_title), _tip("y", y_title)]
    encoding: Spec = {"x": _axis("x", x_title), "y": _axis("y_at", y_title, log), "tooltip": tooltip}
    faint = {"expr": "picked == datum.name ? 0.7 : picked ? 0.03 : 0.18"}
    lines = {"color": _OWN_COLOUR, "detail": [{"field": "name"}, {"field": "seed"}]}
    off = _off("y", "y")
    layers: list[Spec] = [
        {
            "transform": [{"filter": "datum.seed >= 0"}],
            "mark": _LINE | off | {"strokeWidth": 1, "opacity": faint},
            "encoding": lines,
        },
        {"transform": [{"filter": "datum.seed < 0"}], "mark": _LINE | off | {"strokeWidth": 2.2}, "encoding": lines},
        {"mark": {"type": "circle", "size": 120, "opacity": 0} | off},  # something to point at
        {
            "transform": [{"filter": "datum.marked"}],
            "mark": {"type": "point", "shape": "diamond", "size": 50, "stroke": _INK, "strokeWidth": 0.7}
            | off
            | _SHOWN,
            "encoding": {"fill": _OWN_COLOUR},
        },
        _zero_line("y", "y", encoding["y"]),
    ]
    return _chart(_LINES_HEIGHT, transform, encoding, layers, has_legend=True)


def sweep(x_title: str, y_title: str, log: bool, x_scale: str, order: list[str]) -> Spec:
    """Records: lists `x`, `y`, `low`, `high` and `bound`. `x_scale` is "log", "linear", or "point" in this `order`."""
    transform = [{"flatten": ["x", "y", "low", "high", "bound"]}, *_drawable(log, "y", "low", "high")]
    named = {
        "field": "x",
        "type": "nominal",
        "sort": order,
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
        {"mark": _LINE | _off("y", "y"), "encoding": {"y": mean, "color": _OWN_COLOUR, "detail": {"field": "name"}}},
        {
            "mark": {"type": "rule", "strokeWidth": 1.5} | _off("y", "low") | _off("y2", "high") | _SHOWN,
            "encoding": {"y": mean | {"field": "low_at"}, "y2": {"field": "high_at"}, "color": _OWN_COLOUR},
        },
        {
            "mark": {"type": "point", "filled": True, "size": 60} | _off("y", "y") | _SHOWN,
            "encoding": {"y": mean, "color": _OWN_COLOUR, "shape": shape},
        },
        _zero_line("y", "y", mean),
    ]
    return _chart(_LINES_HEIGHT, transform, encoding, layers, has_legend=True)


def setting_map(options: list[str], orders: list[list[str]], name: str) -> Spec:
    """Records: one for each setting, with its `x` and `y`, its `mean`, the text `shown`, and if it is the `best`."""
    tooltip = [_NAME_TIP, _tip("mean", name), _tip("low", "95% from"), _tip("high", "95% to")]
    encoding: Spec = {
        channel: {"field": channel, "type": "nominal", "sort": order, "axis": {"title": option, "labelAngle": 0}}
        for channel, option, order in zip("xy", options, orders, strict=True)
    }
    # By rank, since one runaway setting would leave all the others one shade.
    ranked = {"field": "mean", "order": "ascending" if name == "regret" else "descending"}
    transform = [{"window": [{"op": "percent_rank", "as": "worse"}], "sort": [ranked]}]
    shade = {
        "type": "rect",
        "color": "#2f7ed8",
        "opacity": {"expr": "isValid(datum.mean) ? 0.04 + 0.6 * datum.worse : 0"},
    }
    size = {"expr": "min(11, 1.7 * bandwidth('x') / length(datum.shown))"}
    layers: list[Spec] = [
        {"mark": shade},
        {
            "transform": [{"filter": "datum.best"}],
            "mark": {"type": "rect", "fill": None, "stroke": _INK, "strokeWidth": 2},
        },
        {"mark": {"type": "text", "color": _INK, "fontSize": size}, "encoding": {"text": {"field": "shown"}}},
    ]
    return _chart({"step": _ROW_HEIGHT}, transform, encoding | {"tooltip": tooltip}, layers)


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
            "mark": {"type": "text", "color": _INK, "fontSize": {"expr": "bandwidth('x') < 16 ? 0 : 11"}},
            "encoding": {"text": {"field": "percent"}},
        },
    ]
    return _chart(
        {"step": _ROW_HEIGHT}, [{"flatten": ["part", "share"]}], {"x": parts, "y": _ROWS, "tooltip": tooltip}, layers
    )
