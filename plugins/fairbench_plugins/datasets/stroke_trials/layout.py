"""The files of an export, and the checks that all of them share."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fairbench import MATCH, MISMATCH, UNKNOWN, UserError
from fairbench.files import as_ids, locate, read_table

LABELS = {"match": MATCH, "mismatch": MISMATCH, "unknown": UNKNOWN}
SUFFIXES = (".csv", ".csv.gz", ".tsv", ".parquet", ".xlsx")
EXAMPLE = "`fairbench data simulate stroke_trials DIR` writes an example."


def optional_table(folder: Path, name: str) -> pd.DataFrame | None:
    names = [name + suffix for suffix in SUFFIXES]
    found = sorted(path for path in folder.iterdir() if path.name.lower() in names)
    if len(found) > 1:
        raise UserError(f"{folder} holds both {found[0].name} and {found[1].name}. Keep one.")
    return read_table(found[0]) if found else None


def required_table(folder: Path, name: str) -> pd.DataFrame:
    if (table := optional_table(folder, name)) is None:
        raise UserError(f"{folder} has no {name}.csv (or .tsv, .parquet, .xlsx). {EXAMPLE}")
    return table


def refuse_repeats(table: pd.DataFrame, keys: Sequence[np.ndarray], column: str, what: str) -> None:
    repeated = pd.DataFrame(dict(enumerate(keys))).duplicated().to_numpy()
    if repeated.any():
        raise UserError(f"{locate(table, int(repeated.argmax()), column)}: {what} is listed twice. Keep one.")


def patient_positions(table: pd.DataFrame, patients: pd.Index) -> np.ndarray:
    positions = patients.get_indexer(as_ids(table, "patient_id"))
    if (positions < 0).any():
        raise UserError(
            f"{locate(table, int(positions.argmin()), 'patient_id')}: this patient is not in the patients "
            "table. Add the patient there, or remove the row."
        )
    return positions
