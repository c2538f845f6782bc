import json
import re
from contextlib import suppress

import numpy as np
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


def split(read, inclusion, exclusion="* Pregnant"):
    criteria = read(study(f"Inclusion Criteria:\n\n{inclusion}\n\nExclusion Criteria:\n\n{exclusion}"))
    return [criteria.loc[criteria["kind"] == kind, "text"].tolist() for kind in ("inclusion", "exclusion")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("* Adult\n* Any one of these:\n* TIA\n* Stroke", ["Adult", "Any one of these: TIA; Stroke"]),
        ("1. Either:\n\n* TIA\n* Stroke\n\n2. Adult", ["Either: TIA; Stroke", "Adult"]),
        ("1. Two of:\na) TIA\nb) Gout\nc) Stroke\n2. Adult", ["Two of: TIA; Gout; Stroke", "Adult"]),
        ("Meets one of the following\n\n* TIA\n* Stroke", ["Meets one of the following: TIA; Stroke"]),
        ("* One of:\n* TIA;\n* Stroke\n* Adult", ["One of: TIA; Stroke", "Adult"]),
        ("* One of:\n* TIA,\n* Gout, or\n* Stroke\n* Adult", ["One of: TIA, Gout, or Stroke", "Adult"]),
        ("* TIA OR\n* Stroke\n* Adult", ["TIA OR Stroke", "Adult"]),
        ("* TIA\n\nOR\n\n* Stroke\n\nAND\n\n* Adult", ["TIA OR Stroke", "Adult"]),
        ("* TIA\n* or stroke\n* Oral intake", ["TIA or stroke", "Oral intake"]),
        ("Must have none of these:\n* TIA\n* Gout", ["Must have none of these: TIA; Gout"]),
    ],
)
def test_alternatives_are_one_inclusion(read, text, expected):
    assert split(read, text)[0] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Anyone who meets any of the following is excluded:\n\n* TIA or\n* Gout", ["TIA or", "Gout"]),
        ("* Any of the following conditions:\n* TIA; and\n* Gout", ["TIA; and", "Gout"]),
        ("In the past year:\n\n* TIA\n* Gout", ["In the past year: TIA", "In the past year: Gout"]),
        ("Both of these:\n\n* TIA\n* Gout", ["Both of these: TIA; Gout"]),
        ("* TIA AND\n* Gout\n* Pregnant", ["TIA AND Gout", "Pregnant"]),
    ],
)
def test_exclusions_are_separate_unless_they_hold_only_together(read, text, expected):
    assert split(read, "* Adult", text)[1] == expected


@pytest.mark.parametrize(
    "nothing",
    ["* None", "none.", "N/A", "\\-", "There are no exclusion criteria.", "No exclusion criteria", ""],
)
def test_lead_ins_headings_and_words_for_nothing_are_no_criteria(read, nothing):
    text = (
        "To take part, a person must\nmeet all of the following:\n\nWeight\n\n1. Over 40 kg\n\n"
        "Note: in light clothes.\n\nAble to walk.\n\n* Adult\n\nOther protocol-defined criteria may apply."
    )
    expected = ["Weight: Over 40 kg Note: in light clothes.", "Able to walk.", "Adult"]
    assert split(read, text, nothing) == [expected, []]


def test_the_only_named_cohort_stays_with_its_criteria(read):
    text = "* Adult\n\nAdditional inclusion criteria for the MRI substudy:\n\n* No metal implant"
    assert split(read, text)[0] == ["Adult", "Additional for the MRI substudy: No metal implant"]
    assert split(read, "* Adult\n\nPart 2 only\n\n* TIA")[0] == ["Adult", "Part 2 only: TIA"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Inclusion criteria for cases:\n* TIA\nInclusion criteria (controls)\n* No TIA", "between cohorts"),
        ("Arm A - Inclusion criteria:\n* TIA\nArm B - Inclusion criteria:\n* No TIA", "between cohorts"),
        ("Patients:\n\n* TIA\n\nHealthy volunteers:\n\n* No TIA", "between cohorts"),
        ("* Cohort 1:\n  * TIA\n* Cohort 2:\n  * No TIA", "between cohorts"),
        ("* TIA\nExclusion Criteria:\n* Gout\nDonors\nInclusions Criteria:\n* No TIA", "a second cohort"),
        ("* One of:\n* TIA\n* Stroke\n* Gives consent", "where the list under 'One of' ends"),
        ("* One of:\n* A\n* B\n* C\n* D\n* E", "where the list under 'One of' ends"),
    ],
)
def test_several_cohorts_and_lists_with_no_clear_end_are_refused(read, text, cause):
    with pytest.raises(UserError, match=rf"{cause}.*criteria\.csv"):
        split(read, text)


def test_no_words_of_a_criterion_are_lost_or_change_sides(read):
    random = np.random.default_rng(0)
    shapes = ["* {}", "1. {}", "  - {}", "{}", "{}:", "* {}:", "* {} or", "OR", "", "* One of {}:", "a) {};"]
    answered = 0
    for _ in range(200):
        lines = [[random.choice(shapes).format(f"{side}{n}x") for n in range(5)] for side in "IE"]
        with suppress(UserError):
            for given, found in zip(lines, split(read, *map("\n".join, lines)), strict=True):
                assert set(re.findall(r"[IE]\dx", str(given))) == set(re.findall(r"[IE]\dx", str(found)))
            answered += 1
    assert answered > 100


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
