import numpy as np
import pandas as pd
import pytest

import fairbench


@pytest.fixture
def stays():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "mrn": np.arange(200) // 2,
            "visit": [f"00{n}" for n in random.permutation(200)],
            "sex": np.repeat(random.choice(["F", "M"], 100), 2),
            "x": random.normal(size=200),
            "label": random.integers(2, size=200),
        },
        index=random.permutation(200) + 1000,
    )


SETTINGS = {"dataset.patient": "mrn", "dataset.drop": "visit"}


def names(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_earlier_predictions_are_kept_and_each_row_has_its_owners_ids(stays, tmp_path):
    for method in ("logistic", "constant", "constant"):
        fairbench.run(method, "table", data=stays, set=SETTINGS, folds=2, jobs=1, export=tmp_path)
    folder = tmp_path / "table-outcome"
    assert names(folder) == ["earlier-1/predictions.parquet", "predictions.parquet"]
    earlier, latest = (pd.read_parquet(folder / name) for name in names(folder))
    assert ("logistic" in earlier, "constant" in latest) == (True, True)
    own = stays.loc[latest["row"]]
    assert (own["visit"].tolist(), own["label"].tolist()) == (
        latest["visit"].tolist(),
        latest["label"].tolist(),
    )


def test_old_series_never_lie_beside_new_records(stays, tmp_path):
    series = {"dataset.series": stays[["visit", "x"]].assign(time=5), "dataset.series_key": "visit"}
    (tmp_path / "mine.txt").touch()
    for settings in (SETTINGS | series, SETTINGS):
        fairbench.cohort("table", data=stays, set=settings, export=tmp_path)
    assert names(tmp_path) == [
        "earlier-1/records.parquet",
        "earlier-1/series.parquet",
        "mine.txt",
        "records.parquet",
    ]


def test_other_row_ids_are_exported_but_make_no_other_cohort(stays, tmp_path):
    prints = set()
    for table in (stays, stays.set_axis(stays.index + 1)):
        report = fairbench.run(
            "constant", "table", data=table, set=SETTINGS, folds=2, jobs=1, export=tmp_path
        )
        prints.add(report.results[0].cohort.fingerprint)
        exported = pd.read_parquet(tmp_path / "table-outcome/predictions.parquet")
        assert exported["row"].tolist() == table.index.tolist()
    assert len(prints) == 1
