"""MIMIC-III's tables, ages and notes."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from fairbench import unknown_name

from ..hospital.cells import ID, LINK, NUMBER, TEXT, TIME
from ..hospital.folder import Folder
from ..hospital.groups import completed_years
from ..hospital.lists import matching
from ..hospital.mimic import ADMISSION, EVENT, KEYS, MimicLoader
from ..hospital.notes import Notes, NoteTypes
from ..hospital.scanning import Reader, SourceTable
from ..hospital.window import end_of_day
from . import TASKS, Mimic3Settings

NOTEEVENTS = SourceTable(
    "noteevents",
    {"subject_id": ID, "hadm_id": LINK, "chartdate": TIME, "charttime": TIME, "category": TEXT, "text": TEXT},
    optional={"iserror": TEXT},
)
# The birth of anyone over 89 is put 300 years before their first admission. Their true median age is 91.4.
SHIFTED_FROM, SHIFTED_AGE = 200, 91.4
DEMO_PATIENTS, DEMO_ADMISSIONS = 100, 129
SHARES_PATIENTS = "This release can share patients with MIMIC-IV. The CareVue subset does not."


class Mimic3Loader(MimicLoader[Mimic3Settings]):
    dataset = "mimic3"
    tasks = TASKS
    own_lists = Path(__file__).with_name("lists.toml")
    stay_column = "icustay_id"
    patients = SourceTable("patients", {"subject_id": ID, "gender": TEXT, "dob": TIME, "dod": TIME})
    admissions = SourceTable("admissions", {**ADMISSION, "ethnicity": TEXT})
    icustays = SourceTable(
        "icustays", {**KEYS, "icustay_id": ID, "dbsource": TEXT, "first_careunit": TEXT, "intime": TIME}
    )
    diagnoses = SourceTable("diagnoses_icd", {"hadm_id": ID, "icd9_code": TEXT})
    chartevents = SourceTable("chartevents", {**EVENT, "icustay_id": LINK, "value": TEXT, "error": NUMBER})

    def ages(self, stays: pd.DataFrame) -> pd.Series:
        ages = completed_years(stays["dob"], stays["start"])
        return ages.mask(ages > SHIFTED_FROM, SHIFTED_AGE)

    def note_readers(self, folder: Folder, stays: pd.DataFrame, notes: Notes) -> list[Reader]:
        categories = self.settings.note_categories
        for category in categories:
            if not matching(pd.Series(self.lists.note_categories), [category]).any():
                raise unknown_name("note category", category, self.lists.note_categories)
        notes.types = NoteTypes("note_categories", categories)

        def add(block: pa.Table) -> None:
            rows = block.to_pandas()
            wrong = matching(rows["iserror"], ["1", "1.0"])
            notes.dropped["Notes dropped as marked in error"] += int(wrong.sum())
            rows = rows[~wrong]
            is_summary = matching(rows["category"], self.lists.discharge_notes)
            kept = notes.of_wanted_type(rows, ["category"], is_summary)
            times = kept["charttime"].fillna(end_of_day(kept["chartdate"]))
            notes.add(kept["subject_id"], times, kept["text"], kept.get("storetime"))
            if self.settings.discharge_summaries:
                summaries = rows[is_summary & rows["hadm_id"].isin(stays["admission"])]
                notes.add_summaries(summaries["subject_id"], summaries["text"])

        asked_for = bool(categories) or self.settings.discharge_summaries
        if not (asked_for or folder.files(NOTEEVENTS.name)):
            return []
        if lacks := folder.lacks([NOTEEVENTS]):
            raise folder.refuse(self.dataset, lacks, "Add NOTEEVENTS as PhysioNet ships it.")
        return [(folder.scan(self.timed(NOTEEVENTS), subject_id=stays["patient"]), add)]

    def release(
        self, patients: pd.DataFrame, admissions: pd.DataFrame, icustays: pd.DataFrame
    ) -> tuple[str, list[str]]:
        if (len(patients), len(admissions)) == (DEMO_PATIENTS, DEMO_ADMISSIONS):
            return "MIMIC-III demo", [SHARES_PATIENTS]
        # About two stays in five of the full release are MetaVision's.
        if matching(icustays["dbsource"], ["metavision"]).mean() > 0.01:
            return "MIMIC-III full", [SHARES_PATIENTS]
        return "MIMIC-III CareVue", []
