"""Reads Parquet files and Hugging Face datasets, whose columns keep their types."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from fairbench.files.documents import choose
from fairbench.files.limits import check_size
from fairbench.support.cache import scratch_folder
from fairbench.support.errors import UserError

HUB_ADDRESS = re.compile(r"hf://(?:datasets/)?(\w[\w.-]*/\w[\w.-]*)(?:/(\w[\w.-]*))?/?")
ROWS_PER_BATCH = 10_000


def read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet

    with path.open("rb") as stream:
        try:
            file = pyarrow.parquet.ParquetFile(stream)
            about = file.metadata
            size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
            check_size(str(path), size=size, rows=about.num_rows, columns=about.num_columns)
            table = file.read()
        except (pa.ArrowException, OSError):
            raise UserError(
                f"{path} is not a Parquet file, or is cut off. Export or copy it again."
            ) from None
    return _frame(table).drop(columns="__index_level_0__", errors="ignore")


def read_saved_dataset(folder: Path, split: str | None) -> pd.DataFrame:
    import datasets

    try:
        return read_dataset(datasets.load_from_disk(str(folder)), split, str(folder))
    except (OSError, ValueError, KeyError):
        raise UserError(f"{folder} is not a complete saved dataset. Run save_to_disk again.") from None


def read_hub_dataset(address: str, split: str | None) -> pd.DataFrame:
    if not (parts := HUB_ADDRESS.fullmatch(address)):
        raise UserError(f"Cannot read {address}. Give a file, or a dataset as hf://OWNER/NAME[/CONFIG].")
    import datasets

    # Otherwise the library reports each load to a counter of its own, even of local files.
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    with scratch_folder() as scratch:
        try:
            # Streaming keeps the rows out of the hub's own cache.
            found = datasets.load_dataset(*parts.groups(), streaming=True, cache_dir=str(scratch))
            return read_dataset(found, split, address)
        except UserError:
            raise
        except Exception as error:  # The hub's clients and file systems share no base class.
            raise UserError(
                f"Cannot load {address} ({type(error).__name__}). Check its name, its config, the network "
                "and your access to it, or download it and give the file."
            ) from None


def read_dataset(dataset: Any, split: str | None, name: str) -> pd.DataFrame:
    import datasets

    if isinstance(dataset, dict):
        dataset = dataset[choose("split", split, [str(key) for key in dataset], name)]
    batches, size = [], 0
    for batch in dataset.with_format("arrow").iter(batch_size=ROWS_PER_BATCH):
        batches.append(batch)
        check_size(name, size=(size := size + batch.nbytes))
    frame = _frame(pa.concat_tables(batches)) if batches else pd.DataFrame()
    for column, feature in (dataset.features or {}).items():
        if isinstance(feature, datasets.ClassLabel) and column in frame:
            frame[column] = frame[column].astype(object).map(dict(enumerate(feature.names)))
    return frame


def _frame(table: pa.Table) -> pd.DataFrame:
    # As floats, whole numbers beside a gap would lose digits.
    frame = table.to_pandas(
        ignore_metadata=True,
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None,
    )
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
