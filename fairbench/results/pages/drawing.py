"""Draws charts with matplotlib. After changing how they look, raise `leaderboard.images.STYLE_VERSION`."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any, cast

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fairbench.results.pages.blocks import Chart

SHAPES = "os^DvPX*"
WIDTH, HEIGHT = 5.0, 3.6
INK, FAINT = "#222222", "#888888"
STYLE = {
    "text.parse_math": False,
    "font.size": 9.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "fairbench",
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.edgecolor": FAINT,
    "grid.color": FAINT,
    "grid.alpha": 0.25,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), FAINT),
}
DARK = "<style>@media screen and (prefers-color-scheme: dark) { text { fill: #e4e7eb !important } }</style>"

Data = dict[str, Any]


@contextmanager
def styled() -> Iterator[None]:
    with style.context(["default", STYLE]), warnings.catch_warnings():
        # A name in a script that the font lacks is still spelt out in the tables.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def draw(chart: Chart) -> Figure:
    with styled():
        figure = Figure((WIDTH, HEIGHT), layout="constrained")
        axes = figure.subplots()
        extra = DRAWINGS[chart.name](axes, chart.data)
        series = chart.data["series"]
        marks = [Line2D([], [], label=one["name"], **_look(n, one)) for n, one in enumerate(series)] + extra
        rows = -(-len(marks) // 2)
        figure.legend(
            marks,
            [str(mark.get_label()) for mark in marks],
            loc="outside lower center",
            ncols=2,
            frameon=False,
        )
        figure.set_figheight(figure.get_figheight() + 0.2 * rows)
    return figure


def saved(chart: Chart, format: str) -> bytes:
    """The figure as "svg" or "pdf". The same chart gives the same bytes."""
    content, undated = (
        io.BytesIO(),
        {"Date": None, "Creator": None} if format == "svg" else {"CreationDate": None},
    )
    figure = draw(chart)
    with styled():
        figure.savefig(content, format=format, transparent=True, metadata=undated)
    return content.getvalue()


def for_screen(chart: Chart) -> bytes:
    """The figure as SVG whose text turns light on a dark page."""
    return saved(chart, "svg").replace(b"</svg>", f"{DARK}</svg>".encode())


def _look(number: int, series: Data, **changes: Any) -> Data:
    return {
        "color": series["colour"],
        "marker": SHAPES[number % len(SHAPES)],
        "linestyle": "",
        "markersize": 5,
    } | changes


def _groups(axes: Axes, data: Data) -> list[Line2D]:
    row, ticks, series = 0.0, {}, data["series"]
    for attribute, members in groupby(data["groups"], key=lambda group: group["attribute"]):
        axes.text(0.01, row, attribute, transform=axes.get_yaxis_transform(), weight="bold", va="center")
        for group in members:
            row += 1
            ticks[row] = group["name"]
            for number, *ends in group["rates"]:
                (low, value, high), y = 100 * np.array(ends), row + 0.7 * ((number + 0.5) / len(series) - 0.5)
                axes.plot([low, high], [y, y], color=series[number]["colour"], linewidth=1.2, alpha=0.6)
                axes.plot(value, y, **_look(number, series[number], markersize=4))
        row += 1.2
    axes.set_yticks(list(ticks), list(ticks.values()))
    axes.set(xlabel=data["axis"], ylim=(row - 0.6, -0.6), xlim=(0, None))
    axes.grid(axis="x")
    cast(Figure, axes.figure).set_figheight(0.7 + row * (0.14 + 0.04 * len(series)))
    return []


def _trade_off(axes: Axes, data: Data) -> list[Line2D]:
    for number, point in enumerate(data["series"]):
        (left, x, right), (low, y, high) = 100 * np.array([point["x"], point["y"]])
        axes.plot(
            [left, right, np.nan, x, x],
            [y, y, np.nan, low, high],
            color=point["colour"],
            alpha=0.25,
            linewidth=1,
        )
        if point["frontier"]:
            axes.plot(*(100 * np.array(point["frontier"]).T), ".-", color=point["colour"], linewidth=1.5)
        axes.plot(x, y, zorder=3, **_look(number, point, markersize=7))
    axes.set(xlabel=data["axes"][0], ylabel=data["axes"][1], xlim=(0, None))
    axes.grid()
    return []


def _calibration(axes: Axes, data: Data) -> list[Line2D]:
    top = 0.0
    for number, series in enumerate(data["series"]):
        risk, observed, low, high = 100 * np.array(series["points"]).T
        axes.vlines(risk, low, high, color=series["colour"], alpha=0.4, linewidth=1)
        axes.plot(risk, observed, **_look(number, series, linestyle="-", markersize=4, linewidth=1))
        top = max(top, risk.max(), high.max())
    axes.plot([0, top], [0, top], color=FAINT, linestyle="--", linewidth=1)
    axes.set(xlabel="Predicted risk, %", ylabel="Observed, %", xlim=(0, None), ylim=(0, None))
    axes.grid()
    return []


def _decision_curve(axes: Axes, data: Data) -> list[Line2D]:
    curves = [100 * np.array(series["points"]).T for series in data["series"]]
    risk, _, everyone = curves[0]
    top = max(everyone.max(), *(model.max() for _, model, _ in curves), 0.1)
    useful = [risk[model > top / 50].max(initial=risk[4]) for _, model, _ in curves]
    for number, (series, (_, model, _)) in enumerate(zip(data["series"], curves, strict=True)):
        axes.plot(risk, model, **_look(number, series, linestyle="-", markersize=3, linewidth=1.2))
    plain = axes.plot(risk, everyone, color=FAINT, linestyle="--", linewidth=1, label="flag everyone")
    plain.append(axes.axhline(0, color=FAINT, linewidth=1, label="flag no one"))
    axes.set(xlabel="Risk at which to act, %", ylabel="Net benefit per 100 patients")
    axes.set(xlim=(0, min(1.2 * max(useful), 90)), ylim=(-top / 5, 1.08 * top))
    axes.grid()
    return plain


DRAWINGS = {
    "sensitivity": _groups,
    "false-alarms": _groups,
    "trade-off": _trade_off,
    "calibration": _calibration,
    "decision-curve": _decision_curve,
}
