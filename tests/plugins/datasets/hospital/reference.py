"""MIMIC-IV's default cohort in plain chunked pandas. It shares no code and no list with the loader."""

import numpy as np
import pandas as pd

UNITS = ["Surgical Intensive Care Unit (SICU)", "Trauma SICU (TSICU)"]
HAIR = 1e-9
CHART = {
    "heart_rate": ([220045], HAIR, 300 - HAIR),
    "systolic_bp": ([220050, 220179, 225309], HAIR, 400 - HAIR),
    "diastolic_bp": ([220051, 220180, 225310], HAIR, 300 - HAIR),
    "mean_bp": ([220052, 220181, 225312], HAIR, 300 - HAIR),
    "respiratory_rate": ([220210, 224690], HAIR, 70 - HAIR),
    "temperature": ([223762, 223761], 10 + HAIR, 50 - HAIR),
    "oxygen_saturation": ([220277], HAIR, 100),
    "arterial_base_excess": ([224828], -25, 25),
    "arterial_pco2": ([220235], HAIR, 200),
    "arterial_po2": ([220224], HAIR, 700),
    "arterial_ph": ([223830], 6.3, 8.4),
    "fingerstick_glucose": ([225664], HAIR, 2000),
}
LABS = {
    "urea_nitrogen": ([51006], HAIR, 250),
    "creatinine": ([50912], 0.1, 60),
    "ionized_calcium": ([50808], 0.5, 2),
    "chloride": ([50902], 50, 175),
    "glucose": ([50931], HAIR, 2000),
    "anion_gap": ([50868], 0, 50),
    "bicarbonate": ([50882], HAIR, 60),
    "magnesium": ([50960], HAIR, 20),
    "phosphorus": ([50970], 0.5, 20),
    "potassium": ([50971], HAIR, 12),
    "sodium": ([50983], 50, 225),
    "hematocrit": ([51221], HAIR, 75),
    "hemoglobin": ([51222], HAIR, 25),
    "platelets": ([51265], 0, 2000),
    "white_cells": ([51301, 51300], 0, 1000),
}
FAHRENHEIT, ASSESSMENT = 223761, 228332
DELIRIUM = {9: ["2930", "2931", "29011", "2903", "29041", "29281"], 10: ["F05"]}
KEYS = ["subject_id", "step", "variable"]


def extract(folder):
    """Delirium labels by patient, and means by patient, step and variable."""
    stays = first_stays(folder)
    positive, sums = set(), []
    for path, variables in (("icu/chartevents.csv.gz", CHART), ("hosp/labevents.csv.gz", LABS)):
        items = pd.DataFrame(
            [(item, name, low, high) for name, (ids, low, high) in variables.items() for item in ids],
            columns=["itemid", "variable", "low", "high"],
        )
        columns = ["subject_id", "itemid", "charttime", "storetime", "valuenum"]
        if variables is CHART:
            columns += ["stay_id", "value"]
        for rows in pd.read_csv(folder / path, usecols=columns, dtype={"value": str}, chunksize=1_000_000):
            rows = rows[rows.subject_id.isin(stays.subject_id)]
            if variables is CHART:
                assessed = rows[(rows.itemid == ASSESSMENT) & (rows.value == "Positive")]
                positive |= set(assessed.stay_id)
            sums.append(binned(rows.merge(items).merge(stays[["subject_id", "intime"]])))
    totals = pd.concat(sums).groupby(KEYS).sum()
    codes = pd.read_csv(folder / "hosp/diagnoses_icd.csv.gz", dtype={"icd_code": str})
    coded = pd.concat(codes[(codes.icd_version == v) & codes.icd_code.isin(c)] for v, c in DELIRIUM.items())
    labels = stays.hadm_id.isin(coded.hadm_id) | stays.stay_id.isin(positive)
    return labels.set_axis(stays.subject_id).astype(int), totals["sum"] / totals["count"]


def first_stays(folder):
    stays = pd.read_csv(folder / "icu/icustays.csv.gz", parse_dates=["intime"])
    stays = stays[stays.first_careunit.isin(UNITS)].merge(pd.read_csv(folder / "hosp/patients.csv.gz"))
    stays = stays[stays.anchor_age + stays.intime.dt.year - stays.anchor_year >= 50]
    stays = stays.sort_values(["subject_id", "intime"]).drop_duplicates("subject_id")
    stays = stays.merge(pd.read_csv(folder / "hosp/admissions.csv.gz", parse_dates=["dischtime"]))
    return stays[stays.dischtime >= stays.intime + pd.Timedelta(hours=24)]


def binned(rows):
    hours = (pd.to_datetime(rows.charttime) - rows.intime) / pd.Timedelta(hours=1)
    fahrenheit = rows.itemid == FAHRENHEIT
    in_range = ~fahrenheit | rows.valuenum.between(70, 120, inclusive="neither")
    values = rows.valuenum.mask(fahrenheit, (rows.valuenum - 32) / 1.8)
    late = pd.to_datetime(rows.storetime) >= rows.intime + pd.Timedelta(hours=24)
    kept = (hours >= 0) & (hours < 24) & ~late & in_range & values.between(rows.low, rows.high)
    rows = rows.assign(step=(hours // 2).astype(int), converted=values)[kept]
    return rows.groupby(KEYS).converted.agg(["sum", "count"])


def assert_same_means(found, expected):
    """Both are indexed by patient, step and variable."""
    found, expected = found.sort_index(), expected.sort_index()
    assert found.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-5)
