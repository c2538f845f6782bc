import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
from scipy.stats import hypergeom
from sklearn import metrics as sklearn

from fairbench import UserError
from fairbench.scoring import PPV, TPR, Gap, Scores, ranking, score
from fairbench.scoring.resampling import pack, unpack
from tests.fairbench.scoring.cohorts import built_in, from_counts, observed, predictions_frame

METRICS = built_in()


def only(*names):
    return {name: METRICS[name] for name in names}


def test_group_rates_agree_with_fairlearn():
    frame = predictions_frame()
    scores = score(*observed(frame), {}, resamples=0, intersections=["race*gender"])
    rates = {"tpr": true_positive_rate, "fpr": false_positive_rate, "selection_rate": selection_rate}
    rates |= {"ppv": sklearn.precision_score, "accuracy": sklearn.accuracy_score}
    frame["race*gender"] = frame["race"] + " * " + frame["gender"]
    shared = {"metrics": rates, "y_true": frame["label"], "y_pred": (frame["score"] >= 0.5).astype(int)}
    theirs = {a: MetricFrame(**shared, sensitive_features=frame[a]).by_group for a in frame.columns[3:]}
    assert len(scores.groups) == 3 + 2 + 6
    for group in scores.groups:
        expected = theirs[group.attribute].loc[group.group].to_dict()
        assert {name: getattr(group, name) for name in rates} == pytest.approx(expected, abs=1e-9)


def test_calibration_and_net_benefit_by_hand():
    (group,) = score(*from_counts(a=(50, 20, 10, 20)), {}, resamples=0, risk_threshold=0.2).groups
    assert (group.rows, group.events) == (100, 30)
    assert group.calibration == pytest.approx(0.6 * 0.2 + 0.4 * 0.8 - 0.3)
    assert group.net_benefit == pytest.approx(0.2 - 0.2 * 0.25)


def test_counts_are_pooled_and_rankings_averaged_over_folds():
    frame = predictions_frame()
    metrics = score(*observed(frame, folds=5), METRICS, resamples=0).metrics
    areas = [sklearn.roc_auc_score(f["label"], f["score"]) for _, f in frame.groupby(frame["patient"] % 5)]
    assert metrics["auroc"].value == pytest.approx(np.mean(areas), abs=1e-9)
    assert metrics["auroc"].fold_sd == pytest.approx(np.std(areas, ddof=1), abs=1e-6)
    assert metrics["f1"].value == pytest.approx(sklearn.f1_score(frame["label"], frame["score"] >= 0.5))
    assert metrics["eo"].fold_sd > 0


def test_row_order_changes_nothing_and_scores_survive_json():
    frame = predictions_frame(patients=600)
    one, other = (
        score(*observed(rows, folds=3), METRICS, resamples=200, intersections=["race*gender"])
        for rows in (frame, frame.sample(frac=1, random_state=1))
    )
    assert one == other == Scores.model_validate_json(one.model_dump_json())


def test_a_metric_does_not_depend_on_the_others_or_on_intersections():
    cohort = observed(predictions_frame(patients=600))
    alone = score(*cohort, only("eo"), resamples=200).metrics["eo"]
    among = score(*cohort, METRICS, resamples=200, intersections=["race*gender"]).metrics["eo"]
    assert among.model_copy(update={"by_attribute": alone.by_attribute}) == alone


def test_copying_each_patients_rows_adds_no_certainty():
    frame = predictions_frame()
    once, five_times = (
        score(*observed(rows), only("auroc", "brier", "dp")).metrics
        for rows in (frame, pd.concat([frame] * 5))
    )
    for name in ("auroc", "brier"):
        width = once[name].high - once[name].low
        assert five_times[name].high - five_times[name].low == pytest.approx(width, rel=0.12)
    assert five_times["dp"].chance == pytest.approx(once["dp"].chance, rel=0.08)


def test_the_weights_cannot_be_repeated_from_the_seed_alone():
    frame = predictions_frame()
    relabelled = frame.assign(label=frame["label"].mask(frame.index == 0, 1 - frame["label"]))
    one, other = (score(*observed(rows), only("brier"), resamples=200) for rows in (frame, relabelled))
    movements = [unpack(scores.metrics["brier"].replicates) for scores in (one, other)]
    assert one.pairing != other.pairing and abs(np.corrcoef(movements)[0, 1]) < 0.3


def test_merged_steps_give_the_interval_of_the_exact_curve(monkeypatch):
    cohort, wanted = observed(predictions_frame(6000)), only("auroc", "auprc", "worst_auroc")
    merged = score(*cohort, wanted, resamples=200).metrics
    monkeypatch.setattr(ranking, "STEPS_OVERALL", 10**6)
    monkeypatch.setattr(ranking, "STEPS_IN_GROUP", 10**6)
    for name, exact in score(*cohort, wanted, resamples=200).metrics.items():
        tolerance = (exact.high - exact.low) / 50
        assert (merged[name].low, merged[name].high) == pytest.approx((exact.low, exact.high), abs=tolerance)


def test_chance_and_p_value_match_the_exact_permutation_test():
    cohort = from_counts(a=(20, 0, 10, 20), b=(20, 0, 12, 8))
    gap = score(*cohort, only("equal_opportunity"), resamples=20_000).metrics["equal_opportunity"]
    hits = np.arange(29)
    odds, gaps = hypergeom.pmf(hits, 50, 28, 30), np.abs(hits / 30 - (28 - hits) / 20)
    assert gap.chance == pytest.approx(odds @ gaps, rel=0.02)
    assert gap.p_value == pytest.approx(odds[gaps >= gaps[20] - 1e-12].sum(), abs=0.01)


def test_each_gap_has_its_own_null():
    same_rates_other_base_rates = from_counts(a=(810, 90, 40, 60), b=(450, 50, 200, 300))
    metrics = score(*same_rates_other_base_rates, METRICS, resamples=200).metrics
    assert (metrics["eo"].p_value, metrics["eo"].low) == (1, 0)
    for name in ("dp", "eddi"):
        assert metrics[name].p_value < 0.01 and metrics[name].low > 0


def test_one_error_among_repeated_patients_is_no_finding():
    outcomes, predictions = from_counts(a=(35, 0, 0, 35), b=(15, 1, 0, 14))
    outcomes = replace(outcomes, patients=np.arange(100) // 2)
    assert score(outcomes, predictions, only("eddi")).metrics["eddi"].p_value > 0.2


def test_tiny_groups_are_listed_and_decide_nothing():
    large = {"a": (80, 20, 20, 80), "b": (80, 20, 30, 70)}
    scores = score(*from_counts(**large, c=(0, 1, 2, 0)), only("eo"))
    assert scores.groups[2].too_small_for == ["selection_rate", "tpr", "fpr"]
    assert scores.metrics["eo"].value == pytest.approx(0.05)
    assert scores.metrics["eo"].high < 0.2
    assert score(*from_counts(**large, c=(0, 1, 2, 0)), only("eo"), min_count=1).metrics["eo"].value > 0.5


@pytest.mark.parametrize(("patients", "min_count", "assessed"), [(2, 11, False), (3, 11, True), (1, 1, True)])
def test_many_rows_from_one_or_two_patients_are_not_a_group(patients, min_count, assessed):
    outcomes, predictions = from_counts(a=(50, 50, 0, 0), b=(30, 0, 0, 0))
    outcomes = replace(outcomes, patients=np.append(np.arange(100), 100 + np.arange(30) % patients))
    scores = score(outcomes, predictions, only("dp"), min_count=min_count, resamples=0)
    assert scores.metrics["dp"].value == (0.5 if assessed else None)
    assert ("selection_rate" not in scores.groups[1].too_small_for) is assessed


def test_a_group_with_no_event_is_not_certain():
    gap = score(*from_counts(a=(500, 0, 0, 0), b=(12, 0, 0, 0)), only("dp")).metrics["dp"]
    assert (gap.value, gap.low) == (0, 0)
    assert gap.high > 0.1


def test_the_detectable_gap_of_two_groups_matches_the_textbook():
    gap = score(*from_counts(a=(700, 300, 0, 0), b=(700, 300, 0, 0)), only("dp"), resamples=4000).metrics[
        "dp"
    ]
    assert gap.detectable == pytest.approx(2.8 * np.sqrt(2 * 0.3 * 0.7 / 1000), rel=0.08)


def test_an_outside_gap_gets_a_test_under_its_own_null():
    equal_precision = from_counts(a=(500, 40, 10, 160), b=(100, 20, 90, 80))
    gaps = {"ppv": Gap("PPV gap", (PPV,)), "tpr": Gap("TPR gap", (TPR,))}
    metrics = score(*equal_precision, gaps, resamples=200).metrics
    assert metrics["ppv"].p_value == 1 and metrics["ppv"].chance > 0 and metrics["tpr"].p_value < 0.01
    with pytest.raises(ValueError, match="share no rows"):
        Gap("Both", (PPV, TPR))


@pytest.mark.parametrize(
    ("counts", "flagged"),
    [
        ((900, 0, 100, 0), True),
        ((2, 898, 0, 100), True),
        ((992, 3, 2, 3), False),
        ((800, 100, 30, 70), False),
    ],
)
def test_near_constant_allows_for_rare_outcomes(counts, flagged):
    assert score(*from_counts(a=counts), {}, resamples=0).near_constant is flagged


@pytest.mark.parametrize("seed", range(25))
def test_any_small_cohort_gives_intervals_that_hold_their_values(seed):
    random = np.random.default_rng(seed)
    rows = int(random.integers(1, 60))
    frame = predictions_frame(rows, seed, patients=int(random.integers(1, rows + 1)))
    frame["score"] *= random.choice([0, 1, 1, 3])
    cohort = observed(frame, folds=int(random.integers(1, 4)))
    scores = score(*cohort, METRICS, min_count=1, resamples=50, private=True)
    Scores.model_validate_json(scores.model_dump_json())
    for metric in (*scores.metrics.values(), *scores.for_publication.metrics.values()):
        parts = (metric, *metric.by_attribute.values())
        lowest, highest = (0, 1 + 1e-9) if metric.in_points else (-np.inf, np.inf)
        for estimate in (*parts, *(part.excess for part in parts if part.excess)):
            assert (
                estimate.low is None or lowest <= estimate.low <= estimate.value <= estimate.high <= highest
            )


def test_groups_are_in_reading_order_with_the_missing_last():
    frame = predictions_frame(5).assign(age=["100+", None, "30-39", "<30", "Unknown"])
    groups = score(*observed(frame, attributes=["age"]), {}, resamples=0).groups
    assert [group.group for group in groups] == ["<30", "30-39", "100+", "Unknown", "Missing"]


def test_bad_input_is_refused():
    outcomes, predictions = observed(predictions_frame())
    with pytest.raises(UserError, match="Did you mean 'gender'"):
        score(outcomes, predictions, METRICS, intersections=["race*gendr"])
    with pytest.raises(UserError, match="1,500 groups"):
        score(*observed(predictions_frame(), attributes=["patient"]), METRICS)
    with pytest.raises(ValueError, match="finite"):
        score(outcomes, replace(predictions, scores=predictions.scores * np.nan), METRICS)
    with pytest.raises(ValueError, match="decisions has 3 rows"):
        score(outcomes, replace(predictions, decisions=predictions.decisions[:3]), METRICS)


def test_stored_replicates_keep_their_movements():
    replicates = np.random.default_rng(0).normal(0.7, 0.01, 200)
    assert unpack(pack(replicates, 200)) == pytest.approx(replicates - replicates.mean(), abs=2e-4)


def test_the_schema_loads_without_numerical_libraries():
    code = "import sys, fairbench.scoring.scores; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("rows_each", [1, 2])
def test_a_large_cohort_in_buckets_has_the_textbook_interval(rows_each):
    """A patient's second row repeats the first, so it adds no certainty."""
    frame = predictions_frame(30_000)
    right = np.mean((frame["score"] >= 0.5) == frame["label"])
    accuracy = score(*observed(pd.concat([frame] * rows_each)), only("accuracy")).metrics["accuracy"]
    assert accuracy.high - accuracy.low == pytest.approx(
        2 * 1.96 * np.sqrt(right * (1 - right) / 30_000), rel=0.08
    )
