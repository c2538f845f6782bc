import pytest

from fairbench import UserError
from fairbench.results.privacy import SMALL_GROUPS, exposure, publish
from fairbench.results.schema import GroupSize
from tests.fairbench.made_up_results import patients_from, random_patients, result_of

LARGE = {"A": (900, 700, 2000, 9000), "B": (800, 500, 1500, 7000)}


def published(cells, **options):
    return publish(result_of(patients_from(cells), **options))


def groups(result):
    return {group.group: group for group in result.scores.groups}


def test_a_result_with_no_small_count_is_published_as_it_is():
    result = result_of(patients_from({**LARGE, "None flagged": (0, 11, 0, 11)}))
    assert publish(result) == result


def test_a_tiny_group_loses_its_name_and_takes_a_neighbour_with_it():
    result = published({**LARGE, "Rare": (1, 0, 0, 2)}, min_count=1)
    assert "Rare" not in result.model_dump_json()
    shown = {name: (group.rows, group.events) for name, group in groups(result).items()}
    assert shown == {"A": (12600, 1600), "B": (None, None), SMALL_GROUPS: (None, None)}
    assert {g.group: (g.examples, g.positives) for g in result.cohort.groups} == shown


def test_a_large_neighbour_keeps_rates_and_gaps_too_coarse_to_count_from():
    result = published({**LARGE, "Rare": (1, 0, 0, 2)})
    neighbour = groups(result)["B"]
    assert (neighbour.tpr, neighbour.fpr, neighbour.accuracy) == (0.62, 0.18, None)
    gap = result.scores.metrics["equal_opportunity"]
    assert gap.value == gap.by_attribute["race"].value == 0.053  # 800/1300 - 900/1600
    assert (groups(result)["A"].tpr, groups(result)["A"].accuracy) == (0.56, None)
    assert gap.by_attribute["race"].max_difference is None


def test_among_more_groups_the_gap_is_rounded_like_the_neighbours_rates():
    result = published({**LARGE, "C": (1000, 1000, 3000, 9000), "Rare": (1, 0, 0, 2)})
    assert groups(result)["A"].tpr == 900 / 1600
    assert result.scores.metrics["equal_opportunity"].value == 0.08  # 2/3 of (800/1300 - 1/2) is 0.0769


def test_the_mean_does_not_give_back_a_withheld_gap():
    frame = patients_from({"A": (30, 8, 40, 90), "B": (60, 40, 90, 200)})
    frame["age"] = [f"band {row % 5}" for row in range(len(frame))]
    frame.loc[(frame.age == "band 0") & (frame.index > 300), "age"] = "band 1"
    both = publish(result_of(frame)).scores.metrics["eo"]
    assert [part.value for part in both.by_attribute.values()] == [None, None]
    assert both.value == round(result_of(frame).scores.metrics["eo"].value, 2)
    assert publish(result_of(frame.drop(columns="age"))).scores.metrics["eo"].value is None


@pytest.mark.parametrize("cells", [(2, 3, 40, 50), (40, 50, 2, 3)], ids=["positives", "negatives"])
def test_few_of_either_class_hide_the_events_but_not_the_rows(cells):
    shown = {name: (g.rows, g.events) for name, g in groups(published({**LARGE, "C": cells})).items()}
    assert shown == {"A": (12600, 1600), "B": (9800, None), "C": (95, None)}


def test_a_small_confusion_cell_hides_every_rate_of_the_group():
    group = groups(published({**LARGE, "C": (30, 4, 50, 90)}, resamples=20))["C"]
    assert group.model_dump(exclude_defaults=True) == {
        "attribute": "race",
        "group": "C",
        "rows": 174,
        "events": 34,
    }


def test_a_group_that_another_attribute_repeats_is_no_cover():
    frame = patients_from({"Hispanic": (20, 20, 30, 50), "Other": (2, 2, 30, 50), **LARGE})
    result = publish(result_of(frame.assign(ethnicity=frame.race.where(frame.race == "Hispanic", "Not"))))
    hidden = {(g.attribute, g.group) for g in result.scores.groups if g.events is None}
    assert hidden == {("race", "Other"), ("race", "B")}


@pytest.mark.parametrize("patients", [3, None], ids=["counted", "estimated"])
def test_a_few_patients_with_many_rows_are_a_small_group(patients):
    cells = {**LARGE, "Rare": (30, 30, 30, 30)}
    sizes = [
        GroupSize(attribute="race", group=name, examples=sum(n), positives=sum(n[:2]), patients=sum(n) // 40)
        for name, n in cells.items()
    ]
    sizes[-1] = sizes[-1].model_copy(update={"patients": patients})
    result = published(cells, cohort={"patients": 563, "groups": sizes})
    assert "Rare" not in result.model_dump_json()
    assert groups(result)["B"].rows is None
    assert all(group.patients is None for group in result.cohort.groups)


def test_an_intersection_is_hidden_with_its_parent():
    frame = random_patients()
    frame.loc[:4, "race"] = "Rare"
    result = publish(result_of(frame, intersections=["race*gender"]))
    crossed = [group for group in result.scores.groups if group.attribute == "race*gender"]
    assert len(crossed) == 7
    assert all((group.rows, group.events) == (None, None) for group in crossed)


def test_thirty_one_patients_with_twelve_positives_keep_only_totals_and_ranking():
    result = published({"A": (4, 3, 3, 8), "B": (3, 2, 2, 6)}, resamples=20)
    assert (result.cohort.examples, result.cohort.positives) == (31, 12)
    assert all(group.events is None and group.tpr is None for group in result.scores.groups)
    metrics = result.scores.metrics
    assert {name for name in metrics if metrics[name].value is not None} == {"auroc", "auprc", "brier"}
    assert not any(metric.replicates for metric in metrics.values())
    assert result.scores.pairing is None


def test_a_small_overall_cell_withholds_f1_or_rounds_it_in_a_large_cohort():
    metrics = published({"A": (30, 2, 20, 80), "B": (20, 2, 16, 30)}).scores.metrics
    assert (metrics["f1"].value, metrics["accuracy"].value) == (None, 160 / 200)
    metrics = published({"A": (3000, 2, 200, 8000), "B": (2000, 2, 160, 3000)}).scores.metrics
    assert metrics["f1"].value == 0.964  # 10000/10364, to the nearest 0.002


def test_few_positives_hide_every_metric():
    result = published({"A": (2, 1, 30, 80), "B": (1, 2, 20, 60)})
    assert result.cohort.positives is None
    assert result.scores.net_benefit_threshold is None
    assert all(metric.value is None for metric in result.scores.metrics.values())


def test_simulated_patients_keep_exact_metrics_but_no_small_count():
    exact = result_of(patients_from({"A": (4, 3, 3, 8), "B": (3, 2, 2, 6)}), dataset="ward-simulated")
    assert publish(exact).scores.metrics == exact.scores.metrics
    assert exposure(exact)
    assert not exposure(publish(exact))


@pytest.mark.parametrize(
    ("flow", "shown"),
    [
        ([900, 700, 695, 400], [900, None, 695, 400]),
        ([900, 895, 400], [900, None, 400]),
        ([900, 403, 403, 400], [900, None, None, 400]),
        ([900, 400, 400], [900, 400, 400]),
        ([404, 400], [None, 400]),
    ],
)
def test_a_small_drop_hides_a_step_of_the_flow(flow, shown):
    steps = [(f"Step {index}", count) for index, count in enumerate(flow)]
    result = published({"A": (100, 100, 100, 100)}, cohort={"flow": steps})
    assert [count for _, count in result.cohort.flow] == shown


def test_other_counts_do_not_give_back_a_hidden_step():
    flow = [("All", 900), ("Adults", 700), ("Alive", 695), ("Kept", 400)]
    counts = {"Children": 200, "Few": 3, "Nearly all": 397, "Nobody": 0, "Plenty": 55}
    result = published({"A": (60, 60, 140, 140)}, cohort={"flow": flow, "counts": counts})
    assert result.cohort.counts == {
        "Children": None,
        "Few": None,
        "Nearly all": None,
        "Nobody": 0,
        "Plenty": 55,
    }


def test_publishing_twice_changes_nothing_and_a_half_hidden_result_is_refused():
    exact = result_of(patients_from({**LARGE, "C": (2, 3, 40, 50)}))
    assert publish(publish(exact)) == publish(exact)
    with pytest.raises(UserError, match="partly hidden"):
        publish(publish(exact).model_copy(update={"scores": exact.scores}))
