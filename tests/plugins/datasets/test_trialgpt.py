import numpy as np
import pandas as pd
import pytest

from fairbench import MATCH, MISMATCH, UNKNOWN, UserError
from fairbench_plugins.datasets.trialgpt.cases import age_and_gender
from fairbench_plugins.datasets.trialgpt.loader import TrialGpt

MADE_UP = pd.DataFrame(
    {
        "patient_id": ["b", "b", "b", "a", "a", "a", "a"],
        "note": ["0. A 30 yo man.\n1. Has a cough."] * 3 + ["0. A 6-month-old girl."] * 4,
        "trial_id": "NCT1",
        "criterion_type": ["inclusion"] * 2 + ["exclusion"] * 4 + ["inclusion"],
        "criterion_text": ["Cough", "Fever", "Asthma", "Asthma", "Rash", None, "Cough"],
        "expert_eligibility": [
            *("included", "not included", "excluded", "not excluded"),
            *("not applicable", "excluded", "not enough information"),
        ],
    }
)


@pytest.mark.parametrize("form", ["frame", "folder", "dataset"])
def test_pairs_by_hand(form, tmp_path):
    source = MADE_UP
    if form == "folder":
        MADE_UP.to_parquet((source := tmp_path) / "annotations.parquet")
    if form == "dataset":
        import datasets

        datasets.Dataset.from_pandas(MADE_UP).save_to_disk(source := tmp_path)
    cohort = TrialGpt().load(source)["matching"]
    assert cohort.labels.tolist() == [MATCH, MISMATCH, MATCH, MISMATCH, UNKNOWN, UNKNOWN]
    assert cohort.patients.tolist() == list("bbbaaa")
    assert (
        cohort.criteria.table["text"][cohort.criterion].tolist()
        == MADE_UP["criterion_text"].dropna().tolist()
    )
    assert cohort.records.notes == ["A 30 yo man.\nHas a cough.", "A 6-month-old girl."]
    assert cohort.records.demographics.to_numpy().tolist() == [[30, "Male"], [0.5, "Female"]]
    assert cohort.counts["Pairs with no criterion text"] == 1


def test_one_id_with_two_cases_is_refused():
    with pytest.raises(UserError, match="different note"):
        TrialGpt().load(MADE_UP.assign(patient_id="a"))


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("A 66yo female with a cough.\nHer 70-year-old husband is a healthy man.", (66, "Female")),
        ("A 21-year-old student has a rash.\nHis brother had one too.", (21, "Male")),
        ("A 10 year old child has a rash.\nHis mother says that she is worried.", (10, None)),
        ("A group of 14 workers plans a trip.\nOne says that she is pregnant.", (np.nan, None)),
    ],
)
def test_age_and_gender(case, expected):
    np.testing.assert_equal(age_and_gender(case), expected)


def test_the_real_annotations(open_data):
    cohort = TrialGpt().load(open_data("trialgpt-criterion-annotations"))["matching"]
    assert [step.remaining for step in cohort.flow] == [1015, 1014]
    assert np.bincount(cohort.labels).tolist() == [506, 160, 348]
    assert (len(cohort.records), cohort.criteria.table["trial"].nunique()) == (53, 103)
    assert cohort.records.demographics.isna().sum().tolist() == [1, 1]
