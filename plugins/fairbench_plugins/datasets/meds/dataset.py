"""The files of a MEDS dataset, read in batches and checked against the standard's column types."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fairbench import UserError, track

EVENTS = pa.schema(
    {
        "subject_id": pa.int64(),
        "time": pa.timestamp("us"),
        "code": pa.string(),
        "numeric_value": pa.float32(),
        "text_value": pa.large_string(),
    }
)
REQUIRED = ("subject_id", "time", "code")
NEVER_NULL = ("subject_id", "code")
# Version 0.3.0 spoke of patients.
OLD_SUBJECT = "patient_id"
SPLIT_FILES = ("subject_splits.parquet", "patient_splits.parquet")
PARTS = {"train": "train", "tuning": "validation", "held_out": "test"}
NAMED_BY = ("dataset_name", "dataset_version")
ROWS_PER_BATCH = 2**17
BUFFER_BYTES = 2**20


class Dataset:
    def __init__(self, root: object) -> None:
        if not isinstance(root, Path):
            raise UserError("meds reads a dataset's own folder, which holds data/. Give it with --data.")
        self.root = root
        self.shards = parquet_files(root / "data")
        if not self.shards:
            raise UserError(
                f"{root} is not a MEDS dataset: it has no Parquet file under data/. "
                "Give the folder that holds data/ and metadata/."
            )
        self.columns = {name for shard in self.shards for name in _checked_columns(shard)}
        self.metadata = _metadata(root / "metadata" / "dataset.json")

    @property
    def release(self) -> str:
        return " ".join(filter(None, (str(self.metadata.get(key) or "") for key in NAMED_BY)))

    @property
    def site_column(self) -> str:
        declared = self.metadata.get("site_id_columns")
        return str(declared[0]) if isinstance(declared, list) and declared else ""

    def events(self, extra: Collection[str], purpose: str) -> Iterator[pa.Table]:
        """Batches of the required columns and these others. One that a shard lacks is null."""
        names = list(dict.fromkeys([*REQUIRED, *extra]))
        for shard in track(self.shards, purpose):
            # By default Arrow would hold a whole row group, which is often the whole shard.
            with readable(shard), pq.ParquetFile(shard, pre_buffer=False, buffer_size=BUFFER_BYTES) as file:
                own = _own_names(file.schema_arrow.names)
                wanted = [own[name] for name in names if name in own]
                for batch in file.iter_batches(ROWS_PER_BATCH, columns=wanted, use_threads=False):
                    yield pa.table({name: _column(batch, own.get(name), name, shard) for name in names})

    def parts(self, subjects: np.ndarray) -> np.ndarray | None:
        """Each subject's given part. A subject in no split, or in one of another name, has None."""
        paths = [path for name in SPLIT_FILES if (path := self.root / "metadata" / name).exists()]
        if not paths:
            return None
        with readable(paths[0]):
            splits = pq.read_table(paths[0]).to_pandas().rename(columns={OLD_SUBJECT: "subject_id"})
        if not (
            {"subject_id", "split"} <= set(splits) and pd.api.types.is_integer_dtype(splits["subject_id"])
        ):
            raise UserError(f"{paths[0]} must have a whole-number subject_id and a split. Write it again.")
        splits = splits.loc[splits["split"].isin(PARTS), ["subject_id", "split"]].drop_duplicates()
        if splits["subject_id"].duplicated().any():
            raise UserError(f"{paths[0]} puts a subject in two splits. Keep each subject in one.")
        parts = splits.set_index("subject_id")["split"].astype("string").map(PARTS).reindex(subjects)
        return parts.to_numpy(dtype=object, na_value=None)


def parquet_files(folder: Path) -> list[Path]:
    """Those at any depth, except in the hidden folders where converters keep their working files."""
    return [
        path
        for path in sorted(folder.rglob("*.parquet"))
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]


@contextmanager
def readable(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError):
        raise UserError(f"{path} is not a readable Parquet file, or is cut off. Copy it again.") from None


def _own_names(columns: list[str]) -> dict[str, str]:
    """A file's name for each column."""
    old = {"subject_id": OLD_SUBJECT} if OLD_SUBJECT in columns else {}
    return old | {name: name for name in columns}


def _checked_columns(shard: Path) -> list[str]:
    with readable(shard):
        schema = pq.read_schema(shard)
    own = _own_names(schema.names)
    for name in REQUIRED:
        if name not in own:
            raise UserError(f"{shard} has no column {name!r}. Give events in MEDS 0.3 or 0.4, one a row.")
    for field in EVENTS:
        if field.name in own and not _fits(found := schema.field(own[field.name]).type, field.type):
            raise UserError(
                f"{shard}: the column {field.name!r} is {found}, where MEDS has {field.type}. Convert it."
            )
    return schema.names


def _fits(found: pa.DataType, standard: pa.DataType) -> bool:
    """Whether a type differs from the standard's only in width, as when pandas or Polars wrote it."""
    if pa.types.is_dictionary(found):
        found = found.value_type
    if pa.types.is_null(found):
        return True
    if pa.types.is_timestamp(standard):
        return pa.types.is_timestamp(found) and found.tz is None
    if pa.types.is_integer(standard):
        return pa.types.is_integer(found)
    if pa.types.is_floating(standard):
        return pa.types.is_floating(found) or pa.types.is_integer(found)
    return found in (pa.string(), pa.large_string(), pa.string_view())


def _column(batch: pa.RecordBatch, own: str | None, name: str, shard: Path) -> pa.Array:
    kind = EVENTS.field(name).type if name in EVENTS.names else pa.large_string()
    if own is None:
        return pa.nulls(len(batch), kind)
    if name in NEVER_NULL and batch[own].null_count:
        raise UserError(f"{shard} has events without a {name}, which MEDS forbids. Fill or remove them.")
    if pa.types.is_nested(batch[own].type):
        raise UserError(f"{shard}: the column {name!r} holds lists or records. Name one of single values.")
    return batch[own].cast(kind, safe=False)


def _metadata(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError, RecursionError):
        raise UserError(f"{path} is not a JSON object. Correct or remove it.") from None
