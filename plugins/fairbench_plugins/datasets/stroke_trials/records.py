"""Reads what an export says about its patients."""

from pathlib import Path

import numpy as np
import pandas as pd

from fairbench import Records, UserError
from fairbench.files import ages_in, as_attribute, as_dates, as_ids, as_numbers, as_text, has_column, locate
from fairbench_plugins.datasets.eligibility.sources import as_choices, as_filled_text
from fairbench_plugins.datasets.stroke_trials.layout import (
    optional_table,
    patient_positions,
    refuse_repeats,
    required_table,
)

CODE_KINDS = ("diagnosis", "drug", "procedure")
MOST_MEASUREMENTS = 1000


def read_records(folder: Path) -> tuple[Records, dict[str, int]]:
    """The records, and counts of the rows that they leave out."""
    table = required_table(folder, "patients")
    ids = as_ids(table, "patient_id")
    refuse_repeats(table, [ids], "patient_id", "this patient")
    if (age := ages_in(table, "age")) is None:
        age = as_numbers(table, "age", allow_missing=True)
    scored = [name for name in ("race", "gender") if name == "gender" or has_column(table, name)]
    attributes = pd.DataFrame({name: as_attribute(table, name) for name in scored})

    patients = pd.Index(ids)
    codes, repeated = _read_codes(folder, patients)
    measurements, unused = _read_measurements(folder, patients)
    records = Records(
        patient_ids=ids,
        attributes=attributes,
        demographics=pd.DataFrame({"age": age, "gender": attributes["gender"]}),
        static=measurements,
        notes=_read_notes(folder, patients),
        codes=codes,
    )
    return records, {"Codes repeated within a visit": repeated, "Measurements empty or superseded": unused}


def _code_keys(table: pd.DataFrame) -> list[np.ndarray]:
    return [as_choices(table, "kind", CODE_KINDS), as_ids(table, "code")]


def _read_codes(folder: Path, patients: pd.Index) -> tuple[pd.DataFrame, int]:
    catalogue, visits = required_table(folder, "codes"), required_table(folder, "visits")
    known = _code_keys(catalogue)
    refuse_repeats(catalogue, known, "code", "this code")
    levels = pd.DataFrame({"level_4": as_filled_text(catalogue, "description")})
    for depth in (3, 2, 1):
        # A hierarchy with fewer levels repeats the nearest finer one.
        name, finer = f"level_{depth}", levels[f"level_{depth + 1}"].to_numpy()
        given = as_text(catalogue, name).fillna("").to_numpy() if has_column(catalogue, name) else ""
        levels.insert(0, name, np.where(given == "", finer, given))

    kind, code = _code_keys(visits)
    entry = pd.MultiIndex.from_arrays(known).get_indexer(pd.MultiIndex.from_arrays([kind, code]))
    if (entry < 0).any():
        row = int(entry.argmin())
        raise UserError(
            f"{locate(visits, row, 'code')}: this {kind[row]} code is not in the codes table. "
            "Describe it there, or remove the row."
        )
    day = as_dates(visits, "date").astype("datetime64[D]").astype(np.int64)
    codes = pd.DataFrame(
        {
            "record": patient_positions(visits, patients),
            "visit": day,
            "kind": kind,
            "code": code,
            "entry": entry,
        }
    ).drop_duplicates(["record", "visit", "entry"])
    codes["visit"] = codes.groupby("record")["visit"].rank(method="dense").astype(np.int64) - 1
    codes = codes.sort_values(["record", "visit", "entry"]).join(levels, on="entry").drop(columns="entry")
    return codes.reset_index(drop=True), len(visits) - len(codes)


def _read_measurements(folder: Path, patients: pd.Index) -> tuple[pd.DataFrame | None, int]:
    """Each patient's latest value of each measurement."""
    if (table := optional_table(folder, "measurements")) is None:
        return None, 0
    long = pd.DataFrame(
        {
            "record": patient_positions(table, patients),
            "name": pd.Series(as_filled_text(table, "name")).str.normalize("NFC").str.lower(),
            "date": as_dates(table, "date") if has_column(table, "date") else 0,
            "value": as_numbers(table, "value", allow_missing=True),
        }
    )
    if long["name"].nunique() > MOST_MEASUREMENTS:
        raise UserError(
            f"The measurements table has over {MOST_MEASUREMENTS:,} different names. "
            "Export those that the criteria turn on."
        )
    long = long.dropna(subset="value").drop_duplicates()
    latest = long[long["date"] == long.groupby(["record", "name"])["date"].transform("max")]
    if (tied := latest.duplicated(["record", "name"])).any():
        raise UserError(
            f"{locate(table, int(tied.idxmax()), 'value')}: this patient has another value of this "
            "measurement. Keep one, or give a date and time that shows which is later."
        )
    wide = latest.pivot(index="record", columns="name", values="value").reindex(range(len(patients)))
    return wide.rename_axis(index=None, columns=None), len(table) - len(latest)


def _read_notes(folder: Path, patients: pd.Index) -> list[str] | None:
    if (table := optional_table(folder, "notes")) is None:
        return None
    texts = pd.Series(as_text(table, "text").fillna("").to_numpy())
    joined = texts.groupby(patient_positions(table, patients)).agg("\n".join).str.strip()
    return joined.reindex(range(len(patients)), fill_value="").tolist()
