"""Draws charts. After changing how they look, raise `images.STYLE_VERSION`."""

import warnings
from collections.abc import Sequence
from itertools import groupby
from textwrap import shorten
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from fairbench.leaderboard.charts import Chart
from fairbench.support.tables import plain

# Seven colours and eight shapes, so that no two methods look alike even without colour vision.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
SHAPES = "os^DvPX*"
WIDTH = 9.6
LEGEND_COLUMNS = 3
STYLE = {
    "text.parse_math": False,
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
}


def draw(chart: Chart) -> Image.Image:
    with style.context(["default", STYLE]), warnings.catch_warnings():
        # A name in a script that the font lacks is still spelt out in the tables.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(dpi=100, layout="constrained")
        height = (_trade_off if chart.kind == "trade_off" else _groups)(figure, chart.data)
        methods = chart.data["methods"]
        figure.set_size_inches(WIDTH, height + 0.22 * np.ceil(len(methods) / LEGEND_COLUMNS))
        figure.suptitle(shorten(plain(chart.title), 110))
        marks = [Line2D([], [], **_look(index)) for index in range(len(methods))]
        figure.legend(marks, methods, loc="outside lower center", ncols=LEGEND_COLUMNS, frameon=False)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _look(method: int) -> dict[str, Any]:
    return {"color": COLOURS[method % len(COLOURS)], "marker": SHAPES[method % len(SHAPES)], "linestyle": ""}


def _trade_off(figure: Figure, data: dict[str, Any]) -> float:
    panels = data["panels"]
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        axes.axvline(0, color="#777777", linestyle="--", linewidth=1)
        for point in panel["points"]:
            (left, x, right), (low, y, high) = 100 * np.array([point["x"], point["y"]])
            look = _look(point["method"])
            axes.plot([left, right, np.nan, x, x], [y, y, np.nan, low, high], color=look["color"], alpha=0.35)
            axes.plot(x, y, markersize=7, zorder=3, **look)
            if point["frontier"]:
                axes.plot(x, y, "o", markersize=15, fillstyle="none", color="black", markeredgewidth=0.8)
        axes.set(xlabel=f"{data['gap']} less its chance level, × 100", ylabel=f"{panel['utility']} × 100")
        axes.grid()
    return 4.4


def _groups(figure: Figure, data: dict[str, Any]) -> float:
    groups: Sequence[dict[str, Any]] = data["groups"]
    methods = len(data["methods"])
    panels = figure.subplots(1, 2, sharey=True)
    for axes, rate, title in zip(panels, ("tpr", "fpr"), ("True", "False"), strict=True):
        start = 0
        for _, members in groupby(groups, key=lambda group: group["attribute"]):
            rows = list(enumerate(members, start))
            for method in range(methods):
                offset = 0.5 * ((method + 0.5) / methods - 0.5)
                points = [
                    (100 * rates[rate], row + offset)
                    for row, group in rows
                    for rates in group["rates"]
                    if rates["method"] == method and rate in rates
                ]
                if points:
                    look = _look(method)
                    axes.plot(*zip(*points, strict=True), color=look["color"], linewidth=0.8, alpha=0.35)
                    axes.plot(*zip(*points, strict=True), markersize=4.5, zorder=3, **look)
            start += len(rows)
            axes.axhline(start - 0.5, color="#999999", linewidth=0.8)
        axes.set_xlabel(f"{title} positive rate × 100")
        axes.grid(axis="x")
    panels[0].set_yticks(range(len(groups)), [group["name"] for group in groups])
    panels[0].set_ylim(len(groups) - 0.5, -0.5)
    return 1.4 + 0.3 * len(groups)
