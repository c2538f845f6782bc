"""Scores of the metrics that are not gaps."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import stdtrit

from fairbench.scoring.counts import Counts
from fairbench.scoring.layout import exactly_summable
from fairbench.scoring.metrics import CountMetric, MeanMetric, RankingMetric
from fairbench.scoring.ranking import Curves
from fairbench.scoring.resampling import (
    STORED,
    TAIL,
    Resampler,
    bounds,
    defined,
    fold_sd,
    listed,
    pack,
    quantile,
    wilson,
)
from fairbench.scoring.scores import MetricScore

FEWEST_FOR_INTERVAL = 10.5
"""With fewer patients than this in the rarer class, resamples give intervals that are too narrow."""
NOTHING = np.empty(0)


def score_count(metric: CountMetric, counts: Counts) -> MetricScore:
    figures = (counts.observed[-1], counts.by_fold[:, -1], counts.resampled[:, -1])
    return _score(metric, counts.resampler, *map(metric.formula, figures))


def book_mean(metric: MeanMetric, values: np.ndarray, resampler: Resampler) -> Callable[[], MetricScore]:
    """Book the metric's resamples, and return how to score it once they are run."""
    layout = resampler.layout
    if not np.isfinite(values).all():
        return lambda: _score(metric, resampler, np.nan, NOTHING, NOTHING)
    values = exactly_summable(np.asarray(values, np.float64))
    mean, by_fold = values.mean(), np.bincount(layout.fold, values) / np.bincount(layout.fold)
    if not resampler.resamples:
        return lambda: _score(metric, resampler, mean, by_fold, NOTHING)
    # Centred, the weighted sums lose nothing that matters to single precision.
    excess = resampler.tally(np.zeros(layout.rows, np.int64), 1, np.ravel, exactly_summable(values - mean))
    rows = resampler.all_rows
    return lambda: _score(metric, resampler, mean, by_fold, mean + excess.replicates / rows.replicates)


def score_ranking(name: str, curves: Curves, resampler: Resampler) -> MetricScore:
    index = list(curves.metrics).index(name)
    figures = (curves.value[index, 0], curves.by_fold[:, index, 0], curves.resampled[:, index, 0])
    return _score(curves.metrics[name], resampler, *figures)


def score_worst(
    name: str, metric: RankingMetric, attributes: list[Curves], counts: Counts, min_count: int
) -> MetricScore:
    resampler, assessed = counts.resampler, {}
    groups = [(curves, group) for curves in attributes for group in range(len(curves.smaller_class))]
    for key, (curves, group) in zip(counts.grouping.names, groups, strict=True):
        index = list(curves.metrics).index(name)
        value = curves.value[index, group]
        if curves.smaller_class[group] >= min_count * resampler.layout.repeats and np.isfinite(value):
            assessed[key] = (value, curves.by_fold[:, index, group], curves.resampled[:, index, group])
    if not assessed:
        return _score(metric, resampler, np.nan, NOTHING, NOTHING)
    worse = np.fmin if metric.higher_is_better else np.fmax
    worst = (min if metric.higher_is_better else max)(assessed, key=lambda key: assessed[key][0])
    value, by_fold, _ = assessed[worst]
    resampled, tail = [replicates for _, _, replicates in assessed.values()], resampler.tail
    # The worst of many noisy groups looks worse than it is, so the hopeful limit allows for their number.
    tails = (tail, tail / len(assessed)) if metric.higher_is_better else (tail / len(assessed), tail)
    low, high = (worse.reduce([quantile(r, level) for r in resampled]) for level in (tails[0], 1 - tails[1]))
    limits = bounds(float(value), low, high)
    return _score(metric, resampler, value, by_fold, worse.reduce(resampled), worst_group=worst, **limits)


def interval(
    value: float, resampled: np.ndarray, tail: float, patients: float, folds: int
) -> tuple[float, float]:
    """The percentile interval, widened to Wilson's for a figure from 0 to 1 that rests on few `patients`.

    Resamples of a few patients miss the skew near either end, and each fold uses up one of them.
    """
    if patients < FEWEST_FOR_INTERVAL or not np.isfinite(resampled).any():
        return np.nan, np.nan
    low, high = quantile(resampled, tail), quantile(resampled, 1 - tail)
    if not (low >= 0 and high <= 1 and 0 <= value <= 1 and low < high):
        return low, high
    freedom = max(patients - folds, 2)
    variance = np.nanvar(resampled) * patients / freedom
    size = value * (1 - value) / variance or patients
    wide = wilson(np.array(value), np.array(size), -stdtrit(freedom, TAIL))
    return min(low, float(wide[0])), max(high, float(wide[1]))


def _score(
    metric: CountMetric | RankingMetric | MeanMetric,
    resampler: Resampler,
    observed: Any,
    by_fold: np.ndarray,
    resampled: np.ndarray,
    **overrides: Any,
) -> MetricScore:
    value, layout = defined(observed), resampler.layout
    estimate: dict[str, Any] = {}
    if value is not None:
        estimate = {
            "fold_sd": fold_sd(by_fold),
            "by_fold": listed(by_fold),
            "worst_group": overrides.get("worst_group"),
        }
        if resampler.resamples and resampler.rarer_class >= FEWEST_FOR_INTERVAL:
            if isinstance(metric, MeanMetric):
                limits = quantile(resampled, resampler.tail), quantile(resampled, 1 - resampler.tail)
            else:
                folds = layout.folds // layout.repeats if isinstance(metric, RankingMetric) else 1
                limits = interval(value, resampled, resampler.tail, resampler.rarer_class, folds)
            estimate |= {**bounds(value, *limits), "replicates": pack(resampled, STORED), **overrides}
    if isinstance(metric, MeanMetric):
        estimate |= {"kind": metric.kind, "in_points": metric.in_points}
    return MetricScore(
        value=value,
        label=metric.label,
        higher_is_better=metric.higher_is_better,
        **{"kind": "utility"} | estimate,
    )
