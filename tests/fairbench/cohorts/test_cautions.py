from dataclasses import replace

import numpy as np
import pandas as pd

import fairbench
from fairbench import Cohort, Records, Series
from fairbench.cohorts.cautions import cautions, counted


def cohort(**parts):
    groups = pd.DataFrame({"sex": ["F", "M"] * 50})
    records = Records(patient_ids=np.arange(100), **{"attributes": groups, "demographics": groups, **parts})
    return Cohort(records=records, labels=np.arange(100) % 2, record=np.arange(100))


def test_patients_whose_chart_is_lost_are_counted_although_they_have_laboratory_values():
    values = np.full((100, 12, 3), np.nan, dtype=np.float32)
    values[:, :, 0], values[:, 3, 1], values[:50, 5, 2] = 80, 140, 2
    variables = ("pulse", "sodium", "lactate")
    assert cautions(cohort(series=Series(values, variables))) == []
    values[70:, :, 0] = np.nan
    assert cautions(cohort(series=Series(values, variables))) == [
        "30 of 100 patients have no measurement of any regularly charted variable (pulse)."
    ]


def test_absent_notes_blank_columns_and_one_age_band_are_named():
    static = pd.DataFrame({"weight": [70] * 5 + [np.nan] * 95})
    children = pd.DataFrame({"age": ["<30"] * 100})
    notes, blank, band = cautions(
        cohort(static=static, notes=["Well."] * 60 + [""] * 40, attributes=children)
    )
    assert notes == "40 of 100 patients have no note."
    assert blank.endswith(": weight.")
    assert "dataset.age_bands" in band


def test_what_a_loader_counted_is_summed_by_kind():
    counts = {"Impossible: pulse": 1000, "Impossible: sodium": 2, "Late": 3, "Early": 0}
    assert counted(replace(cohort(), counts=counts))[0].endswith(": Impossible (1,002); Late (3).")


def test_codes_for_unknown_are_counted_under_the_results_and_never_published(tmp_path):
    random = np.random.default_rng(0)
    lactate = random.normal(size=400)
    label = lactate + 1.5 * random.normal(size=400) > 0.5
    clean = pd.DataFrame({"sex": random.choice(["F", "M"], 400), "lactate": lactate, "label": label})
    coded = clean.assign(lactate=np.r_[[9999] * 4, lactate[4:]])
    before, after = (
        fairbench.run("logistic", "table", data=table, folds=2, jobs=1, out=tmp_path)
        for table in (clean, coded)
    )
    areas = [report.results[0].scores.metrics["auroc"].value for report in (before, after)]
    assert abs(areas[0] - areas[1]) < 0.01
    assert "4 in lactate" in str(after)
    assert "4 in lactate" in str(fairbench.cohort("table", data=coded))
    assert not any("lactate" in path.read_text() for path in tmp_path.glob("*.json"))
