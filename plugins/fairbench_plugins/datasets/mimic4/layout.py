"""Simulated patients as the files of MIMIC-IV 3.1 and MIMIC-IV-Note."""

from collections.abc import Iterator

import pandas as pd

from ..simulation import mimic
from ..simulation.patients import Batch
from ..simulation.writing import Sheet, dates
from . import Mimic4Settings
from .loader import Mimic4Loader

FIRST_YEAR = 2008
UNITS = {
    "SICU": "Surgical Intensive Care Unit (SICU)",
    "TSICU": "Trauma SICU (TSICU)",
    "MICU": "Medical Intensive Care Unit (MICU)",
}
HEADERS = {
    "hosp/patients": "subject_id gender anchor_age anchor_year anchor_year_group dod",
    "hosp/admissions": "subject_id hadm_id admittime dischtime deathtime admission_type admit_provider_id "
    "admission_location discharge_location insurance language marital_status race edregtime edouttime "
    "hospital_expire_flag",
    "hosp/diagnoses_icd": "subject_id hadm_id seq_num icd_code icd_version",
    "hosp/services": "subject_id hadm_id transfertime prev_service curr_service",
    "hosp/labevents": "labevent_id subject_id hadm_id specimen_id itemid order_provider_id charttime "
    "storetime value valuenum valueuom ref_range_lower ref_range_upper flag priority comments",
    "icu/icustays": "subject_id hadm_id stay_id first_careunit last_careunit intime outtime los",
    "icu/chartevents": "subject_id hadm_id stay_id caregiver_id charttime storetime itemid value valuenum "
    "valueuom warning",
    "note/radiology": "note_id subject_id hadm_id note_type note_seq charttime storetime text",
    "note/discharge": "note_id subject_id hadm_id note_type note_seq charttime storetime text",
}


def tables(batch: Batch) -> Iterator[Sheet]:
    for name, columns in _tables(mimic.shifted(batch)):
        serial = "labevent_id" if name == "hosp/labevents" else None
        yield Sheet(f"{name}.csv.gz", HEADERS[name].split(), columns, serial)


def _tables(batch: Batch) -> Iterator[tuple[str, mimic.Columns]]:
    people, lists = batch.people, Mimic4Loader(Mimic4Settings()).lists
    years_since_anchor = people["patient"] % 4
    anchor_age = people["age"] - years_since_anchor
    true_anchor_year = (people["start"] - mimic.SHIFT).dt.year - years_since_anchor
    period = true_anchor_year - (true_anchor_year - FIRST_YEAR) % 3
    patients = {
        **mimic.patients(people),
        "anchor_age": anchor_age.mask(anchor_age > mimic.OLDEST_SHOWN, 91),
        "anchor_year": people["start"].dt.year - years_since_anchor,
        "anchor_year_group": period.astype(str) + " - " + (period + 2).astype(str),
        "dod": dates(people["death"]),
    }
    yield "hosp/patients", patients

    admissions = mimic.admissions(batch, emergency="EW EMER.", died="DIED")
    yield "hosp/admissions", {**admissions, "race": mimic.origins(batch, unknown="UNKNOWN")}
    yield "hosp/services", mimic.services(batch)
    diagnoses = batch.diagnoses
    codes = {"icd_code": diagnoses["code"], "icd_version": diagnoses["version"]}
    yield "hosp/diagnoses_icd", {**mimic.diagnoses(batch), **codes}
    stays = mimic.icustays(batch, "stay_id")
    units = stays["first_careunit"].map(UNITS)
    yield "icu/icustays", {**stays, "first_careunit": units, "last_careunit": units}

    yield "hosp/labevents", mimic.events(batch, list(lists.each_item(lists.labevents)))
    chart = mimic.events(batch, list(lists.each_item(lists.chartevents)), "stay_id")
    yield "icu/chartevents", {**chart, "warning": 0}
    assessed = batch.assessments
    answers = {"itemid": lists.assessment.items[0], "value": assessed["answer"], "warning": 0}
    yield "icu/chartevents", {**mimic.charted(assessed, "stay_id"), **answers}

    yield "note/radiology", _notes(batch.notes[~batch.notes["is_summary"]], "RR")
    yield "note/discharge", _notes(batch.notes[batch.notes["is_summary"]], "DS")


def _notes(notes: pd.DataFrame, kind: str) -> mimic.Columns:
    sequence = notes.groupby("patient").cumcount() + 1
    return {
        **mimic.charted(notes),
        "note_id": notes["patient"].astype(str) + f"-{kind}-" + sequence.astype(str),
        "note_type": kind,
        "note_seq": sequence,
        "text": notes["text"],
    }
