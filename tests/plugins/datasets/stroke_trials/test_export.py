import json

import numpy as np
import pandas as pd
import pytest

from fairbench import MATCH, MISMATCH, UNKNOWN, UserError
from fairbench_plugins.datasets.stroke_trials.loader import StrokeTrials
from tests.plugins.datasets.stroke_trials.test_study_records import study

FILES = {
    "patients": "patient_id,age,gender,race\n007,71,Female,Black\n7,90,Male,\n8,50,Male,White\n",
    "codes": "kind,code,level_1,level_2,level_3,description\n"
    "diagnosis,434,Circulatory,Stroke,Infarct,Cerebral artery occlusion\ndrug,434,Blood agents,,,Aspirin\n",
    "visits": "patient_id,date,kind,code\n"
    "007,2021-03-25,diagnosis,434\n007,2020-12-31,drug,434\n007,2020-12-31,drug,434\n8,2021-01-01,drug,434\n",
    "measurements": "patient_id,name,date,value\n007,nihss,2021-03-26,4\n007,NIHSS,2021-03-25,12\n",
    "notes": "patient_id,text\n7,Weak arm.\n7,Improving.\n",
    "criteria": "criterion_id,trial,kind,text\na,T,inclusion,Age 18 or more\nb,T,exclusion,Coma\n",
    "labels": "patient_id,criterion_id,label\n7,b,unknown\n007,a,match\n007,b,mismatch\n7,a,Match\n",
}


@pytest.fixture
def load(tmp_path):
    def write_and_load(**changed):
        for name, text in (FILES | changed).items():
            if text is not None:
                (tmp_path / f"{name}.csv").write_text(text)
        return StrokeTrials().load(tmp_path)["matching"]

    return write_and_load


def test_a_small_export_by_hand(load):
    cohort = load()
    records = cohort.records
    assert cohort.labels.tolist() == [MATCH, MISMATCH, MATCH, UNKNOWN]
    assert cohort.patients.tolist() == ["007", "007", "7", "7"]
    assert records.attributes.to_numpy().tolist() == [["Black", "Female"], ["Missing", "Male"]]
    assert records.demographics["age"].tolist() == [71, 90]
    np.testing.assert_equal(records.static["nihss"].to_numpy(), [4, np.nan])
    assert records.notes == ["", "Weak arm.\nImproving."]
    assert records.codes[["record", "visit", "kind", "level_1", "level_2"]].to_numpy().tolist() == [
        [0, 0, "drug", "Blood agents", "Aspirin"],
        [0, 1, "diagnosis", "Circulatory", "Stroke"],
    ]
    assert cohort.criteria.table["depends_on"].tolist() == ["age", ""]
    assert cohort.criteria.trial_rule == "all_satisfied"
    assert [step.remaining for step in cohort.flow] == [3, 2]
    assert list(cohort.counts.values()) == [1, 1, 0]


def test_files_as_a_spreadsheet_saves_them(load):
    clean, saved = load(), {}
    for name, text in FILES.items():
        header, _, body = text.partition("\n")
        saved[name] = f"\ufeffExport\n\n{header.upper()}\n{body}\n".replace(",", ";").replace("\n", "\r\n")
    other = load(**saved | {"notes": FILES["notes"]})
    assert other.labels.tolist() == clean.labels.tolist()
    for part in ("codes", "static", "attributes"):
        pd.testing.assert_frame_equal(getattr(other.records, part), getattr(clean.records, part))


def test_criteria_from_the_registry(load, tmp_path):
    record = study("Inclusion Criteria:\n* Stroke\nExclusion Criteria:\n* Pregnant", "NCT1")
    (tmp_path / "NCT1.json").write_text(json.dumps(record))
    labels = "patient_id,criterion_id,label\n8,NCT1-I1,match\n8,NCT1-E1,mismatch\n"
    cohort = load(criteria=None, labels=labels, notes=None, measurements=None)
    assert cohort.criteria.table.to_numpy().tolist() == [
        ["NCT1", "inclusion", "Stroke", ""],
        ["NCT1", "exclusion", "Pregnant", "age,gender"],
    ]
    (tmp_path / "again.json").write_text(json.dumps(record))
    with pytest.raises(UserError, match="NCT1 are given twice"):
        load(labels=labels)


@pytest.mark.parametrize(
    ("name", "row", "message"),
    [
        ("patients", "8,50,Male,White", r"patients.csv, row 5.*listed twice"),
        ("patients", "9,old,Male,White", r"row 5, column 'age'"),
        ("codes", "drug,434,,,,Other", r"codes.csv, row 4.*listed twice"),
        ("codes", "drug,1,,,,", r"row 4, column 'description' is empty"),
        ("visits", "9,2021-01-01,drug,434", r"visits.csv, row 6.*not in the patients table"),
        ("visits", "8,2021-01-01,drug,1", r"row 6.*not in the codes table"),
        ("visits", "8,2021-01-01,device,434", "one of diagnosis, drug, procedure"),
        ("visits", "8,soon,drug,434", r"row 6, column 'date'"),
        ("measurements", "007,nihss,2021-03-26,5", r"row 4.*another value"),
        ("measurements", "8,nihss,2021-03-26,high", r"row 4, column 'value'"),
        ("criteria", "c,T,both,Adult", "one of inclusion, exclusion"),
        ("labels", "8,a,1", "no label for b"),
        ("labels", "8,a,1\n8,b,0", "one of match, mismatch, unknown"),
        ("labels", "8,z,match", "no criterion 'z'"),
        ("labels", "7,a,mismatch", r"labels.csv, row 6.*listed twice"),
    ],
)
def test_a_bad_row_is_named(load, name, row, message):
    with pytest.raises(UserError, match=message):
        load(**{name: f"{FILES[name]}{row}\n"})


@pytest.mark.parametrize("name", ["patients", "codes", "visits", "criteria", "labels"])
def test_a_missing_file_is_named(load, name):
    with pytest.raises(UserError, match=f"{name}.csv"):
        load(**{name: None})
