"""Cohorts on disk, in formats that hold no code, and the hash of their content."""

import hashlib
import json
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fairbench.contract.records import FRAMES, PLACES, Cohort, Criteria, FlowStep, Records, Series

DESCRIPTION = "cohort.json"
SOURCE_IDS = "source_ids"
CONTENT_FRAMES = tuple(name for name in FRAMES if name != SOURCE_IDS)


def write_cohort(cohort: Cohort, folder: Path) -> None:
    """Write a cohort with only the records that have examples. Outcome i then has record i."""
    if cohort.kind == "outcome":
        used, record = cohort.record, np.arange(len(cohort))
    else:
        used, record = np.unique(cohort.record, return_inverse=True)
    records = cohort.records.take(used)
    folder.mkdir()
    frames = _frames(replace(cohort, records=records, record=record))
    content = hashlib.sha256()
    for name, frame in frames.items():
        frame.to_parquet(folder / f"{name}.parquet", index=False)
        content.update(_hashed(name, frame))
    # A title above the header changes the rows' numbers, but not the cohort.
    ids = hashlib.sha256()
    if records.source_ids is not None:
        named = pd.DataFrame({str(name): _id_column(column) for name, column in records.source_ids.items()})
        named.to_parquet(folder / f"{SOURCE_IDS}.parquet", index=False)
        ids.update(_hashed(SOURCE_IDS, named))
    if records.series:
        values = records.series.values.astype(np.float32)
        values[~np.isfinite(values)] = np.nan
        np.save(folder / "series.npy", values)
        content.update(json.dumps(records.series.variables).encode() + values.tobytes())
    trial_rule = cohort.criteria and cohort.criteria.trial_rule
    content.update(json.dumps(trial_rule).encode())
    description = {
        "fingerprint": content.hexdigest()[:32],
        SOURCE_IDS: ids.hexdigest()[:32],
        "variables": records.series and records.series.variables,
        "trial_rule": trial_rule,
        "flow": [astuple(step) for step in cohort.flow],
        "counts": dict(cohort.counts),
        "remarks": cohort.remarks,
        "release": cohort.release,
    }
    (folder / DESCRIPTION).write_text(json.dumps(description, default=int))


def _hashed(name: str, frame: pd.DataFrame) -> bytes:
    rows = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    return json.dumps([name, *frame.columns]).encode() + rows.tobytes()


def read_fingerprint(folder: Path) -> str:
    return json.loads((folder / DESCRIPTION).read_bytes())["fingerprint"]


def read_cohort(folder: Path) -> Cohort:
    description = json.loads((folder / DESCRIPTION).read_bytes())
    frames = {path.stem: pd.read_parquet(path) for path in folder.glob("*.parquet")}
    table, examples, variables = frames["records"], frames["examples"], description["variables"]
    attributes, demographics, static, ages = (_unprefixed(table, f"{name}/") for name in CONTENT_FRAMES)
    records = Records(
        patient_ids=table["patient_id"].to_numpy(),
        attributes=attributes,
        demographics=demographics,
        static=static if static.shape[1] else None,
        series=Series(np.load(folder / "series.npy"), tuple(variables)) if variables else None,
        notes=table["note"].tolist() if "note" in table else None,
        source_ids=frames.get(SOURCE_IDS),
        codes=frames.get("codes"),
        ages=ages if ages.shape[1] else None,
        **{name: _array(table[name]) for name in PLACES if name in table},
    )
    matching = "criteria" in frames
    return Cohort(
        records=records,
        labels=examples["label"].to_numpy(),
        record=examples["record"].to_numpy(),
        criterion=examples["criterion"].to_numpy() if matching else None,
        criteria=Criteria(frames["criteria"], description["trial_rule"]) if matching else None,
        flow=tuple(FlowStep(*step) for step in description["flow"]),
        counts=description["counts"],
        remarks=tuple(description["remarks"]),
        release=description["release"],
    )


def _frames(cohort: Cohort) -> dict[str, pd.DataFrame]:
    records = cohort.records
    columns = {"patient_id": pd.Series(records.patient_ids)}
    for name in CONTENT_FRAMES:
        if (frame := getattr(records, name)) is not None:
            columns |= {f"{name}/{column}": _plain(values) for column, values in frame.items()}
    if records.notes is not None:
        columns["note"] = pd.Series(records.notes, dtype="string").fillna("")
    for name in PLACES:
        if (values := getattr(records, name)) is not None:
            columns[name] = pd.Series(values, dtype=None if name == "times" else "string")
    examples = pd.DataFrame({"record": cohort.record, "label": cohort.labels}, dtype=np.int64)
    frames = {"records": pd.DataFrame(columns), "examples": examples}
    if records.codes is not None:
        frames["codes"] = records.codes
    if cohort.criteria:
        examples["criterion"] = np.asarray(cohort.criterion, dtype=np.int64)
        frames["criteria"] = cohort.criteria.table
    return frames


def _plain(column: pd.Series) -> pd.Series:
    return column.astype(np.float64 if pd.api.types.is_numeric_dtype(column) else "string")


def _id_column(column: pd.Series) -> pd.Series:
    return column.astype("string") if column.dtype == object else column


def _array(column: pd.Series) -> np.ndarray:
    return column.to_numpy(object, na_value=None) if column.dtype == "string" else column.to_numpy()


def _unprefixed(table: pd.DataFrame, prefix: str) -> pd.DataFrame:
    names = [name for name in table if name.startswith(prefix)]
    return table[names].rename(columns=lambda name: name.removeprefix(prefix))
