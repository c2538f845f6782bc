"""The columns that the simulated MIMIC-III and MIMIC-IV have in common."""

from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from .patients import Batch, index_admission
from .people import DAY
from .physiology import VARIABLES

Columns = dict[str, Any]

# MIMIC's dates lie in the future. A whole number of days keeps every time of day.
SHIFT = 50_000 * DAY
OLDEST_SHOWN = 89
FIRST_STAY = 200_000_000
ORIGINS = {
    "White": "WHITE",
    "Black": "BLACK/AFRICAN AMERICAN",
    "Hispanic": "HISPANIC OR LATINO",
    "Asian": "ASIAN - CHINESE",
    "Other": "OTHER",
}


def shifted(batch: Batch) -> Batch:
    frames = [getattr(batch, table.name) for table in fields(batch)]
    return Batch(
        *(f.assign(**{name: f[name] + SHIFT for name in f.select_dtypes("datetime")}) for f in frames)
    )


def patients(people: pd.DataFrame) -> Columns:
    return {"subject_id": people["patient"], "gender": np.where(people["female"], "F", "M")}


def admissions(batch: Batch, *, emergency: str, died: str) -> Columns:
    rows = batch.admissions
    return {
        **_keys(rows),
        "admittime": rows["admitted"],
        "dischtime": rows["discharged"],
        "deathtime": rows["discharged"].where(rows["died"]),
        "admission_type": np.where(rows["planned"], "ELECTIVE", emergency),
        "discharge_location": np.where(rows["died"], died, "HOME"),
        "insurance": _of_each_admission(batch, "insurance"),
        "hospital_expire_flag": rows["died"].astype(int),
    }


def origins(batch: Batch, *, unknown: str) -> pd.Series:
    return _of_each_admission(batch, "origin").map({**ORIGINS, "Unknown": unknown})


def services(batch: Batch) -> Columns:
    rows = batch.admissions
    # Some medical patients board in surgical units.
    surgical = rows["unit"].isin(["SICU", "TSICU"]) & (rows["patient"] % 10 > 0)
    return {
        **_keys(rows),
        "transfertime": rows["admitted"],
        "curr_service": np.where(surgical, "SURG", "MED"),
    }


def diagnoses(batch: Batch) -> Columns:
    return {**_keys(batch.diagnoses), "seq_num": batch.diagnoses.groupby("admission").cumcount() + 1}


def icustays(batch: Batch, stay_column: str) -> Columns:
    rows = batch.admissions[batch.admissions["unit"] != "ward"]
    return {
        **_keys(rows),
        stay_column: FIRST_STAY + rows["admission"],
        "first_careunit": rows["unit"],
        "last_careunit": rows["unit"],
        "intime": rows["start"],
        "outtime": rows["end"],
        "los": ((rows["end"] - rows["start"]) / DAY).round(4),
    }


def charted(rows: pd.DataFrame, stay_column: str | None = None) -> Columns:
    """The ids and time of rows that belong to the index admission."""
    admission = index_admission(rows["patient"])
    stay = {stay_column: FIRST_STAY + admission} if stay_column else {}
    return {"subject_id": rows["patient"], "hadm_id": admission, **stay, "charttime": rows["time"]}


def events(batch: Batch, items: list[tuple[int, str, str]], stay_column: str | None = None) -> Columns:
    """The measurements that a table has items for, each under the first item of its variable and unit."""
    ids = np.zeros((len(VARIABLES), 2), np.int64)
    for item, name, unit in reversed(items):
        ids[VARIABLES.index(name), int(unit == "F")] = item
    rows = batch.measurements
    item_ids = ids[rows["variable"].cat.codes, rows["fahrenheit"].astype(int)]
    rows = rows[item_ids > 0]
    values = {"value": rows["value"], "valuenum": rows["value"]}
    return {**charted(rows, stay_column), "itemid": item_ids[item_ids > 0], **values}


def _keys(rows: pd.DataFrame) -> Columns:
    return {"subject_id": rows["patient"], "hadm_id": rows["admission"]}


def _of_each_admission(batch: Batch, column: str) -> pd.Series:
    return batch.admissions["patient"].map(batch.people.set_index("patient")[column])
