"""Opens whatever the user gave as a table."""

import gzip
import io
import os
import zlib
from pathlib import Path

import pandas as pd

from fairbench.files import arrow, documents
from fairbench.files.delimited import read_delimited
from fairbench.files.layout import checked
from fairbench.files.limits import check_size
from fairbench.support.errors import UserError

DELIMITED = (".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", "")
JSON_LINES = (".jsonl", ".ndjson")
SAVED_DATASET_MARKERS = ("state.json", "dataset_dict.json")
FORMATS = "CSV, TSV, JSON or JSON Lines (each may be .gz), Parquet or .xlsx"
BLOCK = 2**24


def read_table(source: object, *, sheet: str | None = None) -> pd.DataFrame:
    """A file, a DataFrame or a Hugging Face dataset as a DataFrame for the `as_*` functions.

    Cells of CSV, Excel and JSON stay text. A file's index is its row numbers, and a DataFrame keeps its own.
    `sheet` names a workbook's sheet or a dataset's split.
    """
    if isinstance(source, pd.DataFrame):
        return _own_copy(source)
    if isinstance(source, str) and "://" in source:
        name, frame = source, arrow.read_hub_dataset(source, sheet)
    elif isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        name, frame = str(path), _read_path(path, sheet)
    elif type(source).__module__.startswith("datasets."):
        name = "the dataset"
        frame = arrow.read_dataset(source, sheet, name)
    else:
        raise UserError(
            f"Cannot read a {type(source).__name__} as a table. "
            "Give a path, a pandas DataFrame or a Hugging Face dataset."
        )
    frame.attrs["source"] = name
    return checked(frame, name)


def _own_copy(source: pd.DataFrame) -> pd.DataFrame:
    frame = source.set_axis([str(column) for column in source.columns], axis=1)
    for level in source.index.names:
        if level is not None and str(level) not in frame.columns:
            frame[str(level)] = source.index.get_level_values(level)
    return checked(frame, "The DataFrame")


def _read_path(path: Path, sheet: str | None) -> pd.DataFrame:
    if not path.exists():
        raise UserError(f"{path} does not exist. Check the path.")
    if path.is_dir():
        if any((path / marker).is_file() for marker in SAVED_DATASET_MARKERS):
            return arrow.read_saved_dataset(path, sheet)
        raise UserError(f"{path} is a folder, and not a saved Hugging Face dataset. Name the table's file.")
    check_size(str(path), size=path.stat().st_size)
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return documents.read_excel(path, sheet)
    if sheet is not None:
        raise UserError(f"{path} is not an Excel workbook, so it has no sheets. Leave out the sheet's name.")
    if path.suffix.lower() in (".parquet", ".pq"):
        return arrow.read_parquet(path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in DELIMITED:
        return read_delimited(_unpacked(path), str(path))
    if suffix in (".json", *JSON_LINES):
        return documents.read_json(_unpacked(path), str(path), lines=suffix in JSON_LINES)
    raise UserError(f"{path} is not in a format that can be read. Save it as {FORMATS}.")


def _unpacked(path: Path) -> bytes:
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    data = io.BytesIO()
    try:
        with gzip.open(path) as stream:
            while data.write(stream.read(BLOCK)):
                check_size(str(path), size=data.tell())
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise UserError(
            f"{path} is cut off, damaged or not a gzip file. Download or copy it again."
        ) from None
    return data.getvalue()
