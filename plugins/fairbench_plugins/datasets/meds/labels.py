"""Finds and reads MEDS labels: a subject, a prediction time and a yes or no."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from fairbench import UserError
from fairbench.files import as_dates, as_ids, as_labels, find_column, has_column, locate, read_table
from fairbench_plugins.datasets.meds.dataset import OLD_SUBJECT, parquet_files, readable

TASK_FOLDERS = ("tasks", "labels")
MOST_LISTED = 10
KEY = ["subject", "time"]
LABEL = "boolean_value"


def find_labels(root: Path, given: Path | None) -> Path:
    """The file or folder that was named, here or inside the dataset, or else the dataset's only task."""
    if given is not None:
        for path in (given, root / given):
            if path.exists():
                return path
        raise UserError(f"dataset.labels names {given}, which does not exist. Check the path.")
    tasks = [
        path
        for folder in TASK_FOLDERS
        for path in sorted((root / folder).glob("[!.]*"))
        if path.is_dir() or path.suffix == ".parquet"
    ]
    if len(tasks) == 1:
        return tasks[0]
    names = ", ".join(str(path.relative_to(root)) for path in tasks[:MOST_LISTED])
    raise UserError(
        "Name the task's MEDS label file or folder with --set dataset.labels=PATH."
        + (f" The dataset has: {names}." if tasks else "")
    )


def read_labels(path: Path) -> tuple[pd.DataFrame, int]:
    """`subject`, `time` and `label` in that order, each once, and how many copies were left out."""
    files = [file for file in parquet_files(path) if _has_rows(file)] if path.is_dir() else [path]
    if not files:
        raise UserError(f"{path} holds no Parquet file with labels. Name the task's file or folder.")
    rows = pd.concat([_labels(read_table(file)).assign(file=at) for at, file in enumerate(files)])
    # Shards of one task share no subject, whereas two tasks nearly always do.
    spread = rows.groupby("subject")["file"].agg(["min", "max"]).query("min != max")
    if not spread.empty:
        one, other = (files[at] for at in spread.iloc[0])
        raise UserError(
            f"{one} and {other} label the same subject, so they look like two tasks. "
            "Name one task with dataset.labels or, if they are one, join them into one file."
        )
    labels = rows.drop(columns="file").drop_duplicates().sort_values(KEY, ignore_index=True)
    if labels.duplicated(KEY).any():
        raise UserError(f"{path} has both labels for one subject and prediction time. Keep one of them.")
    return labels, len(rows) - len(labels)


def has_values(table: pd.DataFrame, column: str) -> bool:
    """MEDS 0.3 writes every optional column, and leaves null those that a task does not use."""
    return has_column(table, column) and bool(table[find_column(table, column)].notna().any())


def subject_column(table: pd.DataFrame) -> str:
    old = has_column(table, OLD_SUBJECT) and not has_column(table, "subject_id")
    return find_column(table, OLD_SUBJECT if old else "subject_id")


def subjects_and_times(table: pd.DataFrame) -> pd.DataFrame:
    """The `subject` and `time` of each row of a file of labels or predictions."""
    column = subject_column(table)
    ids = pd.Series(as_ids(table, column), dtype="string")
    try:
        subjects = ids.to_numpy(dtype=object).astype(np.int64)
    except (ValueError, OverflowError):
        where = locate(table, int(np.argmin(ids.str.fullmatch(r"-?\d{1,18}"))), column)
        raise UserError(f"{where}: a MEDS subject is a whole number. Use the dataset's own ids.") from None
    if getattr(table[find_column(table, "prediction_time")].dtype, "tz", None):
        raise UserError(
            "prediction_time has a time zone, and MEDS events have none. Write it on the events' own clock."
        )
    return pd.DataFrame({"subject": subjects, "time": as_dates(table, "prediction_time")})


def _labels(table: pd.DataFrame) -> pd.DataFrame:
    keys = subjects_and_times(table)
    if not has_values(table, LABEL):
        raise UserError(
            f"{table.attrs['source']} has no {LABEL}. Only yes-or-no tasks can be run, so turn the label "
            "into one."
        )
    return keys.assign(label=as_labels(table, LABEL))


def _has_rows(file: Path) -> bool:
    with readable(file):
        return pq.read_metadata(file).num_rows > 0
