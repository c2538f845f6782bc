"""Tables of scores, for reports and leaderboards. `rows` maps each row's name to its scores."""

from collections.abc import Mapping, Sequence

from fairbench.contract.plugins import TaskKind
from fairbench.discovery.registry import installed
from fairbench.results.sentences import cautions, findings, points
from fairbench.scoring.comparison import Comparison, attributes_above_chance
from fairbench.scoring.scores import LEVEL, Estimate, GroupScore, MetricScore, Scores
from fairbench.support.tables import Entry, Table

Rows = Mapping[str, Scores]

GROUP_FIGURES = {
    "selection_rate": "Flagged",
    "tpr": "TPR",
    "fpr": "FPR",
    "ppv": "PPV",
    "accuracy": "Accuracy",
    "calibration": "Calibration",
    "net_benefit": "Net benefit",
}


def default_columns(rows: Rows, kind: TaskKind) -> tuple[str, ...]:
    return tuple(described(rows, installed().headline_metrics(kind)) or described(rows))


def described(rows: Rows, names: Sequence[str] | None = None) -> dict[str, MetricScore]:
    """One score of each named metric that some row has, to read its label and kind from."""
    present = {name: metric for scores in rows.values() for name, metric in scores.metrics.items()}
    return present if names is None else {name: present[name] for name in names if name in present}


def headline_table(title: str, rows: Rows, comparison: Comparison, shown: Sequence[str]) -> Table:
    metrics = described(rows, shown)
    resampled = any(scores.resamples for scores in rows.values())
    flagged = {name for name, scores in rows.items() if scores.near_constant} | set(comparison.levelled_down)
    columns = [
        [f"{name} !" if name in flagged else name for name in rows],
        *(_column(rows, comparison, metric) for metric in metrics),
    ]
    header = [m.label + " [chance]" * (m.kind == "gap" and resampled) for m in metrics.values()]
    legend = ["Figures are x 100" + ", with (95% intervals)" * resampled + "."]
    if any(metric.kind == "gap" for metric in metrics.values()):
        legend[0] += " Gaps are means over attributes; lower is better."
        if resampled:
            legend.append(
                "[chance] is the gap that a fair model would show here. * Above chance (p <= 0.05)."
            )
    if comparison.reference is not None and comparison.differences:
        legend.append(f"+ Better, - worse than {comparison.reference}, after correction. No mark is a tie.")
    notes = [*legend, *findings(rows, comparison, metrics), *cautions(rows, metrics)]
    return Table(title, ["Method", *header], list(zip(*columns, strict=True)), notes)


def attribute_table(title: str, rows: Rows, shown: Sequence[str]) -> Table:
    gaps = described(rows, shown)
    gaps = gaps if any(metric.kind == "gap" for metric in gaps.values()) else described(rows)
    lines: list[list[Entry]] = []
    for metric in gaps:
        for name, scores in rows.items():
            if gap := scores.metrics.get(metric):
                above = attributes_above_chance(gap)
                lines += [
                    [
                        *(
                            gap.label,
                            name,
                            attribute,
                            points(part.value),
                            _interval(part),
                            points(part.chance),
                        ),
                        *(p_value(part.p_value), "*" * (attribute in above)),
                        *(points(part.max_difference), points(part.detectable)),
                    ]
                    for attribute, part in gap.by_attribute.items()
                ]
    header = [
        "Gap",
        "Method",
        "Attribute",
        "Value",
        "95% interval",
        "Chance",
        "p",
        "",
        "Max-min",
        "Detectable",
    ]
    notes = [
        "* Above chance, after correction for the number of attributes. p is before that correction.",
        "Max-min: the widest difference in a rate. Detectable: the true gap found about four times in five.",
    ]
    return Table(title, header, lines, notes)


def group_table(title: str, rows: Rows) -> Table:
    lines = [
        [name, group.attribute, group.group, group.rows, group.events, *_group_figures(group)]
        for name, scores in rows.items()
        for group in scores.groups
    ]
    header = ["Method", "Attribute", "Group", "Rows", "Events", *GROUP_FIGURES.values()]
    notes = [
        "Calibration: mean score less the share of events; above zero, risk is overstated.",
        "? Rests on too few rows or patients, and is left out of the gaps.",
    ]
    if risk := next(filter(None, (scores.net_benefit_threshold for scores in rows.values())), None):
        notes.insert(1, f"Net benefit: true less weighted false positives per 100 rows, at risk {risk:g}.")
    if len(rows) == 1:
        return Table(title, header[1:], [line[1:] for line in lines], notes)
    return Table(title, header, lines, notes)


def comparison_table(title: str, rows: Rows, comparison: Comparison, shown: Sequence[str]) -> Table:
    lines = [
        [
            *(metric.label, d.first, d.second, points(d.difference), f"{points(d.low)} to {points(d.high)}"),
            *(p_value(d.p_value), d.winner or "tie"),
        ]
        for name, metric in described(rows, shown).items()
        for d in comparison.differences
        if d.metric == name
    ]
    notes = [
        "First less second, on the same resamples of patients. Gaps are net of chance.",
        f"p is corrected (Holm) for all {len(comparison.differences):,} comparisons; intervals are not.",
    ]
    return Table(
        title, ["Metric", "First", "Second", "Difference", "95% interval", "p", "Better"], lines, notes
    )


def p_value(value: float | None) -> str | None:
    return None if value is None else f"{max(value, 0.001):.3f}"


def _interval(estimate: Estimate) -> str | None:
    return None if estimate.low is None else f"{points(estimate.low)}-{points(estimate.high)}"


def _column(rows: Rows, comparison: Comparison, metric: str) -> list[str | None]:
    """Cells whose parts line up down the column."""
    parts = {}
    for name, scores in rows.items():
        score = scores.metrics.get(metric)
        if score is None or score.value is None:
            continue
        marks = "*" * (score.p_value is not None and score.p_value <= LEVEL)
        if (reference := comparison.reference) is not None:
            marks += "+" * comparison.beats(name, reference, metric) + "-" * comparison.beats(
                reference, name, metric
            )
        interval = "" if score.low is None else f" ({_interval(score)})"
        parts[name] = (
            points(score.value),
            marks,
            interval,
            "" if score.chance is None else f" [{points(score.chance)}]",
        )
    marks_width, interval_width, chance_width = (
        max((len(part[index] or "") for part in parts.values()), default=0) for index in (1, 2, 3)
    )
    cells = {
        name: f"{value}{marks:<{marks_width}}{interval:>{interval_width}}{chance:>{chance_width}}"
        for name, (value, marks, interval, chance) in parts.items()
    }
    return [cells.get(name) for name in rows]


def _group_figures(group: GroupScore) -> list[Entry]:
    figures = {name: points(getattr(group, name)) for name in GROUP_FIGURES}
    return [text and text + "?" * (name in group.too_small_for) for name, text in figures.items()]
