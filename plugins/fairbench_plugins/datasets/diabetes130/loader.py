"""Reads the Diabetes-130 table into one cohort."""

import hashlib
import tomllib
import zipfile
import zlib
from bisect import bisect_right
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from fairbench import Cohort, FlowStep, Records, UserError
from fairbench.files import (
    age_bands,
    as_ids,
    as_numbers,
    as_text,
    find_column,
    has_column,
    locate,
    read_delimited,
    read_table,
)

CODES = tomllib.loads(Path(__file__).with_name("codes.toml").read_text(encoding="utf-8"))
TABLE = "diabetic_data.csv"
# Of the table inside the publisher's archive.
TABLE_SHA256 = "0689e7ec031237dc63031b938805c48377748761a3b26acab621567afa24df97"
LARGEST_TABLE = 2**28
QUANTITIES = (
    "time_in_hospital",
    "num_lab_procedures",
    "num_procedures",
    "num_medications",
    "number_outpatient",
    "number_emergency",
    "number_inpatient",
    "number_diagnoses",
)
DIAGNOSES = ("diag_1", "diag_2", "diag_3")
# Named one by one, so that a column which someone added, such as a recoded label, is never an input.
CATEGORIES = """
    weight admission_type_id discharge_disposition_id admission_source_id medical_specialty max_glu_serum
    A1Cresult metformin repaglinide nateglinide chlorpropamide glimepiride acetohexamide glipizide glyburide
    tolbutamide pioglitazone rosiglitazone acarbose miglitol troglitazone tolazamide examide citoglipton
    insulin glyburide-metformin glipizide-metformin glimepiride-pioglitazone metformin-rosiglitazone
    metformin-pioglitazone change diabetesMed
"""
ROW_IDS = ("encounter_id",)
RACES = {"Caucasian": "White", "AfricanAmerican": "Black"}


class DiabetesLoader:
    def load(self, source: Path) -> dict[str, Cohort]:
        everyone = _read(source)
        disposition = as_numbers(everyone, "discharge_disposition_id")
        table = everyone[~np.isin(disposition, CODES["excluded_dispositions"])]
        if table.empty:
            raise UserError(f"Every encounter in {source} ends in death or hospice. Give the whole table.")
        demographics = _demographics(table)
        records = Records(
            patient_ids=as_ids(table, "patient_nbr"),
            attributes=demographics.assign(age=age_bands(demographics["age"])),
            demographics=demographics,
            static=_static(table),
            source_ids=pd.DataFrame(
                {name: as_text(table, name) for name in ROW_IDS if has_column(table, name)}
            ),
        )
        outcome = _coded(table, "readmitted", "(?i:<30|>30|NO)", "<30, >30 or NO")
        cohort = Cohort(
            records=records,
            labels=(outcome == "<30").to_numpy(dtype=np.int64),
            record=np.arange(len(table)),
            flow=(
                FlowStep("Encounters", len(everyone)),
                FlowStep("Not discharged to death or hospice", len(table)),
            ),
            release="Diabetes 130-US Hospitals 1999-2008",
        )
        return {"readmission": cohort}


def _read(source: object) -> pd.DataFrame:
    if not isinstance(source, Path):
        return read_table(source)
    if source.is_dir():
        files = sorted(path for pattern in ("*", "*/*") for path in source.glob(pattern) if path.is_file())
        found = [path for path in files if path.name.lower() in (TABLE, f"{TABLE}.gz")]
        found += [path for path in files if path.suffix.lower() == ".zip" and "diabet" in path.name.lower()]
        if not found:
            raise UserError(
                f"{source} holds no {TABLE} and no zip of it. "
                "Give the folder that does, or leave out --data to download it."
            )
        source = found[0]
    return _read_zip(source) if source.suffix.lower() == ".zip" else read_table(source)


def _read_zip(path: Path) -> pd.DataFrame:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [one for one in archive.infolist() if PurePosixPath(one.filename).name.lower() == TABLE]
            if not members or members[0].file_size > LARGEST_TABLE:
                raise UserError(f"{path} does not hold the publisher's {TABLE}. Download it again.")
            data = archive.read(members[0])
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise UserError(f"{path} is cut off, damaged or not a zip file. Download it again.") from None
    if hashlib.sha256(data).hexdigest() != TABLE_SHA256:
        raise UserError(
            f"{TABLE} in {path} does not match the published checksum. "
            "Download it again or, to use it as it is, unpack it and give the CSV with --data."
        )
    return read_delimited(data, f"{TABLE} in {path}")


def _known(table: pd.DataFrame, column: str) -> pd.Series:
    """Text in which "?" is missing. "None" in a lab column means not tested, and stays."""
    return as_text(table, column).replace("?", pd.NA)


def _coded(table: pd.DataFrame, column: str, pattern: str, expected: str) -> pd.Series:
    text = as_text(table, column)
    valid = text.str.fullmatch(pattern).to_numpy(dtype=bool, na_value=False)
    if not valid.all():
        where = locate(table, int(np.argmin(valid)), find_column(table, column))
        raise UserError(f"{where}: expected {expected}. Give the table as published.")
    return text


def _demographics(table: pd.DataFrame) -> pd.DataFrame:
    decade = _coded(table, "age", r"\[\d+-\d+\)", "a band such as [50-60)")
    classes = {code: name for name, codes in CODES["insurance"].items() for code in codes}
    payer = _known(table, "payer_code")
    return pd.DataFrame(
        {
            "race": _known(table, "race").replace(RACES),
            "gender": _known(table, "gender").replace("Unknown/Invalid", pd.NA),
            "age": decade.str.replace(r"\[|-.*", "", regex=True).astype(float) + 5,
            "insurance": payer.map(classes).fillna("Other").astype("string").mask(payer.isna()),
        }
    )


def _static(table: pd.DataFrame) -> pd.DataFrame:
    columns: dict[str, object] = {name: as_numbers(table, name) for name in QUANTITIES}
    columns |= {name: _known(table, name) for name in CATEGORIES.split()}
    starts, groups = zip(*sorted(CODES["diagnosis_groups"].items()), strict=True)
    for name in DIAGNOSES:
        # The table drops leading zeros: 38 is 038.
        code = _known(table, name).str.replace(r"\..*", "", regex=True).str.pad(3, fillchar="0")
        group_of = {one: groups[max(bisect_right(starts, one) - 1, 0)] for one in code.dropna().unique()}
        columns |= {name: code, f"{name}_group": code.map(group_of).astype("string")}
    return pd.DataFrame(columns)
