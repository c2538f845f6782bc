import numpy as np
import pytest

from fairbench import Report, UserError
from fairbench.results.privacy import exposure, publish
from fairbench.scoring.rounding import SMALL_GROUPS
from tests.fairbench.made_up_results import patients_from, random_patients, result_of

LARGE = {"A": (903, 700, 2000, 9000), "B": (800, 591, 1500, 7000)}


def published(cells, **options):
    return publish(result_of(patients_from(cells), **options))


def groups(result):
    return {group.group: group for group in result.scores.groups}


def test_counts_are_banded_and_rates_follow_by_hand():
    group = groups(published({**LARGE, "C": (4, 30, 50, 90)}))["C"]
    assert (group.rows, group.events) == (35 + 135, 35)
    assert (group.tpr, group.fpr) == (round(5 / 35, 2), round(45 / 135, 2))


def test_a_tiny_group_loses_its_name_and_takes_no_neighbour_with_it():
    result = published({**LARGE, "Rare": (1, 0, 0, 2)}, min_count=1)
    assert "Rare" not in result.model_dump_json()
    shown = {name: (group.rows, group.events) for name, group in groups(result).items()}
    assert shown == {"A": (12600, 1605), "B": (9890, 1395), SMALL_GROUPS: (None, None)}
    assert {g.group: (g.examples, g.positives) for g in result.cohort.groups} == shown
    assert groups(result)["B"].tpr == 0.57
    assert result.scores.metrics["equal_opportunity"].value == 0.01


@pytest.mark.parametrize(
    ("cells", "kept", "lost"), [((2, 3, 40, 50), "fpr", "tpr"), ((40, 50, 2, 3), "tpr", "fpr")]
)
def test_a_small_class_loses_its_count_and_its_rate(cells, kept, lost):
    group = groups(published({**LARGE, "C": cells}))["C"]
    assert (group.rows, group.events, getattr(group, lost), group.ppv) == (90, None, None, None)
    assert getattr(group, kept) == 0.41


def test_a_few_patients_with_many_rows_are_a_small_group():
    frame = patients_from({**LARGE, "Rare": (30, 30, 30, 30)})
    patients = np.where(frame.race == "Rare", frame.index % 6, frame.index + 6)
    scores = publish(result_of(frame, patients=patients)).scores
    assert "Rare" not in scores.model_dump_json()


def test_few_positives_withhold_every_metric():
    result = published({"A": (2, 1, 30, 80), "B": (1, 2, 20, 60)}, resamples=20)
    assert result.cohort.positives is result.scores.net_benefit_threshold is result.scores.findings is None
    assert all(metric.value is None for metric in result.scores.metrics.values())
    assert result.scores.pairing is None


def test_scores_of_two_values_give_no_figure_that_counts_could_be_read_from():
    metrics = published(LARGE).scores.metrics
    assert (metrics["auroc"].value, metrics["brier"].value) == (None, None)


def test_every_count_of_a_cohort_is_banded():
    flow = [("All", 900), ("Adults", 403), ("Kept", 400)]
    cohort = {"flow": flow, "counts": {"Few": 3, "Nobody": 0, "Plenty": 52}, "left_out": {"Late": 10}}
    shown = published({"A": (60, 60, 140, 140)}, cohort=cohort).cohort
    assert [count for _, count in shown.flow] == [895, 405, shown.examples]
    assert shown.counts | shown.left_out == {"Few": None, "Nobody": 0, "Plenty": 55, "Late": None}


def test_an_open_result_is_published_exactly():
    exact = result_of(patients_from({"A": (4, 3, 3, 8), "B": (3, 2, 2, 6)}), open=True)
    assert publish(exact) == exact and not exposure(exact)
    assert exposure(exact.model_copy(update={"open": False}))


def test_published_figures_are_near_the_exact_ones_and_show_no_false_decimals():
    exact = result_of(random_patients(6000, skew=0.6), resamples=200, folds=5)
    shown = publish(exact)
    for name in ("auroc", "sensitivity", "eo", "calibration_slope"):
        ours, true = (result.scores.metrics[name].leading for result in (shown, exact))
        assert ours.value == pytest.approx(true.value, abs=0.015)
        assert ours.value / ours.step == pytest.approx(round(ours.value / ours.step))
    assert [(f.group, f.rate) for f in shown.scores.findings] == [
        (f.group, f.rate) for f in exact.scores.findings
    ]
    (row,) = Report([shown]).tables()[0].rows
    assert ["." in entry for entry in row[1:6]] == [True, False, False, False, False]


def test_publishing_twice_changes_nothing_and_exact_scores_alone_are_refused():
    exact = result_of(patients_from(LARGE))
    assert publish(publish(exact)) == publish(exact)
    with pytest.raises(UserError, match="not made for publication"):
        publish(
            exact.model_copy(update={"scores": exact.scores.model_copy(update={"for_publication": None})})
        )


def test_small_counts_that_are_each_banded_upwards_make_no_finding():
    """One flagged event in each of six groups is published as five in each, and none stays none."""
    cells = {"A": (0, 370, 0, 1400), **dict.fromkeys("BCDEFG", (1, 140, 0, 600))}
    exact = result_of(patients_from(cells), resamples=1000)
    assert not [finding for finding in publish(exact).scores.findings if finding.rate == "tpr"]
