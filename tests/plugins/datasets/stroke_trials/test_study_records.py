import json

import pytest

from fairbench import UserError
from fairbench_plugins.datasets.stroke_trials.registry import read_studies

TEXT = r"""Inclusion Criteria:

Patients must meet all of the following:

1. Age \>= 18 years
2. Imaging shows either:

   * a carotid occlusion
   * an M1 occlusion
3. Meets no exclusion criteria
4. Treatment can start
   within 3 hours

**Key Exclusion Criteria**

* Pregnant
* Platelets &lt; 100,000
"""


def study(text, trial="NCT00000001"):
    section = {"identificationModule": {"nctId": trial}, "eligibilityModule": {"eligibilityCriteria": text}}
    return {"protocolSection": section}


@pytest.fixture
def read(tmp_path):
    def write_and_read(document):
        path = tmp_path / "study.json"
        path.write_text(document if isinstance(document, str) else json.dumps(document))
        return read_studies(path)

    return write_and_read


def test_a_record_is_split_into_numbered_criteria(read):
    criteria = read(study(TEXT))
    assert criteria["text"].tolist() == [
        "Age >= 18 years",
        "Imaging shows either: a carotid occlusion; an M1 occlusion",
        "Meets no exclusion criteria",
        "Treatment can start within 3 hours",
        "Pregnant",
        "Platelets < 100,000",
    ]
    assert criteria["kind"].tolist() == ["inclusion"] * 4 + ["exclusion"] * 2
    assert criteria["criterion_id"].iloc[[0, -1]].tolist() == ["NCT00000001-I1", "NCT00000001-E2"]


@pytest.mark.parametrize(
    "text",
    [
        "INCLUSION CRITERIA: Adult\r\nEXCLUSION CRITERIA: Pregnant",
        "* Inclusion criteria:\n\n  * Adult\n* Exclusion criteria:\n\n  * Pregnant",
        "Inclusion\n- Adult\nNon-inclusion criteria:\n- Pregnant",
        "Inclusion Criteria for cohort A:\nAdult\n\nNon inclusion criteria\n• Pregnant",
    ],
)
def test_other_styles(read, text):
    assert read(study(text))[["kind", "text"]].to_numpy().tolist() == [
        ["inclusion", "Adult"],
        ["exclusion", "Pregnant"],
    ]


def test_search_results_hold_several_studies(read):
    studies = [study(TEXT), study(TEXT, "NCT00000002")]
    assert read(studies).equals(read({"studies": studies})) and len(read(studies)) == 12


@pytest.mark.parametrize(
    "text",
    [
        "",
        "* Adult\n\nExclusion Criteria:\n* Pregnant",
        "Inclusion and Exclusion Criteria:\n* Adult",
        "Inclusion Criteria: Adult. Exclusion Criteria: Pregnant.",
        "Inclusion Criteria:\n* Adult\n\nPatients must meet none of these exclusion criteria:\n* Pregnant",
    ],
)
def test_criteria_of_unclear_kind_are_refused(read, text):
    with pytest.raises(UserError, match=r"List them in criteria\.csv"):
        read(study(text))


@pytest.mark.parametrize("document", ["{", "[" * 100_000, "3", {"studies": [1]}, study(None)], ids=range(5))
def test_other_json_is_refused(read, document):
    with pytest.raises(UserError, match=r"study\.json is not a ClinicalTrials\.gov record"):
        read(document)
