"""The trade-off plot of a sweep: utility against each gap."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairbench.results.privacy import publish
from fairbench.results.schema import Result
from fairbench.results.section import Section
from fairbench.support.writing import file_stem, replacing


def swept_value(label: str, key: str) -> str:
    return label.rpartition(f"{key}=")[2].removesuffix(")")


def draw_trade_offs(results: Sequence[Result], key: str, shown: Sequence[str], out: Path) -> Iterator[Path]:
    """One figure per board. Of the metrics `shown`, the first is the vertical axis.

    It lies beside the result files, so it shows only what they show.
    """
    boards: dict[tuple[str, str, str | None], list[Result]] = {}
    for result in results:
        boards.setdefault((result.dataset, result.task, result.level), []).append(publish(result))
    for board, rows in boards.items():
        utility, *gaps = shown if len(shown) > 1 else _default_axes(rows[0])
        title = " ".join(filter(None, board))
        path = out / f"sweep-{file_stem(f'{title} {key}')}.png"
        with rc_context({"text.parse_math": False}), replacing(path) as partial:
            figure = Figure(figsize=(1.5 + 5 * len(gaps), 4.4), layout="constrained")
            figure.suptitle(f"{title}: sweep of {key}, with 95% intervals")
            for axes, gap in zip(
                figure.subplots(1, len(gaps), sharey=True, squeeze=False)[0], gaps, strict=True
            ):
                _draw_panel(axes, rows, utility, gap, key)
            legend = dict(zip(*reversed(figure.axes[0].get_legend_handles_labels()), strict=True))
            figure.legend(legend.values(), legend, loc="outside lower center", ncols=4, frameon=False)
            figure.savefig(partial, dpi=130)
        yield path


def _default_axes(result: Result) -> list[str]:
    """The last of the headline utilities, which rests on decisions as gaps do, and the headline gap."""
    section = Section([result])
    return [*section.utilities[-1:], *filter(None, [section.gap])]


def _draw_panel(axes: Axes, rows: Sequence[Result], utility: str, gap: str, key: str) -> None:
    labels = {
        name: f"Excess {m.label}" if m.excess else m.label for name, m in rows[0].scores.metrics.items()
    }
    axes.set(xlabel=f"{labels.get(gap, gap)} × 100", ylabel=f"{labels.get(utility, utility)} × 100")
    for number, method in enumerate(dict.fromkeys(row.method for row in rows)):
        points = []
        for row in rows:
            x, y = (found and found.leading for found in map(row.scores.metrics.get, (gap, utility)))
            if row.method != method or not x or not y or x.value is None or y.value is None:
                continue
            across, up = 100 * x.value, 100 * y.value
            points.append((across, up))
            if x.low is not None and x.high is not None and y.low is not None and y.high is not None:
                axes.hlines(up, 100 * x.low, 100 * x.high, color="0.85", zorder=0)
                axes.vlines(across, 100 * y.low, 100 * y.high, color="0.85", zorder=0)
            axes.annotate(
                swept_value(row.label, key), (across, up), xytext=(4, 4), textcoords="offset points"
            )
        axes.plot(*zip(*points, strict=True), "o-", color=f"C{number}", linewidth=1, label=method)
