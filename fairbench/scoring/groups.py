"""The table by group."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fairbench.scoring.counts import Counts
from fairbench.scoring.family import Family
from fairbench.scoring.metrics import FPR, PPV, SELECTION_RATE, TPR, binary
from fairbench.scoring.resampling import STORED_FOR_PARTS, Z, bounds, defined, pack, rounded
from fairbench.scoring.scores import GroupScore
from fairbench.scoring.utility import FEWEST_FOR_INTERVAL, interval

EVERYONE = ("", "")

Figures = dict[str, np.ndarray]
"""By name, `[3, groups + 1]`: values, lower limits and upper limits."""


def score_groups(family: Family, risk_threshold: float | None, min_count: int) -> list[GroupScore]:
    """A row for each group, and a last one for everyone."""
    counts = family.counts
    repeats, rows = counts.resampler.layout.repeats, counts.quadrants.sum(axis=1)
    (hits, events), false_alarms = TPR.counts(counts.quadrants), FPR.counts(counts.quadrants)[0]
    harm = np.nan if risk_threshold is None else risk_threshold / (1 - risk_threshold)
    enough = {rate.name: counts.assessable(rate, min_count) for rate in (SELECTION_RATE, TPR, FPR)}
    rarer = np.minimum(events, rows - events) / repeats
    rates, calibration, rankings = (
        _rates(counts),
        _calibration(family, events / rows, rarer),
        _rankings(family, rarer),
    )
    table = []
    for index, (attribute, group) in enumerate([*counts.grouping.names, EVERYONE]):
        is_group = index < len(counts.grouping.names)
        small = [name for name, each in enough.items() if is_group and not each[index]]
        replicates = {
            rate.name: pack(counts.resampled_rates(rate)[:, index], STORED_FOR_PARTS)
            for rate in (TPR, FPR)
            if counts.resampler.resamples and rate.name not in small
        }
        record: dict[str, Any] = {
            "attribute": attribute,
            "group": group,
            "rows": round(rows[index] / repeats),
            "events": round(events[index] / repeats),
            **{name: defined(figures[0, index]) for name, figures in rates.items()},
            **{name: rounded(figures[0, index]) for name, figures in calibration.items()},
            "net_benefit": rounded((hits[index] - harm * false_alarms[index]) / rows[index]),
            "metrics": {name: defined(figures[0, index]) for name, figures in rankings.items() if is_group},
            "intervals": _intervals(rates | calibration | rankings, index),
            "too_small_for": small,
            "replicates": {name: stored for name, stored in replicates.items() if stored},
        }
        table.append(GroupScore.model_validate(record))
    return table


def _intervals(figures: Mapping[str, np.ndarray], index: int) -> dict[str, tuple[Any, ...]]:
    found = {
        name: bounds(*values[:, index]) for name, values in figures.items() if np.isfinite(values[0, index])
    }
    return {name: (ends["low"], ends["high"]) for name, ends in found.items() if ends}


def _rates(counts: Counts) -> Figures:
    def fractions(matrices: np.ndarray) -> dict[str, tuple[np.ndarray, ...]]:
        right = (np.trace(matrices, axis1=-2, axis2=-1), matrices.sum(axis=(-2, -1)))
        return {rate.name: rate.counts(binary(matrices)) for rate in (SELECTION_RATE, TPR, FPR, PPV)} | {
            "accuracy": right
        }

    figures, resampled = {}, fractions(counts.resampled)
    for name, (events, rows) in fractions(counts.observed).items():
        limits = np.full((2, len(rows)), np.nan)
        if counts.resampler.resamples:
            limits = counts.limits((events, rows), resampled[name])
        figures[name] = np.array([events / rows, *limits])
    return figures


def _calibration(family: Family, observed: np.ndarray, rarer: np.ndarray) -> Figures:
    if (fit := family.calibration) is None:
        return {}

    def within(value: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
        margin = np.where(rarer >= FEWEST_FOR_INTERVAL, Z * np.sqrt(variance), np.nan)
        return np.array([value, value - margin, value + margin])

    return {
        "mean_score": within(fit.mean_score, np.nan),
        "calibration": within(fit.mean_score - observed, fit.variance),
        "calibration_slope": within(fit.slope, fit.slope_variance),
        "calibration_intercept": within(fit.intercept, fit.intercept_variance),
    }


def _rankings(family: Family, rarer: np.ndarray) -> Figures:
    """The last column, which is everyone's, stays undefined: that is the metric itself."""
    figures: Figures = {}
    resampler, start = family.counts.resampler, 0
    for curves in family.curves:
        groups = curves.value.shape[1]
        for index, (name, metric) in enumerate(curves.metrics.items()):
            if not metric.by_group:
                continue
            table = figures.setdefault(name, np.full((3, len(rarer)), np.nan))
            for group, value in enumerate(curves.value[index]):
                folds = int(np.isfinite(curves.by_fold[:, index, group]).sum()) // resampler.layout.repeats
                resampled = curves.resampled[:, index, group]
                table[:, start + group] = (
                    value,
                    *interval(value, resampled, resampler.tail, rarer[start + group], folds),
                )
        start += groups
    return figures
