"""The contract of a dataset."""

import csv
import gzip
import io
import shutil
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from fairbench.contract.plugins import DatasetPlugin
from fairbench.contract.records import Cohort, Records
from fairbench.contract.settings import Settings
from fairbench.support.cache import scratch_folder
from fairbench.testing.verdicts import Inapplicable, difference, require

LARGEST_COPY_MB = 200
TABLES = (".csv", ".csv.gz", ".parquet")


class DatasetChecks:
    def __init__(self, plugin: DatasetPlugin, settings: Settings, data: Path | None, scratch: Path) -> None:
        self.plugin, self.settings = plugin, settings
        self.simulates = data is None and plugin.simulate is not None
        self.source = self._simulated(scratch) if self.simulates else data
        self.files_before = _files(self.source)
        self.cohorts = self._load(self.source)

    def valid_output(self) -> None:
        for task, cohort in self.cohorts.items():
            require(isinstance(cohort, Cohort), f"load must return a Cohort for the task {task}.")
            record, records = cohort.record, cohort.records
            require(
                ((record >= 0) & (record < len(records))).all(), f"{task}: `record` points past the records."
            )
            require(
                cohort.kind == "matching" or len(np.unique(record)) == len(record),
                f"{task}: an outcome has at most one example per record.",
            )
            require(records.attributes.shape[1], f"{task}: there is no attribute to score.")
            require(records.modalities, f"{task}: there is no model input.")
            require(not pd.isna(records.patient_ids).any(), f"{task}: a patient id is missing.")
            if series := records.series:
                require(
                    series.values.dtype == np.float32 and series.values.shape[2:] == (len(series.variables),),
                    f"{task}: series must be float32 [records, steps, variables].",
                )
                require(not np.isinf(series.values).any(), f"{task}: series hold infinite values.")
        require(any(len(cohort) for cohort in self.cohorts.values()), "Every task's cohort is empty.")

    def inputs_unchanged(self) -> None:
        after = _files(self.source)
        changed = sorted(path.name for path, _ in after.items() ^ self.files_before.items())
        require(
            not changed,
            f"Loading changed {next(iter(changed), '')} in the source. Use fairbench.scratch_folder().",
        )

    def repeatable(self) -> None:
        with scratch_folder() as scratch:
            again = self._load(self._simulated(scratch) if self.simulates else self.source)
        changed = difference(self.cohorts, again, "cohorts")
        require(
            not changed, f"Two loads differ in {changed}. Seed every random draw, and sort what you read."
        )

    def row_order(self) -> None:
        source = self.source
        if source is None or not any(path.name.endswith(TABLES) for path in self.files_before):
            raise Inapplicable("The source has no CSV or Parquet file to reorder.")
        if sum(size for size, _ in self.files_before.values()) > LARGEST_COPY_MB << 20:
            raise Inapplicable(f"The source is over {LARGEST_COPY_MB} MB, too large to copy.")
        with scratch_folder() as scratch:
            for path in self.files_before:
                _copy_reversed(path, scratch / path.relative_to(source.parent))
            again = self._load(scratch / source.name)
        for task, cohort in self.cohorts.items():
            require(
                np.array_equal(_examples(cohort), _examples(again[task])),
                f"{task}: reversing the rows of the source's tables changed the examples. "
                "Join on keys, and break ties by value, never by position.",
            )

    def declared_needs(self) -> None:
        declared = [task.name for task in self.plugin.tasks]
        require(
            set(self.cohorts) == set(declared),
            f"It declares the tasks {declared}, but load returned {list(self.cohorts)}.",
        )
        for task, cohort in self.cohorts.items():
            require(
                cohort.kind == self.plugin.kind,
                f"{task} is {cohort.kind}, not the declared {self.plugin.kind}.",
            )

    def _load(self, source: Path | None) -> Mapping[str, Cohort]:
        return self.plugin.factory(self.settings).load(source)

    def _simulated(self, scratch: Path) -> Path:
        assert self.plugin.simulate
        (folder := scratch / "source").mkdir()
        self.plugin.simulate(self.settings, folder)
        return folder


def _files(source: Path | None) -> dict[Path, tuple[int, int]]:
    """The size and time of each file."""
    paths = [] if source is None else [source, *source.rglob("*")]
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in paths if path.is_file()}


def _copy_reversed(path: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    if not path.name.endswith(TABLES):
        shutil.copyfile(path, copy)
    elif path.suffix == ".parquet":
        table = pq.read_table(path)
        pq.write_table(table.take(np.arange(len(table))[::-1]), copy)
    else:
        packed = path.suffix == ".gz"
        # Latin-1 carries any bytes through unchanged.
        text = (gzip.decompress(path.read_bytes()) if packed else path.read_bytes()).decode("latin-1")
        rows = _csv_rows(text)
        reversed_ = "".join([*rows[:1], *rows[:0:-1]]).encode("latin-1")
        copy.write_bytes(gzip.compress(reversed_, compresslevel=1) if packed else reversed_)


def _csv_rows(text: str) -> list[str]:
    """Each row as it was written. A quoted cell may span lines."""
    lines = io.StringIO(text if text.endswith("\n") else f"{text}\n", newline="").readlines()
    reader = csv.reader(lines)
    ends = [reader.line_num for _ in reader]
    return ["".join(lines[start:end]) for start, end in pairwise([0, *ends])]


def _examples(cohort: Cohort) -> np.ndarray:
    """A sorted hash of each example. Patient ids are left out, since they may be row numbers."""
    examples = pd.DataFrame({"record": _records(cohort.records)[cohort.record], "label": cohort.labels})
    if cohort.criteria is not None:
        examples["criterion"] = _hashed(cohort.criteria.table)[cohort.criterion]
    return np.sort(_hashed(examples))


def _records(records: Records) -> np.ndarray:
    parts = [records.attributes, records.demographics, records.static]
    if records.series is not None:
        parts.append(pd.DataFrame(records.series.values.reshape(len(records), -1)))
    if records.notes is not None:
        parts.append(pd.DataFrame({"note": records.notes}))
    if records.codes is not None:
        codes = np.zeros(len(records), np.uint64)
        np.add.at(codes, records.codes["record"].to_numpy(int), _hashed(records.codes.drop(columns="record")))
        parts.append(pd.DataFrame({"codes": codes}))
    return _hashed(pd.DataFrame(dict(enumerate(_hashed(p) for p in parts if p is not None and p.shape[1]))))


def _hashed(frame: pd.DataFrame) -> np.ndarray:
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()
