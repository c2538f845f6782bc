import numpy as np
import pandas as pd
import pytest

from fairbench import UserError
from fairbench.discovery.registry import installed
from tests.plugins.datasets.hospital import reference
from tests.plugins.datasets.hospital.sources import DAY, Mimic4, at, labels, load, means

ASSESSMENT = 228332


@pytest.fixture
def mimic(tmp_path):
    source = Mimic4(tmp_path / "mimic")
    source.patient(1)
    return source


def test_the_real_demo_agrees_with_plain_pandas(open_data):
    cohorts = load("mimic4", open_data("mimic-iv-demo"))
    cohort = cohorts["delirium"]
    assert (len(cohort), cohort.labels.sum(), cohort.release) == (31, 12, "MIMIC-IV demo")
    assert all(each.records is cohort.records for each in cohorts.values())
    expected_labels, expected_means = reference.extract(open_data("mimic-iv-demo"))
    assert labels(cohort) == expected_labels.to_dict()
    series = cohort.records.series
    assert series.values.shape == (31, 12, 27)
    index = pd.MultiIndex.from_product([cohort.records.patient_ids, range(12), series.variables])
    reference.assert_same_means(pd.Series(series.values.ravel(), index).dropna(), expected_means)


def test_the_window_is_half_open_and_bins_are_means(mimic):
    second = 1 / 3600
    for hours, value in [(-second, 10), (0, 60), (2 - second, 71), (2, 80), (24 - second, 90), (24, 200)]:
        mimic.chart(1, 220045, hours, value)
    assert means(mimic.load()["oud"], "heart_rate") == {0: 65.5, 1: 80, 11: 90}
    assert means(mimic.load(hours=48, steps=2)["oud"], "heart_rate") == {0: 75.25, 1: 200}


def test_impossible_values_are_dropped_before_averaging_and_counted(mimic):
    for item, value in [(220045, 80), (220045, 10_000_000), (220045, 0), (220277, 100), (224828, -6)]:
        mimic.chart(1, item, 3, value)
    # Celsius, Fahrenheit, and each under the other's item.
    for item, value in [(223762, 38), (223761, 98.6), (223762, 98.6), (223761, 55)]:
        mimic.chart(1, item, 3, value)
    mimic.lab(1, 50912, 3, "HEMOLYZED")
    cohort = mimic.load()["oud"]
    found = [means(cohort, name)[1] for name in ("heart_rate", "oxygen_saturation", "arterial_base_excess")]
    assert (found, means(cohort, "temperature")) == ([80, 100, -6], {1: 37.5})
    assert cohort.counts["Impossible values dropped: heart_rate"] == 2
    assert cohort.counts["Impossible values dropped: temperature"] == 2
    assert cohort.counts["Measurements without a value"] == 1


def test_the_first_surgical_stay_at_fifty_or_more(mimic):
    mimic.patient(2, person={"anchor_age": 47, "anchor_year": 2147})
    mimic.patient(3, person={"anchor_age": 49})
    mimic.admission(3, 400 * DAY, 410 * DAY, hadm_id=31, race="ASIAN")
    mimic.stay(3, 400 * DAY, stay_id=301, hadm_id=31)
    mimic.patient(4, stay={"first_careunit": "Medical/Surgical Intensive Care Unit (MICU/SICU)"})
    mimic.patient(5, admission={"dischtime": at(23.9)})
    mimic.admission(5, 90 * DAY, 99 * DAY, hadm_id=51)
    mimic.stay(5, 90 * DAY, stay_id=501, hadm_id=51)
    mimic.patient(6, admission={"dischtime": at(-9)})
    mimic.patient(7, person={"anchor_age": 91, "anchor_year": 2140}, admission={"dischtime": at(24)})
    mimic.patient(8, person={"anchor_age": 18})
    cohort = mimic.load()["oud"]
    assert cohort.patients.tolist() == [1, 2, 3, 7]
    assert cohort.records.demographics["age"].tolist() == [70, 50, 50, 101]
    assert cohort.attributes["age"].tolist() == ["70-79", "50-59", "50-59", "90+"]
    assert cohort.attributes["race"][2] == "Asian"
    assert [step.remaining for step in cohort.flow] == [8, 8, 7, 6, 5, 4]
    assert mimic.load(units="micu/sicu")["oud"].patients.tolist() == [4]
    widened = mimic.load(units="all", min_age=18)["oud"]
    assert widened.attributes["age"].tolist() == ["70-79", "50-59", "40-49", "70-79", "90+", "<30"]


def test_an_empty_cohort_names_its_filter(mimic):
    with pytest.raises(UserError, match=r"empty.*Aged 80 or more.*dataset.min_age"):
        mimic.load(min_age=80)
    with pytest.raises(UserError, match="Did you mean 'TSICU'"):
        mimic.load(units="TSCU")


def test_the_service_filter_drops_medical_boarders(mimic):
    for number, service, hours in [(1, "ORTHO", -1), (2, "MED", -1), (3, "SURG", 30)]:
        if number > 1:
            mimic.patient(number)
        mimic.add(
            "services", subject_id=number, hadm_id=10 * number, transfertime=at(hours), curr_service=service
        )
    assert mimic.load(surgical_service=True)["oud"].patients.tolist() == [1]


def test_bedside_assessments(mimic):
    answers = {
        2: [(5, "Positive"), (30, "Positive")],
        3: [(5, "Negative"), (30, " POSITIVE ")],
        4: [(5, "UTA")],
        5: [(30, "Negative")],
    }
    for number, given in answers.items():
        mimic.patient(number)
        for hours, answer in given:
            mimic.chart(number, ASSESSMENT, hours, answer)
    # One feature of the CAM-ICU is no delirium, and nor is another stay's assessment.
    mimic.chart(5, 228300, 30, "Yes")
    mimic.chart(5, ASSESSMENT, 900, "Positive", stay_id=999)
    cohorts = mimic.load()
    assert labels(cohorts["delirium"]) == {1: 0, 2: 1, 3: 1, 4: 0, 5: 0}
    assert labels(cohorts["incident_delirium"]) == {3: 1, 5: 0}
    assert cohorts["delirium"].counts["Never assessed at the bedside"] == 2
    assert cohorts["delirium"].counts["Assessed positive before the input window ended"] == 1
    assert not mimic.load(assessments=False)["delirium"].labels.any()


def test_a_task_with_no_examples_is_an_empty_cohort(mimic):
    assert len(mimic.load()["incident_delirium"]) == 0


def test_codes_count_under_their_own_version_and_admission(mimic):
    codes = [("F1120", 10), ("30403", 9), ("30480", 9), ("Z79891", 10), ("E8500", 10), ("E8500", 9)]
    codes += [("T405X1A", 10), ("F05", 10), ("02930", 9), ("F10231", 10)]
    for number, (code, version) in enumerate(codes, 2):
        mimic.patient(number)
        mimic.diagnosis(number, code, version)
    mimic.diagnosis(1, "F1120", 10, admission=777)

    def positive(task, **settings):
        return [codes[number - 2] for number, label in labels(mimic.load(**settings)[task]).items() if label]

    assert positive("oud") == [("F1120", 10), ("30403", 9)]
    assert positive("oud", diagnoses="broad") == [("F1120", 10), ("30403", 9), ("E8500", 9)]
    assert positive("delirium") == [("F05", 10)]
    assert positive("delirium", diagnoses="broad") == [("F05", 10), ("F10231", 10)]


def test_groups(mimic):
    given = [("HISPANIC/LATINO - CUBAN", "Private"), ("UNABLE TO OBTAIN", None), ("NEW", "Medicaid")]
    for number, (race, insurance) in enumerate(given, 2):
        mimic.patient(number, admission={"race": race, "insurance": insurance})
    cohort = mimic.load()["oud"]
    assert cohort.attributes[["race", "ethnicity", "insurance"]].to_numpy().tolist() == [
        ["White", "Not Hispanic", "Medicare"],
        ["Other", "Hispanic", "Other"],
        ["Unknown", "Unknown", "Missing"],
        ["Other", "Unknown", "Medicaid"],
    ]
    assert cohort.counts["Patients with an unlisted race, grouped as Other"] == 1
    assert cohort.release == "MIMIC-IV 3"


def test_notes_come_from_the_window_and_summaries_only_when_asked(mimic, tmp_path):
    mimic.patient(2)
    assert mimic.load()["oud"].records.notes is None
    notes = Mimic4(tmp_path / "elsewhere")
    for hours, text in [(9, 'Second, "quoted"\nline'), (1, "First"), (24, "Late"), (-1, "Early")]:
        notes.add("radiology", subject_id=1, charttime=at(hours), text=text)
    # A summary's time is the midnight before discharge, which can fall inside the window.
    notes.add("discharge", subject_id=1, hadm_id=10, charttime=at(14), text="Delirium")
    notes.add("discharge", subject_id=1, hadm_id=11, charttime=at(900), text="Another stay")
    expected = 'First\n\nSecond, "quoted"\nline'
    assert mimic.load(notes=notes.write())["oud"].records.notes == [expected, ""]
    leaky = mimic.load(notes=notes.folder, discharge_summaries=True)["oud"]
    assert leaky.records.notes == [f"{expected}\n\nDelirium", ""]
    assert any("give the labels away" in remark for remark in leaky.remarks)
    with pytest.raises(UserError, match="the table radiology"):
        mimic.load(notes=mimic.folder)


def test_moved_lab_items_are_remarked_on(mimic):
    kept = [item for name, (ids, _, _) in reference.LABS.items() for item in ids if name != "creatinine"]
    pd.DataFrame({"itemid": kept, "label": "x"}).to_csv(mimic.write() / "d_labitems.csv", index=False)
    assert any("lacks the items of creatinine. " in remark for remark in mimic.load()["oud"].remarks)


def test_total_calcium_replaces_ionized(mimic):
    mimic.lab(1, 50893, 3, 8.4)
    cohort = mimic.load(calcium="total")["oud"]
    assert means(cohort, "total_calcium") == {1: 8.4}
    assert "ionized_calcium" not in cohort.records.series.variables


def test_code_lists_can_be_overridden(mimic, tmp_path):
    mimic.patient(2, admission={"insurance": "Private"})
    mimic.lab(1, 50813, 3, 2.5)
    mimic.diagnosis(1, "F1190", 10)
    (tmp_path / "mine.toml").write_text(
        """
        variables.lactate = { unit = "mmol/L", above = 0, max = 30 }
        variables.sodium.max = 130
        labevents = { lactate = [50813], magnesium = [] }
        diagnoses.oud.core.icd10 = ["F11.9*"]
        attributes.insurance.Private = ["Private"]
        """
    )
    cohort = mimic.load(code_lists=tmp_path / "mine.toml")["oud"]
    assert (means(cohort, "lactate"), labels(cohort)) == ({1: 2.5}, {1: 1, 2: 0})
    series = cohort.records.series
    assert "magnesium" not in series.variables
    assert np.isnan(series.values[..., series.variables.index("sodium")]).all()
    assert cohort.attributes["insurance"].tolist() == ["Medicare", "Private"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("labevents.sodum = [1]", "Did you mean 'sodium'"),
        ("labevent.sodium = [1]", r"Bad entry labevent in .*mine.toml"),
        ("labevents.sodium = [50971]", "item 50971 twice"),
        ("chartevents.temperature.K = [1]", "Unknown unit of temperature 'K'"),
        ('variables.lactate = { unit = "x", min = 0 }', "needs a lower limit"),
        ("[labevents", r"mine.toml as TOML"),
    ],
)
def test_bad_code_lists(mimic, tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(UserError, match=message):
        mimic.load(code_lists=tmp_path / "mine.toml")


def test_tasks_state_their_limits():
    caveats = {task.name: task.caveat for task in installed().dataset("mimic4").tasks}
    assert "not a forecast" in caveats["delirium"]
    assert "other hospitals" in caveats["readmission"]


def test_rows_stored_after_the_window_closed_are_no_inputs(mimic):
    for value, stored in [(1, at(24 - 1 / 3600)), (2, None), (9, at(24))]:
        mimic.lab(1, 50912, 23, value, storetime=stored)
        mimic.chart(1, 220045, 23, 10 * value, storetime=stored)
        mimic.add("radiology", subject_id=1, charttime=at(value), storetime=stored, text=f"Report {value}")
    mimic.lab(1, 50912, 30, 5, storetime=at(31))
    mimic.chart(1, ASSESSMENT, 23, "Positive", storetime=at(30))
    cohort = mimic.load()["delirium"]
    assert (means(cohort, "creatinine"), means(cohort, "heart_rate")) == ({11: 1.5}, {11: 15})
    assert (cohort.records.notes, labels(cohort)) == (["Report 1\n\nReport 2"], {1: 1})
    assert cohort.counts["Measurements left out as stored after the window closed"] == 2
    assert cohort.counts["Notes left out as stored after the window closed"] == 1
    assert cohort.counts["Measurements outside the window"] == 1
    charted = mimic.load(known_at="charttime")["delirium"]
    assert (means(charted, "creatinine"), charted.records.notes[0][-8:]) == ({11: 4}, "Report 9")


def test_a_chart_cut_between_rows_is_counted(mimic):
    for number in (2, 3):
        mimic.patient(number)
    assert "Patients with no measurement from chartevents" not in mimic.load()["oud"].counts
    del mimic.rows["chartevents"][1:]
    cohort = mimic.load()["oud"]
    assert cohort.counts["Patients with no measurement from chartevents"] == 2


def test_the_time_of_a_stay_is_its_true_year(mimic):
    assert mimic.load()["oud"].records.times is None
    mimic.patient(2, person={"anchor_year": 2150, "anchor_year_group": "2014 - 2016"})
    mimic.patient(3, person={"anchor_year": 2141, "anchor_year_group": "2008 - 2010"})
    records = mimic.load()["oud"].records
    np.testing.assert_array_equal(records.times, [np.nan, 2015, 2018])
    assert records.sites is None
