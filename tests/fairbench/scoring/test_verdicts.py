"""Excess, findings and calibration against independent figures, and short runs of the simulations."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from scipy.stats import binomtest, fisher_exact
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from fairbench.scoring import Outcomes, Predictions, score
from tests.fairbench.scoring import verdicts
from tests.fairbench.scoring.calibration import DESIGNS
from tests.fairbench.scoring.cohorts import from_counts, observed, predictions_frame
from tests.fairbench.scoring.verdicts import only

SMALL_GROUPS = dict.fromkeys("cdef", (24, 6, 8, 22))


def test_the_excess_of_two_groups_by_hand():
    frame = predictions_frame(6000)
    frame["score"] *= np.where(frame["gender"] == "F", 0.97, 1) + 0.2 * (frame["patient"] % 3 - 1) * (
        frame["gender"] == "F"
    )
    events = frame[frame["label"] == 1]
    cells = (events["score"] >= 0.5).groupby([events["patient"] % 3, events["gender"]])
    squares = cells.mean().unstack().diff(axis=1)["M"] ** 2 - (cells.var() / cells.size()).unstack().sum(
        axis=1
    )
    weights = events.groupby(events["patient"] % 3).size()
    gap = score(*observed(frame, folds=3, attributes=["gender"]), only("equal_opportunity")).metrics[
        "equal_opportunity"
    ]
    assert gap.excess.value == pytest.approx(np.sqrt(np.average(squares, weights=weights)), abs=1e-6)
    assert gap.excess.value > 2 * gap.value, "the folds' gaps have opposite signs, and cancel in the pool"


def test_a_gap_among_small_groups_is_one_finding_and_a_real_excess():
    scores = score(*from_counts(a=(1440, 360, 504, 1296), b=(304, 76, 156, 224), **SMALL_GROUPS), only("eo"))
    (finding,) = (found for found in scores.findings if found.rate != "calibration")
    assert (finding.group, finding.rate, finding.value) == ("b", "tpr", 224 / 380)
    assert finding.others == pytest.approx((1296 + 4 * 22) / (1800 + 4 * 30))
    (own_low, own_high), (low, high) = (
        binomtest(k, n).proportion_ci(method="wilson") for k, n in ((224, 380), (1384, 1920))
    )
    assert finding.low == pytest.approx(
        finding.difference - np.hypot(finding.value - own_low, high - finding.others), abs=1e-6
    )
    assert finding.high == pytest.approx(
        finding.difference + np.hypot(own_high - finding.value, finding.others - low), abs=1e-6
    )
    assert scores.metrics["eo"].p_value > 0.5 and scores.metrics["eo"].excess.low > 0


def test_one_contrast_alone_has_fishers_p_value():
    outcomes, predictions = from_counts(a=(0, 0, 60, 40), b=(0, 0, 43, 57))
    (finding,) = score(outcomes, predictions, {}, resamples=20_000).findings
    assert finding.group == "a"
    assert finding.p_value == pytest.approx(fisher_exact([[60, 40], [43, 57]]).pvalue, abs=0.004)


def test_groups_that_differ_in_opposite_ways_are_both_found():
    cells = {"a": (900, 100, 500, 500), "low": (270, 30, 220, 80), "high": (270, 30, 80, 220)}
    found = [f for f in score(*from_counts(**cells), {}).findings if f.rate == "tpr"]
    assert {f.group: f.difference > 0 for f in found} == {"low": False, "high": True}


def test_each_group_has_wilsons_intervals_and_its_own_auroc():
    frame = predictions_frame()
    for group in score(*observed(frame), only("auroc")).groups:
        rows = frame[frame[group.attribute] == group.group]
        flagged = rows["score"][rows["label"] == 1] >= 0.5
        limits = binomtest(flagged.sum(), len(flagged)).proportion_ci(method="wilson")
        assert group.intervals["tpr"] == pytest.approx(tuple(limits), abs=1e-6)
        assert group.metrics["auroc"] == pytest.approx(roc_auc_score(rows["label"], rows["score"]))
        assert {"selection_rate", "fpr", "ppv", "accuracy", "calibration", "auroc"} <= set(group.intervals)


def calibrated(rows=8000):
    """Right risks, but for women, whose log-odds are doubled."""
    random = np.random.default_rng(0)
    log_odds, frame = random.normal(size=rows), predictions_frame(rows)
    label = (random.random(rows) < expit(log_odds)).astype(int)
    return frame.assign(label=label, score=expit(log_odds * np.where(frame["gender"] == "F", 2, 1)))


def test_slope_and_intercept_agree_with_plain_fits_and_show_extreme_scores():
    frame = calibrated()
    scores = score(*observed(frame), only("calibration_slope", "calibration_intercept"))

    def fitted(rows):
        x, y = logit(rows[["score"]].to_numpy()), rows["label"]
        slope = LogisticRegression(C=1e12, tol=1e-10).fit(x, y).coef_.item()
        return pytest.approx([slope, brentq(lambda a: np.sum(expit(x + a)) - y.sum(), -3, 3)], abs=1e-4)

    assert [metric.value for metric in scores.metrics.values()] == fitted(frame)
    for group in scores.groups:
        assert [group.calibration_slope, group.calibration_intercept] == fitted(
            frame[frame[group.attribute] == group.group]
        )
    women, men = (group.intervals for group in scores.groups if group.attribute == "gender")
    assert women["calibration"][0] < 0 < women["calibration"][1]
    assert (
        women["calibration_slope"][1] < 0.6 and men["calibration_slope"][0] < 1 < men["calibration_slope"][1]
    )
    slope = scores.metrics["calibration_slope"]
    assert (slope.low, slope.high) == pytest.approx(scores.overall.intervals["calibration_slope"], abs=0.005)


def test_curves_by_hand():
    frame = calibrated()
    scores = score(*observed(frame), {}, resamples=0)
    for point in scores.decision_curve:
        flagged, odds = frame["label"][frame["score"] >= point.risk], point.risk / (1 - point.risk)
        assert point.model == pytest.approx(
            (flagged.sum() - odds * (1 - flagged).sum()) / len(frame), abs=1e-6
        )
    bands = frame.groupby(pd.qcut(frame["score"], 9), observed=True)[["score", "label"]].mean()
    curve = [(point.mean_score, point.observed) for point in scores.calibration_curve]
    np.testing.assert_allclose(curve, bands, atol=0.01)


def test_scores_of_zero_and_one_have_no_calibration():
    outcomes, predictions = from_counts(a=(400, 100, 100, 400), b=(400, 100, 300, 200))
    scores = score(
        outcomes, replace(predictions, scores=predictions.decisions * 1.0), only("calibration_slope")
    )
    assert scores.metrics["calibration_slope"].value is scores.groups[0].calibration is None
    assert [finding.rate for finding in scores.findings] == ["tpr"]


def test_each_site_has_its_own_figures_and_stays_out_of_the_gaps():
    frame = predictions_frame()
    outcomes, predictions = observed(frame, folds=3)
    plain = score(outcomes, predictions, only("auroc", "eo"), resamples=100)
    scores = score(
        replace(outcomes, sites=frame["patient"].to_numpy() % 6),
        predictions,
        only("auroc", "eo"),
        resamples=100,
    )
    assert scores.model_copy(update={"sites": []}) == plain
    areas = [roc_auc_score(rows["label"], rows["score"]) for _, rows in frame.groupby(frame["patient"] % 6)]
    assert [site.metrics["auroc"] for site in scores.sites] == pytest.approx(areas)


@pytest.mark.parametrize("folds", [1, 5, 10])
def test_pooling_flatters_no_rule_for_each_group(folds):
    fair, biased = (
        verdicts.measure_excess(bias, folds, 30, resamples=200) for bias in (0 * verdicts.BIAS, verdicts.BIAS)
    )
    assert fair["each", "excess"] > fair["one", "excess"] and fair["each", "fairer"] <= 0.05
    assert biased["each", "excess"] < biased["one", "excess"]
    assert (
        np.mean([share for found in (fair, biased) for (_, what), share in found.items() if "covers" in what])
        > 0.93
    )


def test_findings_have_power_and_few_false_alarms():
    assert min(verdicts.measure_small_groups(40, resamples=200)) >= 0.85
    assert verdicts.measure_false_findings(DESIGNS["1,000 patients, 3 rows each"], 80, resamples=200) <= 0.1


def test_training_noise_is_no_win_but_a_true_difference_is():
    assert verdicts.measure_training(0, 0.02, 30, resamples=100) <= 0.15
    assert verdicts.measure_training(0.02, 0, 15, resamples=100) >= 0.8


def test_rare_events_and_a_dominant_patient_get_no_false_certainty():
    assert [verdicts.measure_rare(events, 1, 2) for events in (1, 3, 5, 10)] == [None] * 4
    assert verdicts.measure_dominant(2000, 10) == (0, 0, 0)


def test_the_excess_varies_by_fold_even_where_the_pool_sets_its_floor():
    """Otherwise two trainings of one method would be told apart."""
    random, rows = np.random.default_rng(5), np.arange(400)
    group, fold = rows % 2, rows // 2 % 5
    flagged = random.random(400) < np.where(group, 0.55, 0.8)
    outcomes = Outcomes(
        labels=np.ones(400, int), attributes=pd.DataFrame({"race": group}), patients=rows, folds=fold
    )
    gaps = {"equal_opportunity": verdicts.METRICS["equal_opportunity"]}
    gap = score(outcomes, Predictions(scores=flagged * 1.0, decisions=flagged), gaps).metrics[
        "equal_opportunity"
    ]
    assert np.std(gap.excess.by_fold) > 0.03
