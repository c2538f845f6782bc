"""Writes simulated tables as gzipped CSV, a batch of patients at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from isal import igzip

from fairbench import SimulationSettings, track

from .patients import BATCH, Batch, batches


@dataclass(frozen=True)
class Sheet:
    """Rows to add to a file. A column of the header that is not given is blank; a single value repeats."""

    path: str
    header: Sequence[str]
    columns: Mapping[str, Any]
    serial: str | None = None
    """The column that numbers the rows."""


def write(settings: SimulationSettings, folder: Path, layout: Callable[[Batch], Iterable[Sheet]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    files: dict[str, igzip.IGzipFile] = {}
    written: Counter[str] = Counter()
    with ExitStack() as stack:
        for batch in track(batches(settings), "Simulating patients", -(-settings.patients // BATCH)):
            for sheet in layout(batch):
                if sheet.path not in files:
                    path = folder / sheet.path
                    path.parent.mkdir(exist_ok=True)
                    # With no time in the gzip header, the same settings give the same bytes.
                    files[sheet.path] = stack.enter_context(igzip.IGzipFile(path, "wb", 1, mtime=0))
                    files[sheet.path].write(f"{','.join(sheet.header)}\n".encode())
                table, text = _table(sheet, written[sheet.path]), pa.BufferOutputStream()
                pyarrow.csv.write_csv(table, text, pyarrow.csv.WriteOptions(include_header=False))
                files[sheet.path].write(memoryview(text.getvalue()))
                written[sheet.path] += len(table)


def dates(times: pd.Series) -> pa.Array:
    return pa.array(times).cast(pa.date32())


def _table(sheet: Sheet, rows_before: int) -> pa.Table:
    rows = next(len(column) for column in sheet.columns.values() if not np.isscalar(column))
    columns = dict(sheet.columns)
    if sheet.serial:
        columns[sheet.serial] = np.arange(rows) + rows_before + 1
    # Arrow's CSV writer emits stray bytes for a column whose first chunk is empty.
    return pa.table({name: _array(columns.get(name), rows) for name in sheet.header}).combine_chunks()


def _array(column: Any, rows: int) -> pa.Array:
    if column is None:
        return pa.nulls(rows, pa.string())
    if np.isscalar(column):
        return pa.repeat(column, rows)
    array = column if isinstance(column, pa.Array) else pa.array(column, from_pandas=True)
    return array.cast(pa.timestamp("s")) if pa.types.is_timestamp(array.type) else array
