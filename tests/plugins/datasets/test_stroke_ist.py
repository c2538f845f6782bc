import gzip

import numpy as np
import pandas as pd
import pytest

from fairbench import MATCH, MISMATCH, UNKNOWN, UserError
from fairbench_plugins.datasets.stroke_ist.loader import CATEGORIES, StrokeIst
from tests.fairbench.scoring.cohorts import levels

MADE_UP = pd.DataFrame(
    {
        **dict.fromkeys(CATEGORIES, "N"),
        "AGE": [85, 86, 40],
        "SEX": ["M", "F", "F"],
        "RDELAY": [3, 18, 37],
        "RSBP": [185, 186, 120],
        "RCONSC": ["F", "U", "D"],
        "RHEP24": ["N", "Y", None],
        "STYPE": ["TACS", "PACS", "POCS"],
        "DDIAGISC": ["Y", "N", "u"],
        "DDIAGHA": ["N", "Y", "N"],
        "DNOSTRK": "N",
        "RDATE": "paź-91",
    }
)
EXPECTED = {
    "Acute ischaemic stroke": [MATCH, MISMATCH, UNKNOWN],
    "Spontaneous intracerebral haemorrhage": [MISMATCH, MATCH, UNKNOWN],
    "Ischaemic stroke that involves the cortex": [MATCH, MISMATCH, UNKNOWN],
    "Stroke from a large-vessel occlusion in the anterior circulation": [UNKNOWN, MISMATCH, MISMATCH],
    "Age 18 to 85 years": [MATCH, MISMATCH, MATCH],
    "Can be treated within 3 hours of onset": [MATCH, MISMATCH, MISMATCH],
    "Between 18 and 36 hours since onset": [MISMATCH, MATCH, MISMATCH],
    "Systolic blood pressure above 185 mmHg": [MISMATCH, MATCH, MISMATCH],
    "Glasgow Coma Scale score of 7 or less": [MISMATCH, MATCH, UNKNOWN],
    "Heparin in the past 24 hours": [MISMATCH, MATCH, UNKNOWN],
    "Pregnant": [MISMATCH, MISMATCH, UNKNOWN],
    "NIH Stroke Scale score of 6 or more": [UNKNOWN] * 3,
}


def test_rules_by_hand_on_a_file_in_the_publishers_code_page(tmp_path):
    MADE_UP.to_csv(tmp_path / "IST_corrected.csv", index=False, encoding="cp1250")
    cohort = StrokeIst().load(tmp_path)["matching"]
    by_text = dict(zip(cohort.criteria.table["text"], cohort.labels.reshape(3, -1).T.tolist(), strict=True))
    assert {text: by_text[text] for text in EXPECTED} == EXPECTED
    assert cohort.records.codes.query("record == 0")["code"].tolist() == ["TYPE=ischaemic", "STYPE=TACS"]


def test_an_empty_folder_says_how_to_get_the_data(tmp_path):
    with pytest.raises(UserError, match="fairbench data get stroke_ist"):
        StrokeIst().load(tmp_path)


def test_the_real_trial(open_data):
    cohort = StrokeIst().load(open_data("ist"))["matching"]
    assert cohort.records.attributes["gender"].value_counts().to_dict() == {"Male": 10_407, "Female": 9028}
    assert all(name.startswith("R") or name in ("STYPE", "TYPE") for name in cohort.records.static)
    truth, _ = levels(cohort, cohort.record, np.eye(3)[cohort.labels], cohort.labels)["trial"]
    eligible = truth.labels.reshape(19_435, 6)
    assert eligible.any(0).all() and not eligible.all(0).any()

    with gzip.open(open_data("ist") / "IST_corrected.csv.gz") as file:
        raw = pd.read_csv(file, low_memory=False)
    ruled_out = (raw.DDIAGHA == "Y") | (raw.DNOSTRK == "Y") | (raw.RSBP > 185) | (raw.RDELAY > 24)
    assert eligible[:, 1].tolist() == (raw.AGE.between(18, 85) & ~ruled_out).tolist()
