"""A scenario's figures. Each is drawn once, and saved as SVG for the page and as PDF for a paper."""

import io
import re
import warnings
from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FixedLocator, FuncFormatter, NullLocator

from optgap.board import Row
from optgap.errors import printable
from optgap.tables import MARK, number

TRACK_COLOURS = {"transitions": "#0b6bb5", "nominal": "#c25e00", "oracle": "#5f6b76"}
_LINE_COLOURS = ("#0b6bb5", "#d9730d", "#15916b", "#b8327a", "#7a5fd0", "#8a7a00", "#3fa9d9", "#c43b2f")
_MOST_INTERVALS, _WIDTH = 40, 5.2
_STYLE = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "text.parse_math": False,  # a $ in a label is a dollar
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8792a0",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6eaef",
    "lines.linewidth": 1.4,
    "svg.fonttype": "none",
    "svg.hashsalt": "optgap",
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Drawn:
    name: str
    title: str
    caption: str
    svg: bytes
    pdf: bytes


def draw(rows: list[Row]) -> list[Drawn]:
    """The figures that these rows, which come best first, have data for."""
    rows = [row for row in rows if row.ok]
    contenders = [row for row in rows if row.plan.access != "oracle"] or rows
    learners = [row for row in contenders if any(result.curve_names for result in row.results)]
    leaders = list({row.plan.access: row for row in reversed(contenders)}.values())
    # Lines are for the best of each track, then the best learners, then the rest, while colours last.
    lined = {row.plan.controller: row for row in (*leaders, *learners, *contenders)}
    colours = dict(zip(lined, _LINE_COLOURS, strict=False))
    shown = [row for row in contenders if row.plan.controller in colours]
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.simplefilter("ignore")  # such as a glyph that the PDF's font lacks
        drawn = [_intervals(rows[:_MOST_INTERVALS])] if rows else []
        if curved := [row for row in learners if row.plan.controller in colours]:
            drawn.append(_curves(curved, colours))
        if rows and rows[0].game.optimum is not None:
            drawn.append(_profile(shown, colours))
        return drawn + ([_sample(leaders, colours)] if rows else [])


def _label(row: Row, most: int = 34) -> str:
    name = printable(row.plan.controller)
    return name if len(name) <= most else f"{name[: most // 2 - 4]}…{name[-most // 2 - 3 :]}"


def _log_axis(axis: matplotlib.axis.Axis) -> None:
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(value, 5)))
    axis.set_minor_locator(NullLocator())


def _saved(figure: Figure, name: str, title: str, caption: str) -> Drawn:
    svg, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    figure.set_layout_engine("none")  # it is laid out now, which is half the work
    figure.savefig(pdf, format="pdf", metadata={"Creator": MARK, "CreationDate": None})
    return Drawn(name, title, caption, _shortened(svg.getvalue().decode()).encode(), pdf.getvalue())


def _shortened(svg: str) -> str:
    """The same picture in half the size: a tenth of a point is exact enough, and a style is stated once."""
    styles: dict[str, int] = {}

    def short_tag(tag: re.Match[str]) -> str:
        text = re.sub(r' style="([^"]*)"', lambda m: f' class="s{styles.setdefault(m[1], len(styles))}"', tag[0])
        text = re.sub(r'(?<=<g) id="[^"]*"| transform="rotate\(-0 [^"]*"', "", text)
        return re.sub(r' (?:d|x|y)="[^"]*"', lambda m: re.sub(r"(\.\d)\d+", r"\1", " ".join(m[0].split(" \n"))), text)

    svg = re.sub(r"(?<=>)\s+(?=<)", "", re.sub(r"<\w[^>]*>", short_tag, svg))
    rules = "".join(f".s{place}{{{style}}}" for style, place in styles.items())
    return svg.replace("</svg>", f"<style>{rules}</style></svg>")


def _canvas(lines: int, panels: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(_WIDTH, 2.9 + 0.17 * ((lines + 1) // 2)), layout="constrained")
    return figure, list(figure.subplots(panels, sharex=True, squeeze=False)[:, 0])


def _legend(figure: Figure, axes: Axes, labels: list[str]) -> None:
    handles = [line for line in axes.lines if line.get_gid() == "named"]
    figure.legend(handles, labels, loc="outside lower center", ncols=2, frameon=False, fontsize=8)


def _intervals(rows: list[Row]) -> Drawn:
    solved, floor = rows[0].game.optimum is not None, rows[0].game.floor
    measure, records = "regret" if solved else "payoff", [row.record() for row in rows]
    figure = Figure(figsize=(_WIDTH, max(2.4, 0.9 + 0.24 * len(rows))), layout="constrained")
    axes, least = figure.subplots(), -np.inf
    if solved:
        seen = [value for row in rows for value in row.per_seed.get("regret", []) if value > 1e-12]
        least = min([*seen, floor or np.inf, 1.0]) / 4
        axes.set_xscale("log")
    else:
        axes.set_xscale("symlog", linthresh=max(abs(records[0]["payoff"]), 1e-6) * 2, linscale=3)
        axes.xaxis.set_major_locator(FixedLocator(_payoff_ticks([record["payoff"] for record in records])))
    for place, (row, record) in enumerate(zip(rows, records, strict=True)):
        colour, mean = TRACK_COLOURS[row.plan.access], record[measure]
        if mean is None:
            continue
        if record[f"{measure}_high"] is not None:
            ends = np.maximum([record[f"{measure}_low"], record[f"{measure}_high"]], least)
            axes.plot(ends, [place] * 2, color=colour, linewidth=5, alpha=0.3, solid_capstyle="butt")
        if len(seeds := row.per_seed[measure]) > 1:
            axes.plot(np.maximum(seeds, least), [place] * len(seeds), "|", color=colour, markersize=10)
        axes.plot(max(mean, least), place, "o" if mean > least else "<", color=colour, markersize=5, clip_on=False)
    if solved:
        axes.set_xlim(left=least)
    if solved and floor:
        axes.axvline(floor, color="#1c2530", linestyle="--", linewidth=1)
        axes.annotate("floor", (floor, 1), xycoords=("data", "axes fraction"), ha="center", va="bottom")
    _log_axis(axes.xaxis)
    axes.set_yticks(range(len(rows)), [_label(row) for row in rows])
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="regret (lower is better)" if solved else "payoff")
    axes.grid(axis="y", visible=False)
    caption = "Dots are means, bars 95% intervals and ticks single seeds; colour is the access track."
    return _saved(
        figure, measure, measure.capitalize(), caption + " A bar that meets the left edge reaches 0." * solved
    )


def _payoff_ticks(payoffs: list[float]) -> list[float]:
    best = float(number(abs(payoffs[0]), 1)) or 1.0
    return [-best * 10.0**power for power in range(8, 0, -1)] + [-best, 0.0, best]


def _curves(rows: list[Row], colours: dict[str, str]) -> Drawn:
    figure, (axes,) = _canvas(len(rows))
    finals = []
    for row in rows:
        logged = [result.curves for result in row.results if result.curve_names]
        for seed, curves in enumerate(logged):
            transitions, values = curves.get("validation", next(iter(curves.values()))).T
            style = {"gid": "named"} if seed == 0 else {"alpha": 0.4, "linewidth": 0.9}
            axes.plot(
                transitions, values, "o" if len(values) == 1 else "-", color=colours[row.plan.controller], **style
            )
            finals += [abs(value) for value in values if np.isfinite(value)]
    if finals and max(finals) > 20 * (near := 2 * max(float(np.quantile(finals, 0.25)), 1e-6)):
        axes.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(near)))
        _log_axis(axes.yaxis)
    if (optimum := rows[0].game.optimum) is not None:
        axes.axhline(optimum, color="#1c2530", linestyle="--", linewidth=1)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(xlabel="transitions", ylabel="validation payoff")
    _legend(figure, axes, [_label(row) for row in rows])
    return _saved(
        figure, "learning", "Learning curves", "One line for each seed. The dashed line is the optimum, if known."
    )


def _profile(rows: list[Row], colours: dict[str, str]) -> Drawn:
    figure, (axes,) = _canvas(len(rows))
    for row in rows:
        lost = np.mean([result.arrays["profile"] for result in row.results], axis=0)
        share = np.append(0, lost.cumsum()) / (lost.sum() or 1)
        axes.plot(np.linspace(0, row.game.horizon, len(share)), share, color=colours[row.plan.controller], gid="named")
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.0%}"))
    axes.set(xlabel="time", ylabel="share of regret so far")
    _legend(figure, axes, [_label(row) for row in rows])
    return _saved(figure, "profile", "Where regret is lost", "A line is steep where its controller loses most.")


def _sample(rows: list[Row], colours: dict[str, str]) -> Drawn:
    figure, panels = _canvas(len(rows) + 1, panels=2)
    analytic = rows[0].results[0].arrays.get("analytic_sample")
    for column, (axes, name) in enumerate(zip(panels, ("action", rows[0].game.plotted), strict=True), start=1):
        for row in rows:
            path = row.results[0].arrays["sample"]
            axes.plot(path[:, 0], path[:, column], color=colours[row.plan.controller], gid="named")
        if analytic is not None:
            axes.plot(analytic[:, 0], analytic[:, column], "--", color="#1c2530", linewidth=1, gid="named")
        axes.set_ylabel(printable(name))
    panels[1].set_xlabel("time")
    _legend(figure, panels[0], [_label(row) for row in rows] + ["analytic policy"] * (analytic is not None))
    return _saved(figure, "path", "A sample path", "The best row of each track, on the first path with its first seed.")
