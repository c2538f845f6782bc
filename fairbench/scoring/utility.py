"""Scores of the metrics that are not gaps. Each function books its resamples and returns how to finish."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from fairbench.scoring.counts import Counts
from fairbench.scoring.layout import exactly_summable
from fairbench.scoring.metrics import CountMetric, MeanMetric, RankingMetric
from fairbench.scoring.observed import Outcomes, Predictions
from fairbench.scoring.ranking import Curves, Ranked
from fairbench.scoring.resampling import STORED, Resampler, bounds, defined, fold_sd, pack, quantile
from fairbench.scoring.scores import MetricScore

Pending = Callable[[], MetricScore]


def book_count(metric: CountMetric, counts: Counts) -> Pending:
    return lambda: _score(
        metric,
        counts.resampler.tail,
        metric.formula(counts.observed[-1]),
        metric.formula(counts.by_fold[:, -1]),
        metric.formula(counts.resampled[:, -1]),
    )


def book_mean(metric: MeanMetric, values: np.ndarray, resampler: Resampler) -> Pending:
    layout, nothing = resampler.layout, np.empty(0)
    if not np.isfinite(values).all():
        return partial(_score, metric, resampler.tail, np.nan, nothing, nothing)
    values = exactly_summable(np.asarray(values, np.float64))
    mean, by_fold = values.mean(), np.bincount(layout.fold, values) / np.bincount(layout.fold)
    if not resampler.resamples:
        return partial(_score, metric, resampler.tail, mean, by_fold, nothing)
    # Centred, the weighted sums lose nothing that matters to single precision.
    one_bin = np.zeros(layout.rows, np.int64)
    excess = resampler.tally(one_bin, 1, np.ravel, exactly_summable(values - mean))
    rows = resampler.tally(one_bin, 1, np.ravel)
    return lambda: _score(metric, resampler.tail, mean, by_fold, mean + excess.replicates / rows.replicates)


def book_rankings(
    metrics: Mapping[str, RankingMetric],
    outcomes: Outcomes,
    predictions: Predictions,
    resampler: Resampler,
    min_count: int,
) -> dict[str, Pending]:
    """Together, since they share one sort and one set of curves."""
    if not metrics:
        return {}
    layout, ranked = outcomes.layout, Ranked(outcomes, predictions)
    pending: dict[str, Pending] = {}
    if overall := {name: metric for name, metric in metrics.items() if not metric.worst_group}:
        curves = Curves(overall, ranked, np.zeros(layout.rows, np.uint8), 1, resampler)
        for index, (name, metric) in enumerate(overall.items()):
            pending[name] = partial(_overall, metric, resampler.tail, index, curves)
    if worst := {name: metric for name, metric in metrics.items() if metric.worst_group}:
        by_attribute = [
            Curves(worst, ranked, attribute.codes, len(attribute.groups), resampler)
            for attribute in layout.attributes.values()
        ]
        for index, (name, metric) in enumerate(worst.items()):
            pending[name] = partial(
                _worst,
                metric,
                resampler.tail,
                index,
                by_attribute,
                layout.grouping.names,
                min_count * layout.repeats,
            )
    return pending


def _overall(metric: RankingMetric, tail: float, index: int, curves: Curves) -> MetricScore:
    return _score(
        metric, tail, curves.value[index, 0], curves.by_fold[:, index, 0], curves.resampled[:, index, 0]
    )


def _worst(
    metric: RankingMetric,
    tail: float,
    index: int,
    attributes: list[Curves],
    names: list[tuple[str, str]],
    min_count: int,
) -> MetricScore:
    groups = [(curves, group) for curves in attributes for group in range(len(curves.smaller_class))]
    assessed = {
        name: (curves.value[index, group], curves.by_fold[:, index, group], curves.resampled[:, index, group])
        for name, (curves, group) in zip(names, groups, strict=True)
        if curves.smaller_class[group] >= min_count and np.isfinite(curves.value[index, group])
    }
    if not assessed:
        return _score(metric, tail, np.nan, np.empty(0), np.empty(0))
    worse = np.fmin if metric.higher_is_better else np.fmax
    name = (min if metric.higher_is_better else max)(assessed, key=lambda name: assessed[name][0])
    value, by_fold, _ = assessed[name]
    resampled = [replicates for _, _, replicates in assessed.values()]
    # The worst of many noisy groups looks worse than it is, so the hopeful limit allows for their number.
    tails = (tail, tail / len(assessed)) if metric.higher_is_better else (tail / len(assessed), tail)
    low, high = (worse.reduce([quantile(r, level) for r in resampled]) for level in (tails[0], 1 - tails[1]))
    interval = bounds(float(value), low, high)
    return _score(metric, tail, value, by_fold, worse.reduce(resampled), worst_group=name, **interval)


def _score(
    metric: CountMetric | RankingMetric | MeanMetric,
    tail: float,
    observed: float | np.ndarray,
    by_fold: np.ndarray,
    resampled: np.ndarray,
    **overrides: Any,
) -> MetricScore:
    value = defined(observed)
    estimate: dict[str, Any] = {}
    if value is not None:
        estimate = {
            **bounds(value, quantile(resampled, tail), quantile(resampled, 1 - tail)),
            "fold_sd": fold_sd(by_fold),
            "replicates": pack(resampled, STORED),
        }
    return MetricScore(
        value=value,
        label=metric.label,
        kind=metric.kind if isinstance(metric, MeanMetric) else "utility",
        higher_is_better=metric.higher_is_better,
        **estimate | overrides,
    )
