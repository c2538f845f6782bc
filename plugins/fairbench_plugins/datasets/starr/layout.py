"""Simulated patients as a STARR-like export of OMOP CDM 5.3, with only the main columns of each table."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..hospital.window import SECOND
from ..simulation.patients import CODES, FIRST_ID, Batch, index_admission
from ..simulation.people import DAY, FIRST_DAY, YEARS_OF_SURGERY
from ..simulation.writing import Sheet, dates
from .omop import OmopLists, omop_lists
from .times import is_midnight

Columns = dict[str, Any]

INPATIENT, OUTPATIENT = 9201, 9202
RACES = {"White": 8527, "Black": 8516, "Asian": 8515, "Hispanic": 8522, "Other": 8522, "Unknown": 0}
ETHNICITIES = {"Hispanic": 38003563, "Other": 0, "Unknown": 0}
NOT_HISPANIC = 38003564
PAYER_CODES = {"Medicare": "1", "Medicaid": "2", "Private": "5"}
LAST_DAY = FIRST_DAY + (YEARS_OF_SURGERY + 2) * 365 * DAY
# OMOP leaves the ids from two billion to each site.
LOCAL = [
    ("SNOMED", "operation"),
    ("SNOMED", "imaging"),
    ("LOINC", "LP21258-6"),
    *(("SOPT", code) for code in PAYER_CODES.values()),
    *(("ICD9CM", icd9) for icd9, _ in CODES.values()),
    *(("ICD10CM", icd10) for _, icd10 in CODES.values()),
]
CONCEPT_IDS = {code: 2_000_000_001 + number for number, (_, code) in enumerate(LOCAL)}


def tables(batch: Batch) -> Iterator[Sheet]:
    lists = omop_lists()
    for name, columns in _tables(batch, lists):
        serial = None if f"{name}_id" in columns or name == "death" else f"{name}_id"
        header = [serial, *columns] if serial else list(columns)
        yield Sheet(f"{name}/000000000000.csv.gz", header, columns, serial)
    if batch.people["patient"].iloc[0] == FIRST_ID:
        for name, columns in _vocabulary(lists):
            yield Sheet(f"{name}/000000000000.csv.gz", list(columns), columns)


def _tables(batch: Batch, lists: OmopLists) -> Iterator[tuple[str, Columns]]:
    people = batch.people
    yield "person", _person(people)
    dead = people[people["death"].notna()]
    yield "death", {"person_id": dead["patient"], **_when("death", dead["death"])}
    yield "payer_plan_period", _payers(people)
    yield "visit_occurrence", _visits(batch.admissions, INPATIENT)
    # A clinic visit long after the last operation shows how far the export reaches.
    seen = people.loc[people["death"].isna(), ["patient"]].assign(admitted=LAST_DAY, discharged=LAST_DAY)
    yield "visit_occurrence", _visits(seen.assign(admission=index_admission(seen["patient"]) + 9), OUTPATIENT)
    yield "procedure_occurrence", _procedures(batch.admissions)
    yield "condition_occurrence", _conditions(batch.diagnoses)
    rows = batch.measurements[batch.measurements["variable"].isin(lists.measurements)]
    saturation = rows["variable"] == "oxygen_saturation"
    concepts = {name: listed.concepts[0] for name, listed in lists.measurements.items()}
    yield "measurement", _values("measurement", rows[~saturation], concepts, lists)
    yield (
        "observation",
        _values("observation", rows[saturation], {"oxygen_saturation": CONCEPT_IDS["LP21258-6"]}, lists),
    )
    yield "note", _notes(batch.notes)


def _when(prefix: str, times: pd.Series) -> Columns:
    return {f"{prefix}_date": dates(times), f"{prefix}_datetime": times}


def _person(people: pd.DataFrame) -> Columns:
    return {
        "person_id": people["patient"],
        "gender_concept_id": np.where(people["female"], 8532, 8507),
        "year_of_birth": people["born"].dt.year,
        "birth_datetime": people["born"],
        "race_concept_id": people["origin"].map(RACES),
        "ethnicity_concept_id": people["origin"].map(ETHNICITIES).fillna(NOT_HISPANIC).astype(int),
    }


def _payers(people: pd.DataFrame) -> Columns:
    return {
        "person_id": people["patient"],
        "payer_plan_period_start_date": dates(people["start"] - 400 * DAY),
        "payer_plan_period_end_date": dates(people["start"] + 400 * DAY),
        "payer_concept_id": people["insurance"].map(PAYER_CODES).map(CONCEPT_IDS),
        "payer_source_value": people["insurance"],
    }


def _visits(rows: pd.DataFrame, concept: int) -> Columns:
    return {
        "visit_occurrence_id": rows["admission"],
        "person_id": rows["patient"],
        "visit_concept_id": concept,
        **_when("visit_start", rows["admitted"]),
        **_when("visit_end", rows["discharged"]),
        "admitting_source_concept_id": 0,
    }


def _procedures(admissions: pd.DataFrame) -> Columns:
    operated = admissions["unit"].isin(["SICU", "TSICU"])
    return {
        "person_id": admissions["patient"],
        "procedure_concept_id": np.where(operated, CONCEPT_IDS["operation"], CONCEPT_IDS["imaging"]),
        **_when("procedure", admissions["start"]),
        "visit_occurrence_id": admissions["admission"],
    }


def _conditions(rows: pd.DataFrame) -> Columns:
    return {
        "person_id": rows["patient"],
        "condition_concept_id": 0,
        **_when("condition_start", rows["time"]),
        "visit_occurrence_id": rows["admission"],
        "condition_source_value": rows["code"].map({code: _dotted(code) for code in CONCEPT_IDS}),
        "condition_source_concept_id": rows["code"].map(CONCEPT_IDS),
    }


def _values(table: str, rows: pd.DataFrame, concepts: dict[str, int], lists: OmopLists) -> Columns:
    names, codes = rows["variable"].cat.categories, rows["variable"].cat.codes
    units = [lists.units.get(lists.variables[name].unit) for name in names]
    unit_ids = np.array([unit.concepts[0] if unit else 0 for unit in units])[codes]
    # One laboratory in five reports glucose in molar units.
    molar = (rows["variable"] == "glucose") & (rows["patient"] % 5 == 0)
    others = [lists.units[unit].concepts[0] for unit in ("F", "mmol/L")]
    # Midnight itself would stand for an unknown time.
    times = rows["time"].mask(is_midnight(rows["time"]), rows["time"] + SECOND)
    return {
        "person_id": rows["patient"],
        f"{table}_concept_id": np.array([concepts.get(name, 0) for name in names])[codes],
        **_when(table, times),
        "value_as_number": rows["value"].mask(molar, rows["value"] / 18.016),
        "unit_concept_id": np.select([rows["fahrenheit"], molar], others, unit_ids),
        "visit_occurrence_id": index_admission(rows["patient"]),
    }


def _notes(rows: pd.DataFrame) -> Columns:
    return {
        "person_id": rows["patient"],
        **_when("note", rows["time"]),
        "note_title": np.where(rows["is_summary"], "Discharge Summary", "Progress Notes"),
        "note_text": rows["text"],
    }


def _vocabulary(lists: OmopLists) -> Iterator[tuple[str, Columns]]:
    concepts = {
        "concept_id": list(CONCEPT_IDS.values()),
        "vocabulary_id": [vocabulary for vocabulary, _ in LOCAL],
        "concept_code": [_dotted(code) if name.startswith("ICD") else code for name, code in LOCAL],
    }
    yield "concept", concepts
    surgery = {
        "ancestor_concept_id": lists.surgery_ancestors[0],
        "descendant_concept_id": [CONCEPT_IDS["operation"]],
    }
    yield "concept_ancestor", surgery


def _dotted(code: str) -> str:
    return f"{code[:3]}.{code[3:]}".rstrip(".")
