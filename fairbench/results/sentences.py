"""What the scores show and cannot show, in the sentences printed under a table."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from statistics import median

from fairbench.scoring.comparison import Comparison, attributes_above_chance
from fairbench.scoring.scores import MetricScore, Scores

USEFUL_GAP = 0.05
"""A cohort is called too small where a true gap of this size would often be missed."""
MOST_NAMED = 6


def points(fraction: float | None) -> str | None:
    return None if fraction is None else f"{round(100 * fraction, 1) + 0.0:.1f}"


def findings(
    rows: Mapping[str, Scores], comparison: Comparison, metrics: Mapping[str, MetricScore]
) -> Iterator[str]:
    utility = next((name for name, metric in metrics.items() if metric.kind == "utility"), None)
    if utility and (leaders := comparison.leaders(utility)):
        verdict = "Best" if len(leaders) == 1 else "Tied for best"
        yield f"{verdict} {metrics[utility].label}: {', '.join(leaders)}."
    for name, metric in metrics.items():
        found = defaultdict(list)
        for row, gap in _scores_of(name, rows).items():
            for attribute in attributes_above_chance(gap):
                found[attribute].append(row)
        if found:
            named = [attribute + _which(some, len(rows)) for attribute, some in found.items()]
            yield f"{metric.label} is above chance by {', '.join(named)}."
    for row, scores in rows.items():
        if scores.near_constant:
            yield f"! {row} is near-constant: it treats nearly everyone alike, so small gaps mean nothing."
        if gaps := comparison.levelled_down.get(row):
            labels = ", ".join(scores.metrics[name].label for name in gaps)
            attributes = ", ".join(dict.fromkeys(each for some in gaps.values() for each in some))
            yield (
                f"! {row} levels down by {attributes}: {labels} shrank against {comparison.reference} "
                "only because groups got worse."
            )


def cautions(rows: Mapping[str, Scores], metrics: Mapping[str, MetricScore]) -> Iterator[str]:
    first = next(iter(rows.values()))
    if small := [f"{group.attribute}={group.group}" for group in first.groups if group.too_small_for]:
        yield f"Too small to assess, so left out of some or all gaps: {_some(small)}."
    varying = {row: scores for row, scores in rows.items() if not scores.near_constant}
    for name, metric in metrics.items():
        # A chance level without a value belongs to a gap that is defined, but hidden for privacy.
        undefined = [
            a for a, part in metric.by_attribute.items() if part.value is None and part.chance is None
        ]
        if undefined:
            yield f"{metric.label} is undefined by {_some(undefined)}: fewer than two groups can be assessed."
        sizes: dict[str, list[float]] = defaultdict(list)
        for gap in _scores_of(name, varying).values():
            for attribute, part in gap.by_attribute.items():
                sizes[attribute] += [] if part.detectable is None else [part.detectable]
        typical = {attribute: median(some) for attribute, some in sizes.items() if some}
        if coarse := [
            f"{points(size)} by {attribute}" for attribute, size in typical.items() if size > USEFUL_GAP
        ]:
            yield f"The cohort is too small to show {metric.label} reliably below {_some(coarse)}."


def _scores_of(metric: str, rows: Mapping[str, Scores]) -> dict[str, MetricScore]:
    return {row: scores.metrics[metric] for row, scores in rows.items() if metric in scores.metrics}


def _which(rows: list[str], total: int) -> str:
    if total == 1:
        return ""
    if len(rows) == total:
        return " (all)"
    return f" ({', '.join(rows)})" if len(rows) <= 2 else f" ({len(rows)} of {total} rows)"


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    more = f" and {len(listed) - MOST_NAMED:,} more" if len(listed) > MOST_NAMED else ""
    return ", ".join(listed[:MOST_NAMED]) + more
