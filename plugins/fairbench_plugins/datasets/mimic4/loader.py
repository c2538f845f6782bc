"""MIMIC-IV's tables, ages and notes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ..hospital.cells import ID, LINK, NUMBER, TEXT, TIME
from ..hospital.folder import Folder
from ..hospital.mimic import ADMISSION, EVENT, KEYS, MimicLoader
from ..hospital.notes import Notes
from ..hospital.scanning import Reader, SourceTable
from . import TASKS, Mimic4Settings

RADIOLOGY = SourceTable("radiology", {"subject_id": ID, "charttime": TIME, "text": TEXT})
DISCHARGE = SourceTable("discharge", {**KEYS, "text": TEXT})
DEMO_PATIENTS, DEMO_ADMISSIONS = 100, 275


class Mimic4Loader(MimicLoader[Mimic4Settings]):
    dataset = "mimic4"
    tasks = TASKS
    own_lists = Path(__file__).with_name("lists.toml")
    stay_column = "stay_id"
    patients = SourceTable(
        "patients",
        {"subject_id": ID, "gender": TEXT, "anchor_age": NUMBER, "anchor_year": NUMBER, "dod": TIME},
        optional={"anchor_year_group": TEXT},
    )
    admissions = SourceTable("admissions", {**ADMISSION, "race": TEXT})
    icustays = SourceTable("icustays", {**KEYS, "stay_id": ID, "first_careunit": TEXT, "intime": TIME})
    diagnoses = SourceTable("diagnoses_icd", {"hadm_id": ID, "icd_code": TEXT, "icd_version": ID})
    chartevents = SourceTable("chartevents", {**EVENT, "stay_id": LINK, "value": TEXT})

    def ages(self, stays: pd.DataFrame) -> pd.Series:
        return stays["anchor_age"] + stays["start"].dt.year - stays["anchor_year"]

    def times(self, stays: pd.DataFrame) -> np.ndarray | None:
        """The true year, give or take one: `anchor_year` lies within the years of `anchor_year_group`."""
        period = stays["anchor_year_group"].str.extract(r"(\d{4})\D+(\d{4})").astype(float)
        years = period.mean(axis=1) + stays["start"].dt.year - stays["anchor_year"]
        return years.to_numpy(float) if years.notna().any() else None

    def note_readers(self, folder: Folder, stays: pd.DataFrame, notes: Notes) -> list[Reader]:
        def add_reports(rows: pa.Table) -> None:
            reports = rows.to_pandas()
            notes.add(reports["subject_id"], reports["charttime"], reports["text"], reports.get("storetime"))

        def add_summaries(rows: pa.Table) -> None:
            summaries = rows.to_pandas()
            notes.add_summaries(summaries["subject_id"], summaries["text"])

        if self.settings.notes:
            folder = Folder(self.settings.notes)
        summaries = [DISCHARGE] if self.settings.discharge_summaries else []
        required = summaries or ([RADIOLOGY] if self.settings.notes else [])
        if lacks := folder.lacks(required, [] if RADIOLOGY in required else [RADIOLOGY]):
            raise folder.refuse(self.dataset, lacks, "Give MIMIC-IV-Note with --set dataset.notes=FOLDER.")
        readers: list[Reader] = []
        if folder.files(RADIOLOGY.name):
            readers.append((folder.scan(self.timed(RADIOLOGY), subject_id=stays["patient"]), add_reports))
        if summaries:
            scan = folder.scan(DISCHARGE, subject_id=stays["patient"], hadm_id=stays["admission"])
            readers.append((scan, add_summaries))
        return readers

    def release(
        self, patients: pd.DataFrame, admissions: pd.DataFrame, icustays: pd.DataFrame
    ) -> tuple[str, list[str]]:
        if (len(patients), len(admissions)) == (DEMO_PATIENTS, DEMO_ADMISSIONS):
            return "MIMIC-IV demo", []
        # Release 3 added the years from 2020, and split private insurance from the rest.
        recent = (patients["anchor_year_group"] == "2020 - 2022").any()
        return "MIMIC-IV 3" if recent or (admissions["insurance"] == "Private").any() else "MIMIC-IV 2", []
