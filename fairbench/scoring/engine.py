"""Scores one method's predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fairbench.scoring.chance import Null
from fairbench.scoring.counts import Counts
from fairbench.scoring.gaps import score_gap
from fairbench.scoring.groups import score_groups
from fairbench.scoring.layout import exactly_summable
from fairbench.scoring.metrics import CountMetric, Gap, MeanMetric, Metric, RankingMetric
from fairbench.scoring.observed import Outcomes, Predictions
from fairbench.scoring.resampling import Resampler
from fairbench.scoring.scores import Scores
from fairbench.scoring.utility import book_count, book_mean, book_rankings

NEAR_CONSTANT = 0.1
"""Decisions are near-constant when they leave their commonest class under a tenth as often as labels do."""


@np.errstate(divide="ignore", invalid="ignore")
def score(
    outcomes: Outcomes,
    predictions: Predictions,
    metrics: Mapping[str, Metric],
    *,
    min_count: int = 11,
    seed: int = 0,
    resamples: int = 1000,
    intersections: Sequence[str] = (),
    risk_threshold: float | None = None,
) -> Scores:
    """Every metric that applies, and the table by group. With no resamples, the values alone.

    Net benefit is taken at `risk_threshold`; by default at the prevalence, which every method shares.
    """
    predictions = _checked(outcomes, predictions)
    layout, resampler = outcomes.layout, Resampler(outcomes, seed, resamples)
    groupings = [layout.grouping, *map(layout.intersection, dict.fromkeys(intersections))]
    tables = [Counts(grouping, outcomes, predictions, resampler) for grouping in groupings]
    families = [(counts, Null(counts)) for counts in tables]

    rankings = {name: metric for name, metric in metrics.items() if isinstance(metric, RankingMetric)}
    pending = book_rankings(rankings, outcomes, predictions, resampler, min_count)
    for name, metric in metrics.items():
        if not isinstance(metric, Metric):
            raise TypeError(f"metric {name!r} is not a Gap, CountMetric, RankingMetric or MeanMetric")
        if isinstance(metric, Gap):
            pending[name] = partial(score_gap, metric, families, min_count)
        elif isinstance(metric, CountMetric):
            pending[name] = book_count(metric, tables[0])
        elif isinstance(metric, MeanMetric) and (values := metric.formula(outcomes, predictions)) is not None:
            pending[name] = book_mean(metric, values, resampler)
    if resamples:
        resampler.run()

    if risk_threshold is None:
        prevalence = float(f"{np.mean(outcomes.labels == 1):.2g}")
        risk_threshold = prevalence if 0 < prevalence < 1 else None
    probabilities = exactly_summable(predictions.scores) if predictions.are_probabilities else None
    return Scores(
        metrics={name: pending[name]() for name in metrics if name in pending},
        groups=[row for t in tables for row in score_groups(t, probabilities, risk_threshold, min_count)],
        near_constant=_near_constant(tables[0].by_fold[:, -1]),
        net_benefit_threshold=risk_threshold,
        min_count=min_count,
        resamples=resamples,
        pairing=resampler.pairing,
    )


def _checked(outcomes: Outcomes, predictions: Predictions) -> Predictions:
    rows = len(outcomes.labels)
    for name, column in (vars(outcomes) | vars(predictions)).items():
        if hasattr(column, "shape") and (len(column) != rows or not rows):
            raise ValueError(f"{name} has {len(column)} rows for {rows} labels")
    for name, column in {"labels": outcomes.labels, "decisions": predictions.decisions}.items():
        if column.dtype.kind not in "biu" or column.min() < 0 or column.max() >= outcomes.classes:
            raise ValueError(f"{name} must be whole numbers from 0 to {outcomes.classes - 1}")
    if predictions.scores.ndim != 1 or not np.isfinite(predictions.scores).all():
        raise ValueError("scores must be one finite number per row")
    return replace(predictions, scores=np.asarray(predictions.scores, np.float64))


def _near_constant(by_fold: np.ndarray) -> bool:
    """Judged inside each fold, since a constant predictor may settle on another class in the next."""
    labels, decisions = (np.sum(by_fold.sum((1, 2)) - by_fold.sum(axis).max(1)) for axis in (2, 1))
    return bool(decisions == 0 or decisions < NEAR_CONSTANT * labels)
