import pandas as pd
import pytest

from fairbench import UserError
from tests.plugins.datasets.hospital.sources import Mimic3, at, labels, load, means


@pytest.fixture
def mimic(tmp_path):
    source = Mimic3(tmp_path)
    source.patient(1)
    return source


def test_the_real_demo_agrees_with_plain_pandas(open_data):
    folder = open_data("mimic-iii-demo")
    cohort = load("mimic3", folder)["delirium"]
    stays = pd.read_csv(folder / "ICUSTAYS.csv.gz", parse_dates=["intime"]).drop(columns="row_id")
    for table, time in (("PATIENTS", "dob"), ("ADMISSIONS", "dischtime")):
        stays = stays.merge(
            pd.read_csv(folder / f"{table}.csv.gz", parse_dates=[time]).drop(columns="row_id")
        )
    stays = stays[
        stays.first_careunit.isin(["SICU", "TSICU"]) & (stays.dob + pd.DateOffset(years=50) <= stays.intime)
    ]
    stays = stays.sort_values("intime").drop_duplicates("subject_id")
    stays = stays[stays.dischtime >= stays.intime + pd.Timedelta(days=1)]
    assert (cohort.patients.tolist(), cohort.release) == (sorted(stays.subject_id), "MIMIC-III demo")
    assert set(stays.dbsource) >= {"carevue", "metavision"}

    rows = pd.read_csv(
        folder / "CHARTEVENTS.csv.gz",
        usecols=["subject_id", "itemid", "charttime", "storetime", "valuenum", "error"],
    )
    rows = rows[rows.itemid.isin([211, 220045]) & (rows.error != 1) & (rows.valuenum > 0)].merge(stays)
    rows["step"] = (pd.to_datetime(rows.charttime) - rows.intime) // pd.Timedelta(hours=2)
    late = pd.to_datetime(rows.storetime) >= rows.intime + pd.Timedelta(days=1)
    expected = rows[rows.step.between(0, 11) & ~late].groupby(["subject_id", "step"]).valuenum.mean()
    for record, patient in enumerate(cohort.patients):
        assert means(cohort, "heart_rate", record) == pytest.approx(expected[patient].to_dict(), abs=1e-3)


def test_ordinary_and_shifted_birth_dates(mimic):
    for number, born in enumerate(["2100-03-01", "2100-03-02", "1850-02-28"], 2):
        mimic.patient(number, person={"dob": f"{born} 00:00:00"})
    cohort = mimic.load()["oud"]
    assert cohort.patients.tolist() == [1, 2, 4]
    assert cohort.records.demographics["age"].tolist() == [70, 50, 91.4]
    assert cohort.attributes["age"].tolist() == ["70-79", "50-59", "90+"]


def test_both_sets_of_items_and_the_error_column(mimic):
    mimic.chart(1, 211, 3, 60, icustay_id=None)
    mimic.chart(1, 220045, 3, 80, error=0, icustay_id=100.0)
    mimic.chart(1, 220045, 3, 200, error=1)
    # 677 and 679 are converted copies.
    for item, value in [(676, 38), (678, 98.6), (677, 30), (679, 80)]:
        mimic.chart(1, item, 3, value)
    cohort = mimic.load()["oud"]
    assert (means(cohort, "heart_rate"), means(cohort, "temperature")) == ({1: 70}, {1: 37.5})
    assert cohort.counts["Chart rows dropped as marked in error"] == 1


def test_codes_are_icd9(mimic):
    mimic.patient(2)
    mimic.diagnosis(2, "2930", 9)
    mimic.diagnosis(1, None, 9)
    assert labels(mimic.load()["delirium"]) == {1: 0, 2: 1}


def test_the_release_is_named_and_the_overlap_remarked_on(mimic):
    carevue = mimic.load()["oud"]
    mimic.patient(2, stay={"dbsource": "metavision"})
    full = mimic.load()["oud"]
    assert (carevue.release, full.release) == ("MIMIC-III CareVue", "MIMIC-III full")
    assert [any("MIMIC-IV" in remark for remark in each.remarks) for each in (carevue, full)] == [False, True]


def test_notes_by_category(mimic):
    def note(category, hours, timed=True, **columns):
        times = {"chartdate": at(hours)[:10], "charttime": at(hours) if timed else None}
        text = f"{category.strip()} {hours}"
        mimic.add("noteevents", subject_id=1, hadm_id=10, category=category, text=text, **times, **columns)

    note("Physician ", 20)
    note("Nursing/other", 2)
    note("Nursing/other", 3, iserror=1)
    # A bare date is the end of its day: inside the window on the first day, and past it on the second.
    note("ECG", 1, timed=False)
    note("Echo", 16, timed=False)
    note("Discharge summary", 5, timed=False)
    assert mimic.load()["oud"].records.notes == ["Nursing/other 2\n\nECG 1\n\nPhysician 20"]
    chosen = mimic.load(note_categories="physician", discharge_summaries=True)["oud"]
    assert chosen.records.notes == ["Physician 20\n\nDischarge summary 5"]
    with pytest.raises(UserError, match="Did you mean 'Nursing'"):
        mimic.load(note_categories="Nursng")
    with pytest.raises(UserError, match="note_categories asks for 'Nursing', but no note"):
        mimic.load(note_categories="Nursing")


def test_a_note_stored_after_the_window_closed_is_no_input(mimic):
    for text, stored in [("Early", 3), ("Signed late", 60)]:
        times = {"chartdate": at(2)[:10], "charttime": at(2), "storetime": at(stored)}
        mimic.add("noteevents", subject_id=1, category="Radiology", text=text, **times)
    assert mimic.load()["oud"].records.notes == ["Early"]
    assert mimic.load(known_at="charttime")["oud"].records.notes == ["Early\n\nSigned late"]
