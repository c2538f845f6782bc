"""Simulated patients as the files of the MIMIC-III CareVue subset, which has no bedside assessments."""

from collections.abc import Iterator

import numpy as np

from ..simulation import mimic
from ..simulation.patients import Batch
from ..simulation.people import DAY
from ..simulation.writing import Sheet, dates
from . import Mimic3Settings
from .loader import Mimic3Loader

THREE_CENTURIES = 109_573 * DAY
HEADERS = {
    "PATIENTS": "gender dob dod dod_hosp dod_ssn expire_flag",
    "ADMISSIONS": "hadm_id admittime dischtime deathtime admission_type admission_location "
    "discharge_location insurance language religion marital_status ethnicity edregtime edouttime diagnosis "
    "hospital_expire_flag has_chartevents_data",
    "ICUSTAYS": "hadm_id icustay_id dbsource first_careunit last_careunit first_wardid last_wardid intime "
    "outtime los",
    "DIAGNOSES_ICD": "hadm_id seq_num icd9_code",
    "SERVICES": "hadm_id transfertime prev_service curr_service",
    "CHARTEVENTS": "hadm_id icustay_id itemid charttime storetime cgid value valuenum valueuom warning error "
    "resultstatus stopped",
    "LABEVENTS": "hadm_id itemid charttime value valuenum valueuom flag",
    "NOTEEVENTS": "hadm_id chartdate charttime storetime category description cgid iserror text",
}


def tables(batch: Batch) -> Iterator[Sheet]:
    for name, columns in _tables(mimic.shifted(batch)):
        yield Sheet(f"{name}.csv.gz", ["row_id", "subject_id", *HEADERS[name].split()], columns, "row_id")


def _tables(batch: Batch) -> Iterator[tuple[str, mimic.Columns]]:
    people, notes, lists = batch.people, batch.notes, Mimic3Loader(Mimic3Settings()).lists
    hidden_birth = people["admitted"].dt.normalize() - THREE_CENTURIES
    lives = {
        "dob": people["born"].mask(people["age"] > mimic.OLDEST_SHOWN, hidden_birth),
        "dod": people["death"].dt.normalize(),
        "expire_flag": people["death"].notna().astype(int),
    }
    yield "PATIENTS", {**mimic.patients(people), **lives}
    admissions = mimic.admissions(batch, emergency="EMERGENCY", died="DEAD/EXPIRED")
    yield "ADMISSIONS", {**admissions, "ethnicity": mimic.origins(batch, unknown="UNKNOWN/NOT SPECIFIED")}
    yield "ICUSTAYS", {**mimic.icustays(batch, "icustay_id"), "dbsource": "carevue"}
    yield "DIAGNOSES_ICD", {**mimic.diagnoses(batch), "icd9_code": batch.diagnoses["icd9"]}
    yield "SERVICES", mimic.services(batch)
    yield "CHARTEVENTS", mimic.events(batch, list(lists.each_item(lists.chartevents)), "icustay_id")
    yield "LABEVENTS", mimic.events(batch, list(lists.each_item(lists.labevents)))
    written = {
        "chartdate": dates(notes["time"]),
        "charttime": notes["time"].mask(notes["is_summary"]),
        "category": np.where(notes["is_summary"], "Discharge summary", "Nursing/other"),
        "description": "Report",
        "text": notes["text"],
    }
    yield "NOTEEVENTS", {**mimic.charted(notes), **written}
