from dataclasses import replace

import numpy as np
import pytest
from fairlearn import metrics as fairlearn
from sklearn import metrics as sklearn

from fairbench.scoring import score
from tests.fairbench.scoring.cohorts import built_in, from_counts, observed, predictions_frame


def values(outcomes, predictions, min_count=11, **settings):
    scores = score(outcomes, predictions, built_in(**settings), resamples=0, min_count=min_count)
    return {name: metric.value for name, metric in scores.metrics.items()}


def exactly(expected):
    return pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("decimals", [1, 3])
def test_utility_agrees_with_scikit_learn(decimals):
    frame = predictions_frame().round(decimals)
    found, labels, scores = values(*observed(frame)), frame["label"], frame["score"]
    by_group = [part for name in ("race", "gender") for _, part in frame.groupby(name)]
    assert found["auroc"] == exactly(sklearn.roc_auc_score(labels, scores))
    assert found["auprc"] == exactly(sklearn.average_precision_score(labels, scores))
    assert found["brier"] == exactly(sklearn.brier_score_loss(labels, scores))
    assert found["f1"] == exactly(sklearn.f1_score(labels, scores >= 0.5))
    assert found["accuracy"] == exactly(sklearn.accuracy_score(labels, scores >= 0.5))
    assert found["flagged"] == exactly(np.mean(scores >= 0.5))
    assert found["sensitivity"] == exactly(sklearn.recall_score(labels, scores >= 0.5))
    assert found["specificity"] == exactly(sklearn.recall_score(labels, scores >= 0.5, pos_label=0))
    assert found["ppv"] == exactly(sklearn.precision_score(labels, scores >= 0.5))
    assert found["worst_auroc"] == exactly(
        min(sklearn.roc_auc_score(g["label"], g["score"]) for g in by_group)
    )


@pytest.mark.parametrize("average", ["macro", "weighted"])
def test_averaged_f1(average):
    outcomes, predictions = observed(predictions_frame())
    expected = sklearn.f1_score(outcomes.labels, predictions.decisions, average=average)
    assert values(outcomes, predictions, f1={"average": average})["f1"] == exactly(expected)


def test_three_classes_use_macro_f1_and_class_one_for_gaps():
    frame, random = predictions_frame(), np.random.default_rng(0)
    outcomes, predictions = observed(frame, attributes=["gender"])
    labels, decisions = random.integers(0, 3, (2, len(frame)))
    found = values(replace(outcomes, labels=labels, classes=3), replace(predictions, decisions=decisions))
    assert found["f1"] == exactly(sklearn.f1_score(labels, decisions, average="macro"))
    assert found["accuracy"] == exactly(np.mean(labels == decisions))
    gap = fairlearn.equal_opportunity_difference(
        labels == 1, decisions == 1, sensitive_features=frame["gender"]
    )
    assert found["equal_opportunity"] == exactly(gap)


def test_gaps_between_extremes_agree_with_fairlearn():
    frame = predictions_frame()
    extremes = {"across": "extremes"}
    found = values(*observed(frame, attributes=["race"]), eo=extremes, dp=extremes)
    shared = {"y_true": frame["label"], "y_pred": frame["score"] >= 0.5, "sensitive_features": frame["race"]}
    assert found["eo"] == exactly(fairlearn.equalized_odds_difference(**shared, agg="mean"))
    assert found["dp"] == exactly(fairlearn.demographic_parity_difference(**shared))


def test_pairwise_gaps_by_hand():
    # TPRs 0.9, 0.6, 0.5; FPRs 0.1, 0.2, 0.4; shares flagged 0.5, 0.4, 0.45.
    found = values(*from_counts(a=(18, 2, 2, 18), b=(16, 4, 8, 12), c=(12, 8, 10, 10)))
    assert found["equal_opportunity"] == exactly((0.3 + 0.4 + 0.1) / 3)
    assert found["eo"] == exactly((0.8 / 3 + 0.6 / 3) / 2)
    assert found["dp"] == exactly((0.1 + 0.05 + 0.05) / 3)


def test_eddi_by_hand():
    errors_of_a_tenth_and_three_tenths = from_counts(a=(45, 5, 5, 45), b=(35, 15, 15, 35))
    assert values(*errors_of_a_tenth_and_three_tenths)["eddi"] == exactly(0.125)
    assert values(*errors_of_a_tenth_and_three_tenths, eddi={"signed": True})["eddi"] == exactly(0)


def test_a_group_without_positives_is_left_out_of_tpr_but_not_of_fpr():
    found = values(*from_counts(a=(8, 2, 2, 8), b=(8, 2, 4, 6), c=(5, 5, 0, 0)), min_count=1)
    assert found["eo"] == exactly((0.2 + 0.6 / 3) / 2)


def test_one_class_is_undefined_not_zero():
    found = values(*from_counts(a=(20, 5, 0, 0), b=(15, 10, 0, 0)))
    undefined = {name for name, value in found.items() if value is None}
    assert undefined == {
        "calibration_slope",
        "calibration_intercept",
        "auroc",
        "auprc",
        "f1",
        "sensitivity",
        "worst_auroc",
        "eo",
        "equal_opportunity",
    }


def test_counterfactual_needs_swapped_scores():
    outcomes, predictions = from_counts(a=(1, 1, 1, 1))
    assert "counterfactual" not in values(outcomes, predictions)
    swapped = predictions.scores + np.array([0.1, -0.1, 0, 0.2])
    assert values(outcomes, replace(predictions, swapped=swapped))["counterfactual"] == exactly(0.1)
