"""The OMOP tables that are read, the lists that interpret them, and the export's own vocabulary."""

from pathlib import Path
from typing import Literal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from ..hospital.cells import ID, LINK, NUMBER, TEXT, TIME
from ..hospital.folder import Folder
from ..hospital.lists import Entry, Id, Lists, read_lists
from ..hospital.scanning import SourceTable

PERSON = SourceTable(
    "person",
    {
        "person_id": ID,
        "year_of_birth": NUMBER,
        **dict.fromkeys(["gender_concept_id", "race_concept_id", "ethnicity_concept_id"], LINK),
    },
    {"birth_datetime": TIME, "month_of_birth": NUMBER, "day_of_birth": NUMBER, "race_source_value": TEXT},
)
VISITS = SourceTable(
    "visit_occurrence",
    {
        "person_id": ID,
        "visit_occurrence_id": ID,
        "visit_concept_id": LINK,
        "visit_start_date": TIME,
        "visit_end_date": TIME,
    },
    {"visit_start_datetime": TIME, "visit_end_datetime": TIME, "care_site_id": LINK},
)
PROCEDURES = SourceTable(
    "procedure_occurrence",
    {"person_id": ID, "procedure_concept_id": LINK, "procedure_date": TIME},
    {"procedure_datetime": TIME, "procedure_end_date": TIME, "procedure_end_datetime": TIME},
)
MEASUREMENT, OBSERVATION = (
    SourceTable(
        name,
        {"person_id": ID, f"{name}_concept_id": LINK, f"{name}_date": TIME, "value_as_number": NUMBER},
        {
            f"{name}_datetime": TIME,
            f"{name}_source_concept_id": LINK,
            "unit_concept_id": LINK,
            "unit_source_value": TEXT,
        },
    )
    for name in ("measurement", "observation")
)
CONDITIONS = SourceTable(
    "condition_occurrence",
    {"person_id": ID, "condition_concept_id": LINK, "condition_start_date": TIME},
    {"condition_source_concept_id": LINK, "condition_source_value": TEXT, "visit_occurrence_id": LINK},
)
NOTE = SourceTable(
    "note",
    {"person_id": ID, "note_date": TIME, "note_text": TEXT},
    {
        "note_datetime": TIME,
        **dict.fromkeys(["note_title", "note_source_value"], TEXT),
        **dict.fromkeys(["note_type_concept_id", "note_class_concept_id"], LINK),
    },
)
PAYERS = SourceTable(
    "payer_plan_period",
    {"person_id": ID, "payer_plan_period_start_date": TIME, "payer_plan_period_end_date": TIME},
    {"payer_concept_id": LINK, "payer_source_value": TEXT},
)
DEATH = SourceTable("death", {"person_id": ID, "death_date": TIME})
CONCEPT = SourceTable("concept", {"concept_id": ID, "vocabulary_id": TEXT, "concept_code": TEXT})
ANCESTORS = SourceTable("concept_ancestor", {"ancestor_concept_id": ID, "descendant_concept_id": ID})

ICD_VERSIONS = {"ICD9CM": 9, "ICD10CM": 10, "ICD10": 10}


class Concepts(Entry):
    concepts: list[Id] = Field(default=[])
    loinc: list[str] = Field(default=[])
    snomed: list[str] = Field(default=[])


class Unit(Entry):
    concepts: list[Id] = Field(default=[])
    spellings: list[str] = Field(default=[])


class OmopLists(Lists):
    inpatient_visits: list[Id]
    surgery_ancestors: list[Id]
    discharge_note_concepts: list[Id]
    conditions: dict[Literal["delirium", "oud"], list[Id]]
    measurements: dict[str, Concepts]
    implied_units: dict[str, str]
    units: dict[str, Unit]


def omop_lists(override: Path | None = None) -> OmopLists:
    lists = read_lists(OmopLists, [Path(__file__).with_name("lists.toml")], override)
    lists.check_variables(lists.measurements)
    return lists


def read_vocabulary(folder: Folder, lists: OmopLists) -> pd.DataFrame:
    """`vocabulary_id` and `concept_code` by concept id: ICD, payers, and the listed measurements."""
    codes = pa.array(
        [code for each in lists.measurements.values() for code in each.loinc + each.snomed], "str"
    )
    whole = pa.array([*ICD_VERSIONS, "SOPT"])
    kept = [
        rows.filter(pc.or_(pc.is_in(rows["vocabulary_id"], whole), pc.is_in(rows["concept_code"], codes)))
        for rows in folder.scan(CONCEPT)
    ]
    return pa.concat_tables(kept).to_pandas().drop_duplicates("concept_id").set_index("concept_id")
