"""Patient-level files, written only where `--export` sends them and readable by their owner alone."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from fairbench.contract.records import Cohort
from fairbench.support.writing import replacing


def export_cohort(cohort: Cohort, folder: Path) -> None:
    """The examples and their series, before imputation. `record` joins them where patients repeat."""
    _write(_examples(cohort, {}), folder / "records.parquet")
    if series := cohort.records.series:
        record, step, variable = np.nonzero(series.mask)
        long = {
            "subject_id": cohort.records.patient_ids[record],
            "step": step,
            "variable": pd.array(series.variables, dtype="string")[variable],
            "value": series.values[record, step, variable],
            "record": record,
        }
        _write(pd.DataFrame(long), folder / "series.parquet")


def export_predictions(cohort: Cohort, columns: Mapping[str, np.ndarray], path: Path) -> None:
    _write(_examples(cohort, columns), path)


def _examples(cohort: Cohort, columns: Mapping[str, np.ndarray]) -> pd.DataFrame:
    first = {"subject_id": cohort.patients, "label": cohort.labels}
    last = {"record": cohort.record}
    for name, field in {"site": "sites", "time": "times", "part": "parts"}.items():
        if (values := getattr(cohort.records, field)) is not None:
            last[name] = values[cohort.record]
    if cohort.criteria:
        criteria = cohort.criteria.table.iloc[cohort.criterion]
        last |= {"trial": criteria["trial"].array, "criterion": criteria["text"].array}
    last |= columns
    attributes = cohort.attributes.rename(columns={name: f"{name}_group" for name in (*first, *last)})
    return pd.concat([pd.DataFrame(first), attributes, pd.DataFrame(last)], axis=1)


def _write(frame: pd.DataFrame, path: Path) -> None:
    with replacing(path, private=True) as partial:
        frame.to_parquet(partial, index=False)
