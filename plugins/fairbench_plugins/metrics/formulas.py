"""One factory for each built-in metric, under its name."""

from functools import partial

import numpy as np

from fairbench import Settings
from fairbench.scoring import (
    ERROR_RATE,
    FPR,
    PPV,
    SELECTION_RATE,
    TPR,
    CountMetric,
    Gap,
    MeanMetric,
    Outcomes,
    Predictions,
    RankingMetric,
    Rate,
    calibration_terms,
    max_difference,
)
from fairbench_plugins.metrics import EddiSettings, F1Settings, GapSettings


def auroc(settings: Settings) -> RankingMetric:
    return RankingMetric("AUROC", _area_under_roc, by_group=True)


def worst_auroc(settings: Settings) -> RankingMetric:
    return RankingMetric("Worst AUROC", _area_under_roc, worst_group=True)


def auprc(settings: Settings) -> RankingMetric:
    return RankingMetric("AUPRC", _average_precision)


def accuracy(settings: Settings) -> CountMetric:
    return CountMetric("Accuracy", lambda counts: np.trace(counts, axis1=-2, axis2=-1) / counts.sum((-2, -1)))


def flagged(settings: Settings) -> CountMetric:
    return CountMetric("Flagged", SELECTION_RATE.of_confusion, higher_is_better=None)


def sensitivity(settings: Settings) -> CountMetric:
    return CountMetric("Sensitivity", TPR.of_confusion)


def specificity(settings: Settings) -> CountMetric:
    return CountMetric("Specificity", lambda counts: 1 - FPR.of_confusion(counts))


def ppv(settings: Settings) -> CountMetric:
    return CountMetric("PPV", PPV.of_confusion)


def f1(settings: F1Settings) -> CountMetric:
    label = "F1" if settings.average == "positive" else f"F1 ({settings.average})"
    return CountMetric(label, partial(_f1, average=settings.average))


def brier(settings: Settings) -> MeanMetric:
    return MeanMetric("Brier", _squared_errors)


def calibration_slope(settings: Settings) -> MeanMetric:
    return _calibration("Cal. slope", "slope")


def calibration_intercept(settings: Settings) -> MeanMetric:
    return _calibration("Cal. intercept", "intercept")


def _calibration(label: str, figure: str) -> MeanMetric:
    def terms(outcomes: Outcomes, predictions: Predictions) -> np.ndarray:
        return calibration_terms(predictions.risks, outcomes.labels, figure)

    return MeanMetric(label, terms, higher_is_better=None, kind="other", in_points=False)


def counterfactual(settings: Settings) -> MeanMetric:
    return MeanMetric("Counterfactual", _changes_on_swap, kind="other")


def eo(settings: GapSettings) -> Gap:
    return _gap("EO", (TPR, FPR), settings)


def equal_opportunity(settings: GapSettings) -> Gap:
    return _gap("Equal opp.", (TPR,), settings)


def dp(settings: GapSettings) -> Gap:
    return _gap("DP", (SELECTION_RATE,), settings)


def eddi(settings: EddiSettings) -> Gap:
    def spread(rates: np.ndarray, overall: np.ndarray) -> np.ndarray:
        deviations = (rates - overall) / np.maximum(overall, 1 - overall)
        return np.abs(deviations.mean(axis=-1)) if settings.signed else np.abs(deviations).mean(axis=-1)

    return Gap("EDDI (signed)" if settings.signed else "EDDI", (ERROR_RATE,), spread)


def _gap(label: str, rates: tuple[Rate, ...], settings: GapSettings) -> Gap:
    if settings.across == "extremes":
        return Gap(f"{label} (extremes)", rates, max_difference)
    return Gap(label, rates)


def _area_under_roc(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    above = positives.cumsum(axis=-1) - positives / 2
    return np.einsum("...s,...s->...", above, negatives) / (positives.sum(axis=-1) * negatives.sum(axis=-1))


def _average_precision(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    found, flagged = positives.cumsum(axis=-1), (positives + negatives).cumsum(axis=-1)
    area = (positives * found / np.maximum(flagged, 1)).sum(axis=-1) / found[..., -1]
    return np.where(flagged[..., -1] > found[..., -1], area, np.nan)


def _f1(counts: np.ndarray, average: str) -> np.ndarray:
    support = counts.sum(axis=-1)
    by_class = 2 * np.diagonal(counts, axis1=-2, axis2=-1) / (support + counts.sum(axis=-2))
    if average == "positive" and counts.shape[-1] == 2:
        return np.where(support[..., 1] > 0, by_class[..., 1], np.nan)
    weights = support if average == "weighted" else np.isfinite(by_class)
    return np.nansum(by_class * weights, axis=-1) / weights.sum(axis=-1)


def _squared_errors(outcomes: Outcomes, predictions: Predictions) -> np.ndarray:
    if not predictions.are_probabilities:
        return np.full(len(outcomes.labels), np.nan)
    return (predictions.scores - (outcomes.labels == 1)) ** 2


def _changes_on_swap(outcomes: Outcomes, predictions: Predictions) -> np.ndarray | None:
    return None if predictions.swapped is None else np.abs(predictions.swapped - predictions.scores)
