"""Patient-level files, written only where `--export` sends them and readable by their owner alone."""

import filecmp
import itertools
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from fairbench.contract.records import Cohort, take_rows
from fairbench.support.progress import announce
from fairbench.support.writing import replacing

RECORDS, SERIES = "records.parquet", "series.parquet"


@contextmanager
def exporting(folder: Path, names: Collection[str]) -> Iterator[Path]:
    """Yield a place to write any of the files `names`, which then enter `folder` together.

    A different export of that kind is moved into a subfolder, so that nothing is lost or mixed.
    """
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".") as temporary:
        staging = Path(temporary)
        yield staging
        earlier = [name for name in names if (folder / name).exists()]
        if earlier != filecmp.cmpfiles(folder, staging, earlier, shallow=False)[0]:
            aside = next(path for n in itertools.count(1) if not (path := folder / f"earlier-{n}").exists())
            aside.mkdir(mode=0o700)
            for name in earlier:
                (folder / name).rename(aside / name)
            announce(f"The export that was in {folder} is now in {aside}.")
        for path in list(staging.iterdir()):
            path.replace(folder / path.name)


def export_cohort(cohort: Cohort, folder: Path) -> None:
    """The examples and their series, before imputation. `record` joins them where patients repeat."""
    with exporting(folder, (RECORDS, SERIES)) as staging:
        _write(_examples(cohort, {}), staging / RECORDS)
        if series := cohort.records.series:
            record, step, variable = np.nonzero(series.mask)
            long = {
                "subject_id": cohort.records.patient_ids[record],
                "step": step,
                "variable": pd.array(series.variables, dtype="string")[variable],
                "value": series.values[record, step, variable],
                "record": record,
            }
            _write(pd.DataFrame(long), staging / SERIES)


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
    examples = pd.concat([pd.DataFrame(first), attributes, pd.DataFrame(last)], axis=1)
    if (ids := cohort.records.source_ids) is None:
        return examples
    ids = ids.rename(columns={name: f"{name}_source" for name in examples})
    return pd.concat([examples, take_rows(ids, cohort.record)], axis=1)


def _write(frame: pd.DataFrame, path: Path) -> None:
    with replacing(path, private=True) as partial:
        frame.to_parquet(partial, index=False)
